"""A tenant's units by name, and the ids of new ones."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from itertools import count

import sqlalchemy as sa

from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings
from ingest_service.ledger import units
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import units as table


@dataclass(frozen=True)
class Entry:
    """What a list shows of a unit."""

    unit: UnitKey
    owner: str | None
    owner_metadata: Metadata | None
    live_job: str | None
    source_names: list[str]
    settings: UnitSettings

    @property
    def names(self) -> Metadata:
        """Return the stored names, under those that the unfinished job brings."""
        return self.owner_metadata.over(self.settings.names) if self.owner_metadata else self.settings.names


_ENTRY = sa.select(*(table.c[field.name] for field in fields(Entry)))


def folded(name: str) -> str:
    """Spell a name so that case, spacing and the encoding of accents do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def entries(tx: Transaction, scope: Scope) -> list[Entry]:
    """List every lecture unit that was ever named, with content or without, in the order of their ids."""
    query = _ENTRY.where(units.within(table, scope), table.c.unit_id > 0)
    ids = (table.c.course_id, table.c.lecture_id, table.c.unit_id)
    return [Entry(*row) for row in tx.execute(query.order_by(*ids))]


def entries_for(tx: Transaction, wanted: Collection[UnitKey]) -> dict[str, Entry]:
    rows = tx.execute(_ENTRY.where(table.c.key.in_({unit.key for unit in wanted})))
    return {row.unit.key: Entry(*row) for row in rows}


def allot(tx: Transaction, place: UnitKey, settings: UnitSettings, first_id: int) -> UnitKey:
    """Make a unit with these settings, under an id that no unit of the tenant ever had.

    A course or lecture id of 0 stands for the one with the name in `settings`, or else for a new one.
    """
    tx.serialise(f"ids of {place.tenant}")
    names, known = settings.names, entries(tx, Scope(place.tenant))
    faqs = sa.select(table.c.course_id).where(table.c.tenant == place.tenant, table.c.unit_id == 0)

    def unused(taken: set[int]) -> int:
        return next(id for id in count(first_id) if id not in taken)

    course_id = (
        place.course_id
        or _id_named(names.course_name, [(it.unit.course_id, it.names.course_name) for it in known])
        or unused({it.unit.course_id for it in known} | set(tx.scalars(faqs)))
    )
    course = [it for it in known if it.unit.course_id == course_id]
    lecture_id = (
        place.lecture_id
        or _id_named(names.lecture_name, [(it.unit.lecture_id, it.names.lecture_name) for it in course])
        or unused({it.unit.lecture_id for it in known})
    )
    # Each unit carries the names of its course and its lecture. One that is in use knows them best.
    for entry in sorted(course, key=lambda it: bool(it.live_job or it.owner)):
        own = entry.names
        lecture_name = own.lecture_name if entry.unit.lecture_id == lecture_id else ""
        names = Metadata(own.course_name, own.course_description, lecture_name).over(names)
    taken = {it.unit.unit_id for it in known}
    while True:
        unit = replace(place, course_id=course_id, lecture_id=lecture_id, unit_id=unused(taken))
        tx.serialise(unit.key)
        if not units.find(tx, unit):  # or a caller who chooses its own ids has just been quicker
            break
        taken.add(unit.unit_id)
    units.for_update(tx, unit)
    units.change(tx, unit, settings=replace(settings, metadata=names))
    return unit


def _id_named(name: str, named: list[tuple[int, str]]) -> int:
    wanted = folded(name)
    return next((id for id, own in named if wanted and folded(own) == wanted), 0)
