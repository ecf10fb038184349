"""HTTP requests that check every address before they connect to it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import TypeVar

import httpx

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.links import addresses
from ingest_service.retries import FOR_SERVER, retry
from ingest_service.settings import MIB

T = TypeVar("T")

MAX_REDIRECTS = 5
MAX_HOSTS = 20
MAX_PART_MIB = 128
SILENCE_SECONDS = 30
TRIES = 3
# One round of these expands a piece a thousandfold at most. Others, or several, have no such bound.
ENCODINGS = ("identity", "gzip", "deflate")
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class _Passing(IngestError):
    """Worth another try at once."""


@dataclass(frozen=True)
class Answer:
    link: httpx.URL  # after redirects
    size: int  # 0 if unknown
    pieces: AsyncIterator[bytes]


class Web(AsyncExitStack):
    """The connections of one download."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        super().__init__()
        self.allowed_hosts = allowed_hosts
        self.headers: Mapping[str, str] = {}
        # One for each host, since a connection's certificate was checked for that name only.
        self._clients: dict[str, httpx.AsyncClient] = {}

    @asynccontextmanager
    async def opened(self, link: httpx.URL, part: range | None = None) -> AsyncIterator[Answer]:
        ranged = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        try:
            for _ in range(MAX_REDIRECTS + 1):
                answers = await asyncio.get_running_loop().getaddrinfo(
                    link.host, None, type=socket.SOCK_STREAM
                )
                # Connect to the address that was checked: a second lookup might answer differently.
                async with self._client(link).stream(
                    "GET",
                    link.copy_with(host=addresses.checked(link.host, answers, self.allowed_hosts)),
                    headers={
                        **self.headers,
                        **ranged,
                        "Host": link.netloc.decode(),
                        "Accept-Encoding": "identity",
                    },
                    extensions={"sni_hostname": link.raw_host.decode()},
                ) as response:
                    if response.has_redirect_location:
                        link = addresses.parse_link(response.headers["Location"], link)
                        continue
                    status = response.status_code
                    if status != (httpx.codes.PARTIAL_CONTENT if part else httpx.codes.OK):
                        raise failed(link, f"HTTP {status}", passing=status in PASSING_STATUSES)
                    if (response.headers.get("Content-Encoding") or "identity").lower() not in ENCODINGS:
                        raise failed(link, "it comes in a compression that we did not ask for")
                    yield Answer(link, int(response.headers.get("Content-Length", 0)), response.aiter_bytes())
                    return
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            passing = isinstance(error, httpx.TransportError) and not isinstance(
                error, httpx.TimeoutException
            )
            raise failed(link, type(error).__name__, passing) from None
        raise failed(link, "too many redirects")

    async def get(self, link: httpx.URL, part: range | None = None) -> tuple[httpx.URL, bytes]:
        """Something small, with the link that it came from in the end."""

        async def once() -> tuple[httpx.URL, bytes]:
            async with self.opened(link, part) as answer:
                return answer.link, await whole(answer.pieces)

        return await retrying(once)

    def _client(self, link: httpx.URL) -> httpx.AsyncClient:
        if link.host not in self._clients:
            if len(self._clients) >= MAX_HOSTS:
                raise failed(link, f"it leads to more than {MAX_HOSTS} hosts")
            client = httpx.AsyncClient(timeout=SILENCE_SECONDS, trust_env=False, verify=_tls())
            self.push_async_callback(client.aclose)
            self._clients[link.host] = client
        return self._clients[link.host]


async def whole(pieces: AsyncIterator[bytes], start: bytes = b"") -> bytes:
    content = bytearray(start)
    async for piece in pieces:
        content += piece
        if len(content) > MAX_PART_MIB * MIB:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"A part of the stream is larger than the limit of {MAX_PART_MIB} MiB. Upload the file.",
            )
    return bytes(content)


async def retrying(call: Callable[[], Awaitable[T]]) -> T:
    try:
        return await retry(call, _Passing, FOR_SERVER, tries=TRIES)
    except _Passing as error:  # so that no caller further out tries again
        raise IngestError(error.reason, error.message) from None


def failed(link: httpx.URL, cause: str, passing: bool = False) -> IngestError:
    return (_Passing if passing else IngestError)(
        Reason.SOURCE_DOWNLOAD_FAILED,
        f"The download from {link.host} failed ({cause}). Check the link, then try again.",
    )


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()
