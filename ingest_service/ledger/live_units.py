"""What a search reads from the ledger. It may cover thousands of units, so each row is parsed only once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import sqlalchemy as sa

from ingest_service.domain.lecture import Lecture
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import Stored, publications, units

REMEMBERED_UNITS = 50_000
JSON_COLUMNS = (units.c.unit, units.c.settings, units.c.concealed)


@dataclass(frozen=True)
class LiveUnit:
    publication: str
    job_id: str
    unit: UnitKey
    settings: UnitSettings
    concealed: dict[int, float]

    @cached_property
    def release_at(self) -> float:
        return self.settings.times.release_at

    @cached_property
    def names(self) -> str:
        return f"{self.settings.names.lecture_name}\n{self.settings.names.unit_name}"


def in_courses(tx: Transaction, tenant: str, courses: Collection[int]) -> list[LiveUnit]:
    """Return the units and FAQs with content in these courses, or in all if none is given."""
    texts = (sa.type_coerce(column, sa.Text) for column in JSON_COLUMNS)
    query = sa.select(units.c.publication, units.c.live_job, *texts).where(
        units.c.tenant == tenant, units.c.publication.is_not(None)
    )
    rows = tx.execute(query.where(units.c.course_id.in_(courses)) if courses else query).all()
    return [_parsed(*row) for row in rows]


def lectures(tx: Transaction, ids: Collection[str]) -> dict[str, tuple[Lecture, dict[int, float]]]:
    """Return those of the publications that are still live, with what was concealed at their writing."""
    query = sa.select(publications.c.id, publications.c.lecture, publications.c.concealed)
    rows = tx.execute(query.where(publications.c.id.in_(list(ids))))
    return {id: (lecture, concealed) for id, lecture, concealed in rows}


@lru_cache(REMEMBERED_UNITS)
def _parsed(publication: str, job_id: str | None, *texts: str) -> LiveUnit:
    values: list[Any] = [
        cast(Stored, column.type).parse(text) for column, text in zip(JSON_COLUMNS, texts, strict=True)
    ]
    return LiveUnit(publication, job_id or "", *values)
