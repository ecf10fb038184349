"""Fetches a link, from public addresses and the operator's allowed hosts only."""

import asyncio
import socket
from collections.abc import AsyncGenerator, Callable, Collection
from functools import cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from ssl import SSLContext

import httpx

from ingest_service.domain.errors import IngestError, Reason

MAX_REDIRECTS = 5
SILENCE_SECONDS = 30
# Outside this block lie the forms that wrap an IPv4 address, such as NAT64's.
GLOBAL_UNICAST = IPv6Network("2000::/3")


def parse_link(url: str) -> httpx.URL:
    try:
        link = httpx.URL(url)
    except httpx.InvalidURL:
        link = httpx.URL()
    if link.scheme not in ("http", "https") or not link.host or "%" in link.host:
        raise IngestError(Reason.SOURCE_FORBIDDEN, "A link must start with http:// or https://.")
    return link


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


async def download(
    url: str, allowed_hosts: Collection[str], check_size: Callable[[int], None]
) -> AsyncGenerator[bytes, None]:
    """Messages name only the host, since the rest of a link may be a signature."""
    link = parse_link(url)
    try:
        for _ in range(MAX_REDIRECTS + 1):
            address = await _checked_address(link, allowed_hosts)
            # Connect to the address that was checked: a second lookup might answer differently.
            async with (
                httpx.AsyncClient(timeout=SILENCE_SECONDS, trust_env=False, verify=_tls()) as client,
                client.stream(
                    "GET",
                    link.copy_with(host=address),
                    headers={"Host": link.netloc.decode(), "Accept-Encoding": "identity"},
                    extensions={"sni_hostname": link.raw_host.decode()},
                ) as response,
            ):
                if response.has_redirect_location:
                    link = parse_link(str(link.join(response.headers["Location"])))
                    continue
                if response.status_code != httpx.codes.OK:
                    raise _failed(link, f"HTTP {response.status_code}")
                check_size(int(response.headers.get("Content-Length", 0)))
                async for piece in response.aiter_bytes():
                    yield piece
                return
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        raise _failed(link, type(error).__name__) from None
    raise _failed(link, "too many redirects")


async def _checked_address(link: httpx.URL, allowed_hosts: Collection[str]) -> str:
    answers = await asyncio.get_running_loop().getaddrinfo(link.host, None, type=socket.SOCK_STREAM)
    addresses = [ip_address(answer[4][0]) for answer in answers]
    if link.host not in map(str.lower, allowed_hosts) and not all(map(is_public, addresses)):
        raise IngestError(
            Reason.SOURCE_FORBIDDEN,
            f"{link.host} is not a public address. Upload the file, or add the host to "
            "LECTURE_INGEST_ALLOWED_HOSTS.",
        )
    return str(min(addresses, key=lambda address: address.version))


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


def _failed(link: httpx.URL, cause: str) -> IngestError:
    return IngestError(
        Reason.SOURCE_DOWNLOAD_FAILED,
        f"The download from {link.host} failed ({cause}). Check the link, then try again.",
    )
