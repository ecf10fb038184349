"""A link of any kind to stored files."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Collection
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

import httpx

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import Limits
from ingest_service.read.links import hls, youtube
from ingest_service.read.links.addresses import parse_link
from ingest_service.read.links.web import Web, retrying, whole
from ingest_service.read.processes import in_process

YOUTUBE_SECONDS = 120
YOUTUBE_PIECE_BYTES = 10 << 20  # it throttles larger requests


@dataclass(frozen=True)
class Fetcher:
    limits: Limits
    allowed_hosts: Collection[str]
    check_size: Callable[[int], None]
    store: Callable[[AsyncIterable[bytes]], Awaitable[str]]
    with_film: bool

    async def fetch(self, url: str) -> list[str]:
        """What `store` returned: for one file, or for a recording's sound and then its film."""
        link = parse_link(url)
        async with Web(self.allowed_hosts) as connections:
            if video := youtube.video_id(link):
                return await self._from_youtube(connections, video)
            return await retrying(partial(self._from_web, connections, link))

    async def _from_web(self, web: Web, link: httpx.URL) -> list[str]:
        async with web.opened(link) as answer:
            self.check_size(answer.size)
            first = await anext(answer.pieces, b"")
            if not hls.is_playlist(first):
                return [await self._stored(_after(first, answer.pieces))]
            playlist = await whole(answer.pieces, first)
        streams = await hls.streams(web, answer.link, playlist, self.limits, self.with_film)
        return [await self._stored(stream) for stream in streams]

    async def _from_youtube(self, web: Web, video: str) -> list[str]:
        patient, stored = replace(self.limits, step_seconds=YOUTUBE_SECONDS), []
        arguments = (video, self.limits, self.with_film, self.allowed_hosts)
        try:
            for stream in [it async for it in in_process("The video", patient, youtube.streams, *arguments)]:
                link, size, web.headers = parse_link(stream.url), stream.size, stream.headers
                self.check_size(size)
                if not size:
                    stored += await retrying(partial(self._from_web, web, link))
                    continue
                starts = range(0, size, YOUTUBE_PIECE_BYTES)
                parts = [hls.Part(link, range(start, min(size, start + starts.step))) for start in starts]
                stored.append(await self._stored(hls.joined(web, parts)))
        except IngestError as error:
            if error.reason in (Reason.SOURCE_DOWNLOAD_FAILED, Reason.SOURCE_DAMAGED):
                raise IngestError(Reason.YOUTUBE_DOWNLOAD_FAILED, error.message) from None
            raise
        return stored

    async def _stored(self, pieces: AsyncGenerator[bytes, None]) -> str:
        async with aclosing(pieces):
            return await self.store(pieces)


async def _after(first: bytes, rest: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    yield first
    async for piece in rest:
        yield piece
