"""What a search reads from the ledger.

It may cover thousands of units. So each course comes as one text, which is parsed only when it has changed.
"""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import sqlalchemy as sa
from cachetools import LRUCache, cached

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


def in_courses(tx: Transaction, tenant: str, courses: Collection[int]) -> list[Sequence[LiveUnit]]:
    """Return the units and FAQs with content of each of these courses, or of all if none is given."""
    line: Any = units.c.publication + "\t" + sa.func.coalesce(units.c.live_job, "")
    for column in JSON_COLUMNS:  # JSON has neither a tab nor a line break
        line += "\t" + sa.type_coerce(column, sa.Text)
    query = sa.select(sa.func.aggregate_strings(line, "\n")).group_by(units.c.course_id)
    query = query.where(units.c.tenant == tenant, units.c.publication.is_not(None))
    return [*map(_course, tx.scalars(query.where(units.c.course_id.in_(courses)) if courses else query))]


def lectures(tx: Transaction, ids: Collection[str]) -> dict[str, tuple[Lecture, dict[int, float]]]:
    """Return those of the publications that are still live, with what was concealed at their writing."""
    query = sa.select(publications.c.id, publications.c.lecture, publications.c.concealed)
    rows = tx.execute(query.where(publications.c.id.in_(list(ids))))
    return {id: (lecture, concealed) for id, lecture, concealed in rows}


@cached(LRUCache(REMEMBERED_UNITS, len), lock=threading.Lock())
def _course(lines: str) -> Sequence[LiveUnit]:
    return tuple(map(_unit, lines.split("\n")))


@lru_cache(REMEMBERED_UNITS)
def _unit(line: str) -> LiveUnit:
    publication, job_id, *texts = line.split("\t")
    values = [cast(Stored, column.type).parse(text) for column, text in zip(JSON_COLUMNS, texts, strict=True)]
    return LiveUnit(publication, job_id, *values)
