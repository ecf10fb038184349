"""Runs Triton for as long as standard input stays open.

The supervisor holds the other end of that pipe, so even its death by SIGKILL ends the server.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

from inference_sidecar import cores, installation, memory
from inference_sidecar.contract import TLS_FILES


def remove_shared_memory(launcher_pid: int) -> None:
    for region in Path("/dev/shm").glob(f"{_region_prefix(launcher_pid)}*"):
        region.unlink(missing_ok=True)


def _region_prefix(launcher_pid: int) -> str:
    return f"lecture_ingest_{launcher_pid}_"


def _end_process_group() -> NoReturn:
    # Triton has nothing to save, and after a raced cancellation it can ignore SIGTERM.
    remove_shared_memory(os.getpid())
    os.killpg(os.getpid(), signal.SIGKILL)
    raise AssertionError("SIGKILL cannot be survived")


def _end_with_input(socket_folder: Path | None) -> None:
    sys.stdin.buffer.read()
    if socket_folder:
        shutil.rmtree(socket_folder, ignore_errors=True)
    _end_process_group()


def _tls_flags(folder: Path | None) -> list[str]:
    if not folder:
        return []
    files = zip(("root-cert", "server-key", "server-cert"), TLS_FILES, strict=True)
    return [
        "--grpc-use-ssl=true",
        "--grpc-use-ssl-mutual=true",
        *(f"--grpc-{flag}={folder.absolute() / name}" for flag, name in files),
    ]


def _serve(options: argparse.Namespace) -> None:
    models, backends = options.directory / "models", options.directory / "backends"
    # Not strictly ready, or the server would count as down while a further model loads.
    on_demand = ["--model-control-mode=explicit", "--strict-readiness=false"]
    on_demand += (f"--load-model={name}" for name in options.load)
    installation.link_backends(backends)
    status = subprocess.call(
        [
            installation.server_program(),
            f"--model-repository={models}",
            f"--backend-directory={backends}",
            f"--backend-config=python,shm-region-prefix-name={_region_prefix(os.getpid())}",
            "--disable-auto-complete-config",
            f"--grpc-address={options.host}",
            f"--grpc-port={options.port}",
            *_tls_flags(options.tls),
            *(on_demand if options.socket_folder else []),
            "--allow-http=false",
            "--allow-metrics=false",
            "--exit-timeout-secs=1",
        ],
        stdin=subprocess.DEVNULL,
        cwd=options.directory,  # the models' Python would import from wherever the service was started
        env=memory.ALLOCATOR
        | {cores.DIRECTORY_VARIABLE: str(options.directory)}
        | dict(os.environ)
        | installation.environment(options.directory / "libraries"),
    )
    print(f"Triton exited with status {status}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", required=True)
    parser.add_argument("--tls", type=Path)
    parser.add_argument("--directory", type=Path, required=True)
    parser.add_argument("--socket-folder", type=Path, help="load models on demand, behind a socket in there")
    parser.add_argument("--load", action="append", default=[], help="then, a model to load at once")
    options = parser.parse_args()
    threading.Thread(target=_end_with_input, args=(options.socket_folder,), daemon=True).start()
    try:
        _serve(options)
    except Exception:
        traceback.print_exc()
    _end_process_group()


if __name__ == "__main__":
    main()
