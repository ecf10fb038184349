"""Lists come in pages. A page's token names the last entry of the one before."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ingest_service.domain.errors import invalid

T = TypeVar("T")

LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Listing(Generic[T]):
    entries: Sequence[T]
    next_token: str


def position(token: str, first: tuple[int, ...]) -> tuple[int, ...]:
    """Parse a page token. An empty one gives `first`."""
    numbers = token.split("-")
    if not token:
        return first
    if len(numbers) != len(first) or not all(re.fullmatch("[0-9a-f]{1,16}", it) for it in numbers):
        raise invalid("page_token must be a next_page_token from an earlier response.")
    return tuple(min(int(number, 16), LARGEST) for number in numbers)


def listing(found: Sequence[T], size: int, position_of: Callable[[T], tuple[int, ...]]) -> Listing[T]:
    """Make a page of `size` entries. `found` has one more than that if another page follows."""
    last = position_of(found[size - 1]) if len(found) > size else ()
    return Listing(found[:size], "-".join(f"{number:x}" for number in last))
