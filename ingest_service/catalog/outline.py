"""A tenant's courses, lectures and units by name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings
from ingest_service.ledger import outline
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.outline import Entry

# Where another system numbers the units, ours stay clear of every id that it has given or will give.
FIRST_FREE_ID = 1_000_000_001


@dataclass
class Group:
    """A course with its lectures, or a lecture with its units."""

    id: int
    name: str = ""
    lectures: dict[int, "Group"] = field(default_factory=dict)
    units: list[Entry] = field(default_factory=list)


class Outline:
    def __init__(self, ledger: Ledger, shares_ids: bool) -> None:
        self._ledger = ledger
        self._first_id = FIRST_FREE_ID if shares_ids else 1

    async def entries(self, scope: Scope) -> list[Entry]:
        return await self._ledger.read(outline.entries, scope)

    async def entries_for(self, units: Collection[UnitKey]) -> dict[str, Entry]:
        return await self._ledger.read(outline.entries_for, units)

    async def allot(self, place: UnitKey, settings: UnitSettings) -> UnitKey:
        return await self._ledger.write(outline.allot, place, settings, self._first_id)


def courses_of(entries: Iterable[Entry]) -> dict[int, Group]:
    """Group units by course and lecture. Each of those has the first name that its units give it."""
    courses: dict[int, Group] = {}
    for entry in entries:
        unit, names = entry.unit, entry.names
        course = courses.setdefault(unit.course_id, Group(unit.course_id))
        lecture = course.lectures.setdefault(unit.lecture_id, Group(unit.lecture_id))
        course.name, lecture.name = course.name or names.course_name, lecture.name or names.lecture_name
        lecture.units.append(entry)
    return courses


def matches(query: str, names: Metadata, file_names: Iterable[str]) -> bool:
    """Return whether each word of the query is in one of a unit's names. A number must be there whole."""
    text = outline.folded(" ".join([names.course_name, names.lecture_name, names.unit_name, *file_names]))
    numbers = {number.lstrip("0") for number in re.findall(r"\d+", text)}
    words = outline.folded(query).split()
    return all(word.lstrip("0") in numbers if word.isdecimal() else word in text for word in words)
