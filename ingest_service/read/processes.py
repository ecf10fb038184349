"""Runs parsers in processes of their own: a hostile file can hang or crash them, and they can be killed."""

import asyncio
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import socket
import tempfile
import uuid
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing import connection, forkserver, resource_tracker
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from inference_sidecar.cores import NICENESS
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import Limits
from ingest_service.tasks import blocking, uninterrupted

T = TypeVar("T")

MEMORY_BYTES = 4 << 30
LENGTH_BYTES = 8

# Forking a process that has the libraries loaded takes milliseconds; importing them takes a second.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        *(f"ingest_service.read.{name}" for name in ("pages", "probe", "formats.pdf")),
        *(
            f"PIL.{name}ImagePlugin" for name in ("Bmp", "Gif", "Jpeg", "Png", "Ppm")
        ),  # any saving imports these
    ]
)
# Starting a process polls all the others. Were one closed meanwhile, that could read from whatever has
# taken over its descriptor, such as another parser's output. So one thread does both.
_keeper = ThreadPoolExecutor(1, "parser-keeper")


def warm_up() -> None:
    """Start the process that forks the parsers. SIGINT is blocked, or Ctrl-C would hit its imports."""
    resource_tracker.ensure_running()  # which unblocks the signal again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


async def in_process(
    name: str, limits: Limits, parser: Callable[..., Iterator[T]], *arguments: Any
) -> AsyncGenerator[T, None]:
    """What `parser` yields. It runs only one item ahead, and closing this generator kills it."""
    ours, theirs = socket.socketpair()
    # Few parsers make it, but one that is killed cannot remove it.
    scratch = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"lecture-ingest-{uuid.uuid4().hex}")
    process = _context.Process(
        target=_serve, args=(theirs, scratch, limits.step_seconds, parser, arguments), daemon=True
    )
    writer = None
    try:
        with theirs:
            await blocking(process.start, pool=_keeper)
        reader, writer = await asyncio.open_connection(sock=ours)
        while length := int.from_bytes(await reader.readexactly(LENGTH_BYTES)):
            item = pickle.loads(await reader.readexactly(length))
            if isinstance(item, IngestError):
                raise IngestError(item.reason, f"{name} {item.message}", name)
            yield item
    except asyncio.IncompleteReadError:
        await _joined(process)
        raise _death(name, process.exitcode, limits) from None
    finally:
        (writer or ours).close()
        if process.pid:
            process.kill()
            await uninterrupted(_reap(process, scratch))


async def _joined(process: BaseProcess) -> None:
    await blocking(connection.wait, [process.sentinel])  # which reads nothing, and may take a while
    await blocking(process.join, pool=_keeper)


async def _reap(process: BaseProcess, scratch: str) -> None:
    await _joined(process)
    if os.path.exists(scratch):
        await blocking(partial(shutil.rmtree, scratch, ignore_errors=True))
    await blocking(process.close, pool=_keeper)


def _death(name: str, status: int | None, limits: Limits) -> IngestError:
    if status == -signal.SIGALRM:
        return IngestError(
            Reason.LIMIT_EXCEEDED,
            f"{name} has a part that took more than {limits.step_seconds} s to read. "
            "Export it again with simpler graphics.",
            name,
        )
    return IngestError(
        Reason.SOURCE_DAMAGED, f"{name} crashed its reader (status {status}). Export it again.", name
    )


def _serve(
    channel: socket.socket,
    scratch: str,
    step_seconds: int,
    parser: Callable[..., Iterator[Any]],
    arguments: Any,
) -> None:
    tempfile.tempdir = scratch
    os.nice(NICENESS)  # searches and heartbeats come first
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))

    def send(item: object) -> None:
        signal.alarm(0)  # waiting for the consumer is not reading
        message = pickle.dumps(item)
        channel.sendall(len(message).to_bytes(LENGTH_BYTES) + message)
        signal.alarm(step_seconds)

    # The alarm ends this process even inside C code, and even if the service is gone.
    signal.alarm(step_seconds)
    try:
        for item in parser(*arguments):
            send(item)
    except IngestError as error:
        send(error)
    except MemoryError:
        problem = f"needs more than the limit of {MEMORY_BYTES >> 30} GiB to read. Split it, or simplify it."
        send(IngestError(Reason.LIMIT_EXCEEDED, problem))
    channel.sendall(bytes(LENGTH_BYTES))
