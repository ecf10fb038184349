"""Keeps a local sidecar running: starts it, and starts it again when it dies or hangs."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from logging.handlers import RotatingFileHandler
from pathlib import Path

from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from inference_sidecar import heartbeat, installation, launcher, profiles, repository
from inference_sidecar.connection import connect
from inference_sidecar.contract import NO_TELEMETRY, Model, SidecarError
from inference_sidecar.store import ModelStore

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.25
LOAD_SECONDS = 600
LOG_BYTES = 10_000_000
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@dataclass(frozen=True)
class SidecarOptions:
    directory: Path
    port: int = 0
    profile: str = "auto"
    device: str = "auto"
    sources: Mapping[Model, str] = field(default_factory=dict)
    repository: Path | None = None
    hang_seconds: float = 30
    without: Collection[Model] = ()  # these run elsewhere, or not at all
    host: str = "127.0.0.1"
    tls: Path | None = None
    # Fetch and load each model when asked to. Whoever may ask can make Triton run any code, so it then
    # listens on a socket that only this user can open, and `host`, `port` and `tls` do not apply.
    on_demand: bool = False
    shows_log: bool = False  # Triton's lines, but for those on each request, are logged as ours too


class Supervisor:
    store: ModelStore

    def __init__(self, options: SidecarOptions) -> None:
        self._options = options
        self._port = options.port or _free_port()
        self._run_directory = options.directory / "run"
        self._heartbeats = self._run_directory / "heartbeats"
        self._socket_folder: str | None = None
        self._ready = asyncio.Event()
        self._host = f"[{options.host}]" if ":" in options.host else options.host
        self.tls = None if options.on_demand else options.tls
        self.loaded: set[Model] = set()  # on demand; a restart loads them again
        self.is_ready = False
        self.restarts = 0
        self.log_file = options.directory / "sidecar.log"
        self.pid = 0

    @property
    def address(self) -> str:
        return f"{LOOPBACK_OF.get(self._host, self._host)}:{self._port}"

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the sidecar, and enter once it answers. Raises `SidecarError` if the first start fails."""
        await self._prepare()
        with ExitStack() as stack:
            if self._options.on_demand:
                # A socket's path must be short, and the data folder's file system may allow no sockets.
                private = tempfile.TemporaryDirectory(prefix="lecture_ingest_socket_", dir="/dev/shm")
                self._socket_folder = stack.enter_context(private)
                self._host = f"unix:{self._socket_folder}/triton"
            keeper = asyncio.create_task(self._keep_running())
            ready = asyncio.create_task(self._ready.wait())
            try:
                await asyncio.wait([keeper, ready], return_when=asyncio.FIRST_COMPLETED)
                if keeper.done():
                    keeper.result()
                yield
            finally:
                ready.cancel()
                keeper.cancel()
                await asyncio.wait([keeper, ready])

    async def load(self, model: Model) -> None:
        """Load a fetched model into a sidecar that runs on demand."""
        while not self.is_ready:
            await asyncio.sleep(CHECK_SECONDS)
        try:
            async with connect(self.address, self.tls) as client:
                await client.load_model(model.value, client_timeout=LOAD_SECONDS)
        except InferenceServerException as error:
            cause = error.message().partition("\n")[0].rpartition("Internal: ")[2][:500]
            raise SidecarError(
                f"The {model} model could not be loaded: {cause} The whole log is in {self.log_file}"
            ) from error
        self.loaded.add(model)

    async def _prepare(self) -> None:
        options = self._options
        if problems := installation.problems():
            raise SidecarError(" ".join(problems))
        profile = await asyncio.to_thread(profiles.choose, options.profile, options.device)
        if profile.gpu_shares:  # before gigabytes are downloaded for nothing
            await _require_usable_gpu()
        logger.info("Profile %s, on the %s", profile.name, "GPU" if profile.gpu_shares else "CPU")
        shutil.rmtree(self._run_directory, ignore_errors=True)
        template = options.repository or repository.TEMPLATE
        self.store = ModelStore(
            template, self._run_directory / "models", profile, options.sources, options.without
        )
        for model in [] if options.on_demand else self.store.models:
            await self.store.fetch(model)

    async def _keep_running(self) -> None:
        pause = CHECK_SECONDS
        while True:
            started = time.monotonic()
            try:
                async with self._launched() as process:
                    fault = await self._watch(process)
            except OSError as error:
                fault = f"could not be launched ({error})"
            self.is_ready, self.restarts = False, self.restarts + 1
            if not self._ready.is_set():
                raise SidecarError(f"The sidecar {fault}. {self._last_words()}")
            pause = min(pause * 2, 10) if time.monotonic() - started < 60 else CHECK_SECONDS
            logger.warning("The sidecar %s; starting it again. See %s", fault, self.log_file)
            await asyncio.sleep(pause)

    @asynccontextmanager
    async def _launched(self) -> AsyncIterator[asyncio.subprocess.Process]:
        for name in ("backends", "libraries", "heartbeats"):
            shutil.rmtree(self._run_directory / name, ignore_errors=True)
        self._heartbeats.mkdir()
        flags = {
            "host": self._host,
            "port": self._port,
            "tls": self.tls,
            "directory": self._run_directory,
            "socket-folder": self._socket_folder,
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", launcher.__name__),
            *(f"--{name}={value}" for name, value in flags.items() if value),
            *(f"--load={model}" for model in self.loaded),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=os.environ | NO_TELEMETRY | {heartbeat.DIRECTORY_VARIABLE: str(self._heartbeats)},
            start_new_session=True,
            limit=LOG_BYTES,
        )
        self.pid = process.pid
        copier = asyncio.create_task(self._copy_log(process))
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await copier
            await process.wait()
            launcher.remove_shared_memory(process.pid)

    async def _copy_log(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        log = RotatingFileHandler(self.log_file, maxBytes=LOG_BYTES, backupCount=1)
        async for raw in process.stdout:
            line = raw.decode(errors="replace").rstrip()
            log.emit(logging.makeLogRecord({"msg": line}))
            if self._options.shows_log and line and '] "request ' not in line:
                logger.info("%s", line)
        log.close()

    async def _watch(self, process: asyncio.subprocess.Process) -> str:
        """Wait until something goes wrong, and return what."""
        hang_seconds = self._options.hang_seconds
        patience: float = LOAD_SECONDS
        # From the first probe that fails, and not the last that passed: we may have stalled ourselves.
        silent_since = None
        async with connect(self.address, self.tls) as client:
            while process.returncode is None:
                self.is_ready = await _is_ready(client)
                if self.is_ready:
                    self._ready.set()
                    silent_since, patience = None, hang_seconds
                    if silent := heartbeat.silent_models(self._heartbeats, hang_seconds):
                        return f"has a dead or stuck model ({', '.join(silent)})"
                else:
                    silent_since = silent_since or time.monotonic()
                    if time.monotonic() - silent_since > patience:
                        return f"has not answered for {patience:g} s"
                await asyncio.sleep(CHECK_SECONDS)
        return "exited"

    def _last_words(self) -> str:
        lines = self.log_file.read_text().splitlines() if self.log_file.exists() else []
        errors = [line for line in lines[-200:] if "Error" in line and not line.startswith("|")]
        return f"{errors[-1][:500] if errors else ''} The whole log is in {self.log_file}".strip()


async def _require_usable_gpu() -> None:
    check = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "inference_sidecar.models.cuda", stderr=asyncio.subprocess.PIPE
    )
    _, complaint = await check.communicate()
    if check.returncode:
        raise SidecarError(complaint.decode(errors="replace").strip().rpartition("\n")[2])


async def _is_ready(client: InferenceServerClient) -> bool:
    try:
        return bool(await client.is_server_ready(client_timeout=2))
    except InferenceServerException:
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
