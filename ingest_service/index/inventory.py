"""Counts of what an index really holds, whoever wrote it."""

from dataclasses import dataclass, field
from typing import Protocol

from ingest_service.domain.unit import Scope


@dataclass(frozen=True)
class Chunk:
    page: int | None
    display_number: int | None
    generation: str | None
    version: int | None


@dataclass(frozen=True)
class UnitRow:
    fingerprint: str | None
    expected_chunks: int | None
    pipeline_version: int | None
    quality: float | None
    language: str | None


@dataclass
class UnitInventory:
    lecture_id: int | None = None
    unit_rows: list[UnitRow] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)
    segment_pages: list[int | None] = field(default_factory=list)
    # Includes the speech that is withheld while a slide is hidden, or the unit would look damaged.
    speech: int = 0


@dataclass(frozen=True)
class FaqRow:
    course_id: int
    faq_id: int
    fingerprint: str | None
    is_legacy: bool = False  # it names no installation


class Inventory(Protocol):
    async def units(self, scope: Scope) -> dict[int, UnitInventory]:
        """Count the rows of each unit in the scope, by unit id."""

    async def faqs(self, tenant: str) -> list[FaqRow]:
        """List the tenant's FAQ rows, and those that name no tenant."""
