"""The narrow interface that both stores implement."""

import hashlib
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import Content, PassageKind
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.index.context import with_context
from ingest_service.ledger.locks import Permit

Place = tuple[str, int]  # a publication, and a passage's position in its lecture

MOST_POSITIONS = 1_000_000


def row_id(publication: str, position: int | str) -> str:
    """Derive a row's id from its publication, so that a late write can never overwrite a live row."""
    return str(uuid.uuid5(uuid.UUID(publication), str(position)))


def positions_of(publication: str, row_ids: Collection[str]) -> dict[str, int]:
    """Invert `row_id` by trying each position. An id ends in digits of a hash, which are quick to compare."""
    unknown, namespace, positions = {id[-12:]: id for id in row_ids}, uuid.UUID(publication).bytes, {}
    for position in range(MOST_POSITIONS):
        if not unknown:
            break
        if id := unknown.pop(hashlib.sha1(b"%s%d" % (namespace, position)).hexdigest()[20:32], None):
            positions[id] = position
    return positions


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

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return with_context(self.content, sorted(self.searched.difference(self.concealed)))

    def vector(self, position: int) -> bytes:
        """Return the vector to store for a passage."""
        return self._vectors[position].tobytes()


@dataclass(frozen=True)
class Row:
    id: str
    table: str
    publication: str | None  # None if another program wrote it
    is_unit_row: bool = False  # see `SharedIndex`


@dataclass(frozen=True)
class Filter:
    """Which passages may be found. Each part, unless it is empty, keeps only what it lists."""

    kinds: Collection[PassageKind] = ()
    pages: Collection[int] = ()


@dataclass(frozen=True)
class Query:
    vector: bytes
    publications: Mapping[str, UnitKey]
    limit: int
    hidden: Mapping[str, Collection[int]] = field(default_factory=dict)  # positions, by publication
    filter: Filter = field(default_factory=Filter)
    also: Collection[Place] = ()


class Index(Protocol):
    """Stores passages, and finds those nearest to a vector.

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

    async def nearest(self, query: Query) -> dict[Place, float]:
        """Return the cosines of at least the `limit` nearest passages, and of those in `also`."""

    async def check(self, unit: UnitKey) -> None:
        """Raise `IndexDamaged` if the part of the index that holds the unit's course is lost."""
        return

    async def discard(self, unit: UnitKey) -> None:
        """Remove a damaged part of the index, so that the units of this course can be written anew."""
        return
