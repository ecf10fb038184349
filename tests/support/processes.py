"""The product's own commands as child processes."""

import asyncio
import inspect
import os
import random
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

COMMAND = [str(Path(sys.executable).with_name("lecture-ingest"))]
ROOT = Path(__file__).parents[2]
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_own_ports = range(20_000 + _worker, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
_ports = iter(random.Random().sample(_own_ports, len(_own_ports)))


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LECTURE_INGEST_")}
    return inherited | {f"LECTURE_INGEST_{name.upper()}": str(value) for name, value in settings.items()}


def free_port():
    """Below the range that clients draw from, or one of them could take it while its server restarts."""
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def run(*arguments, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=120)


class Server:
    """`serve` or `sidecar`, from its "Ready" line until it is stopped."""

    def __init__(self, name, data, port=0, command=COMMAND, cwd=ROOT, **settings):
        self.data = Path(data)
        self.data.mkdir(parents=True, exist_ok=True)
        self.log = self.data / f"{name}-{port}.log"
        self._command = [*command, name, "--data", str(data), "--port", str(port)]
        self._settings, self._cwd = settings, cwd
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command,
                env=environment(**self._settings),
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._cwd,
            )
        with self.process.stdout:
            line = self.process.stdout.readline().decode()
        if not line.startswith("Ready on "):
            self.process.wait()
            raise RuntimeError(self.log.read_text()[-2000:])
        self.address = line.split()[-1]
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


async def until(condition, seconds=60):
    """Wait for something that must happen, and return the condition's value."""
    give_up_at = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < give_up_at, "the awaited condition never held"
        await asyncio.sleep(0.01)
