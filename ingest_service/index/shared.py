"""What an index needs beyond `Index` when another program reads it directly.

That program knows nothing of the ledger. It shows a unit only while the unit has a *unit row*, which
holds its names and release date. It may also have written units before us, which are called *foreign*.
"""

from collections.abc import Sequence
from typing import Protocol

from ingest_service.domain.lecture import Lecture
from ingest_service.domain.unit import Scope, UnitKey, UnitSettings
from ingest_service.index.base import Publication, Row
from ingest_service.ledger.locks import Permit


class SharedIndex(Protocol):
    async def write_unit_row(self, permit: Permit, publication: Publication) -> None:
        """Write the publication's unit row, unless it already says what the settings say."""

    async def hide_unit(self, permit: Permit, unit_rows: Sequence[Row]) -> None:
        """Hide the whole unit from the other program, until its unit row is written again."""

    async def foreign_settings(self, unit_row: Row) -> UnitSettings:
        """Read the names and visibility of a foreign unit."""

    async def foreign_pages(self, unit: UnitKey) -> Lecture:
        """Read the pages of a foreign unit, with their passages."""

    async def update_foreign_unit(self, permit: Permit, settings: UnitSettings) -> None:
        """Apply names and visibility to the rows of a foreign unit."""

    async def lectures_with(self, scope: Scope) -> set[int]:
        """Return the lectures in which the scope's unit has any row."""

    async def sample_vectors(self, limit: int) -> list[tuple[str, bytes]]:
        """Return a few stored texts with their vectors."""


class NotShared(SharedIndex):
    """For an index that only this service uses. It has no unit rows and no foreign units."""

    async def write_unit_row(self, permit: Permit, publication: Publication) -> None:
        return

    async def hide_unit(self, permit: Permit, unit_rows: Sequence[Row]) -> None:
        return

    async def foreign_settings(self, unit_row: Row) -> UnitSettings:
        return UnitSettings()

    async def foreign_pages(self, unit: UnitKey) -> Lecture:
        return Lecture()

    async def update_foreign_unit(self, permit: Permit, settings: UnitSettings) -> None:
        return

    async def lectures_with(self, scope: Scope) -> set[int]:
        return set()

    async def sample_vectors(self, limit: int) -> list[tuple[str, bytes]]:
        return []
