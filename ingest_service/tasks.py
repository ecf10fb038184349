"""The few asyncio patterns that cancellation depends on."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ingest_service.domain.errors import IngestError

T = TypeVar("T")

logger = logging.getLogger(__name__)

_threads = ThreadPoolExecutor(16, thread_name_prefix="blocking")


async def uninterrupted(work: Awaitable[T]) -> T:
    """Finish `work` even if cancelled meanwhile; the cancellation is raised afterwards."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        if not task.cancelled():
            task.exception()  # mark it as seen: the cancellation takes its place
        raise cancellation
    return task.result()


async def blocking(call: Callable[..., T], *arguments: Any, pool: Executor = _threads) -> T:
    """Run a call in a thread. A thread cannot be stopped, so its caller waits it out."""
    return await uninterrupted(asyncio.get_running_loop().run_in_executor(pool, call, *arguments))


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """Open a task group that raises its first error itself, so that callers can catch it by type."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except BaseExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__


async def for_each(
    items: AsyncGenerator[T, None], handle: Callable[[T], Awaitable[None]], limit: Callable[[], int]
) -> None:
    """Handle up to `limit()` items at once, and read no further ahead than that."""
    running, one_ended = 0, asyncio.Event()

    async def handle_one(item: T) -> None:
        nonlocal running
        await handle(item)
        running -= 1
        one_ended.set()

    # The group is innermost, so that a cancellation reaches its tasks before any slow clean-up.
    async with aclosing(items), task_group() as group:
        async for item in items:
            while running >= limit():
                one_ended.clear()
                await one_ended.wait()
            running += 1
            group.create_task(handle_one(item))


@asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run coroutines until the block ends. If one fails, cancel the block and raise that error."""
    async with task_group() as group:
        tasks = [group.create_task(coroutine) for coroutine in work]
        yield
        for task in tasks:
            task.cancel()


async def repeat(call: Callable[[], Awaitable[object]], pause: float) -> None:
    """Call again and again, with a pause in between. An error is logged, and does not end the loop."""
    name = getattr(call, "func", call).__qualname__
    while True:
        try:
            await call()
        except IngestError as error:
            logger.warning("%s: %s", name, error)
        except Exception:
            logger.exception("%s failed", name)
        await asyncio.sleep(pause)


async def wait_for_event(event: asyncio.Event, seconds: float) -> None:
    """Wait until the event is set, or for `seconds` at most."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class KeyedLocks:
    """First-come locks by name. A name that nobody holds or awaits has no lock object."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def __len__(self) -> int:
        return len(self._locks)
