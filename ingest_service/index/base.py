"""The narrow interface that both stores implement."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from ingest_service.domain.lecture import Content, Passage
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.ledger.locks import Permit


def row_id(publication: str, position: int | str) -> str:
    """Derive a row's id from its publication, so that a late write can never overwrite a live row."""
    return str(uuid.uuid5(uuid.UUID(publication), str(position)))


@dataclass(frozen=True)
class Publication:
    """One try at writing a unit's content. Its rows never change."""

    id: str
    unit: UnitKey
    content: Content
    settings: UnitSettings
    concealed: Mapping[int, float]  # by position: when a hidden passage becomes readable

    @cached_property
    def searched(self) -> set[int]:
        return self.content.lecture.searched(self.concealed)


@dataclass(frozen=True)
class Row:
    id: str
    table: str
    publication: str | None  # None if another program wrote it
    is_unit_row: bool = False  # see `SharedIndex`


@dataclass(frozen=True)
class Query:
    text: str
    vector: bytes | None
    publications: Mapping[str, UnitKey]
    hidden_rows: Collection[str]
    limit: int


@dataclass(frozen=True)
class Match:
    row_id: str
    publication: str
    passage: Passage
    score: float


@dataclass(frozen=True)
class Matches:
    """At least the best `limit` of each kind, in any order."""

    by_meaning: list[Match]
    by_keyword: list[Match]


class Index(Protocol):
    """Stores and searches passages.

    Methods raise INDEX_UNAVAILABLE or VECTOR_STORE_WRITE_FAILED, and do not retry.
    """

    async def open(self) -> None:
        """Connect, and create what is missing."""

    async def close(self) -> None: ...

    async def fact(self, name: str, default: str | None = None) -> str | None:
        """Return a value stored with the index. The first `default` given for a name becomes it."""

    async def rows(self, unit: UnitKey) -> list[Row]:
        """List every row of the unit, whoever wrote it."""

    def expected_ids(self, publication: Publication) -> set[str]:
        """Return the ids of the rows that `write` writes."""

    async def write(self, permit: Permit, publication: Publication) -> None: ...

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None: ...

    async def search(self, query: Query) -> Matches: ...
