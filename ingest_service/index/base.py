"""The narrow interface that both stores implement."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from ingest_service.domain.holdings import FaqRow, Holdings
from ingest_service.domain.lecture import Content, Passage
from ingest_service.domain.unit import Scope, UnitKey, UnitSettings
from ingest_service.ledger.locks import Permit


def row_id(publication: str, position: int | str) -> str:
    """New with every publication, so that a late write can never overwrite a live row."""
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
    publication: str | None  # None if Iris wrote it
    is_gate: bool = False  # the unit row, without which Iris shows nothing of a unit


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
    """Methods raise INDEX_UNAVAILABLE or VECTOR_STORE_WRITE_FAILED, and do not retry."""

    async def open(self) -> None:
        """Connect, and create what is missing."""

    async def close(self) -> None: ...

    async def fact(self, name: str, default: str | None = None) -> str | None:
        """A value stored with the index. The first `default` given for a name becomes it."""

    async def rows(self, unit: UnitKey) -> list[Row]:
        """Every row of the unit, whoever wrote it."""

    def expected_ids(self, publication: Publication) -> set[str]:
        """The rows that `write` writes."""

    async def write(self, permit: Permit, publication: Publication) -> None: ...

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None: ...

    async def search(self, query: Query) -> Matches: ...

    # The rest concerns Iris, which reads and once wrote the same index. By default there is no Iris.

    async def open_gate(self, permit: Permit, publication: Publication) -> None:
        """Make the publication's unit row say what its settings say."""
        return

    async def close_gates(self, permit: Permit, gates: Sequence[Row]) -> None:
        """Hide the whole unit from Iris until a gate is opened."""
        return

    async def inherited_settings(self, gate: Row) -> UnitSettings:
        """The names and times in a unit row that Iris wrote."""
        return UnitSettings()

    async def amend(self, permit: Permit, settings: UnitSettings) -> None:
        """Apply settings to a unit that Iris wrote."""
        return

    async def inherited_lectures(self, scope: Scope) -> set[int]:
        """The lectures in which the scope's unit has any row."""
        return set()

    async def holdings(self, scope: Scope) -> dict[int, Holdings] | None:
        """By unit id, from Iris's collections; None if there are none."""
        return None

    async def faq_rows(self, tenant: str) -> list[FaqRow] | None:
        return None

    async def inherited_vectors(self, limit: int) -> list[tuple[str, bytes]]:
        """A few stored texts with their vectors."""
        return []
