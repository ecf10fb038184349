"""Ends uploads that stall, since each holds a connection, a file and some memory."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import TypeVar

from ingest_service.domain.errors import IngestError, Reason

T = TypeVar("T")

LEAST_BYTES = 64 << 10


async def steady(pieces: AsyncIterable[T], seconds: float, size_of: Callable[[T], int]) -> AsyncIterator[T]:
    """Pass an upload on, and raise once it has kept us waiting `seconds` for the next 64 KiB."""
    rest, clock = aiter(pieces), asyncio.get_running_loop().time
    waited, brought = 0.0, 0
    while True:
        began_at = clock()
        try:
            async with asyncio.timeout(seconds - waited):
                piece = await anext(rest)
        except StopAsyncIteration:
            return
        except TimeoutError:
            message = f"The upload stalled for {seconds:g} s. Check the connection, and send it again."
            raise IngestError(Reason.UPLOAD_STALLED, message) from None
        waited, brought = waited + clock() - began_at, brought + size_of(piece)
        if brought >= LEAST_BYTES:
            waited, brought = 0, 0
        yield piece
