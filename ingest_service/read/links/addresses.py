"""Where a link may lead: to public addresses, and to the operator's allowed hosts."""

import asyncio
import socket
from collections.abc import Collection, Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Any

import httpx

from ingest_service.domain.errors import IngestError, Reason

# Outside this block lie the forms that wrap an IPv4 address, such as NAT64's.
GLOBAL_UNICAST = IPv6Network("2000::/3")
LOOKUP_SECONDS = 2


def parse_link(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        link = base.join(url) if base else httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        link = httpx.URL()
    if link.scheme not in ("http", "https") or not link.host or "%" in link.host:
        raise IngestError(Reason.SOURCE_FORBIDDEN, "A link must start with http:// or https://.")
    return link


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


def checked(host: str, answers: Iterable[Any], allowed_hosts: Collection[str]) -> str:
    """One of the addresses that `getaddrinfo` answered, if all of them may be reached."""
    addresses = [ip_address(answer[4][0]) for answer in answers]
    if host not in map(str.lower, allowed_hosts) and not all(map(is_public, addresses)):
        raise IngestError(
            Reason.SOURCE_FORBIDDEN,
            f"{host} is not a public address. Upload the file, or add the host to "
            "LECTURE_INGEST_ALLOWED_HOSTS.",
        )
    return str(min(addresses, key=lambda address: address.version))


async def refuse_if_private(link: httpx.URL, allowed_hosts: Collection[str]) -> None:
    """Check a link's host ahead of its download. A name that does not resolve at once is left to that."""
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(LOOKUP_SECONDS):
            answers = await asyncio.get_running_loop().getaddrinfo(link.host, None, type=socket.SOCK_STREAM)
        checked(link.host, answers, allowed_hosts)


def confine_this_process(allowed_hosts: Collection[str]) -> None:
    """For a library that makes its own connections. It connects to what the lookup returns."""
    look_up = socket.getaddrinfo

    def guarded(host: Any, *arguments: Any, **options: Any) -> Any:
        answers = look_up(host, *arguments, **options)
        checked(host, answers, allowed_hosts)
        return answers

    socket.getaddrinfo = guarded
