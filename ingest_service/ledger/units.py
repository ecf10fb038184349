"""The row of each unit: its owner, its live publication and its settings."""

from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from ingest_service.domain.lecture import PIPELINE_VERSION, Content, Lecture
from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import jobs, publications, units

# A write can land long after it timed out, so the reaper looks again at ever longer intervals.
CHECK_DELAYS = (2, 5, 15, 60, 300, 3600, 86_400)


@dataclass(frozen=True)
class UnitRecord:
    unit: UnitKey
    owner: str | None
    owner_metadata: Metadata | None
    revision: int | None
    ticket: int
    fence: int
    lock_holder: str | None
    locked_until: float
    publication: str | None
    live_job: str | None
    signature: str | None
    pipeline_version: int | None
    source_names: list[str]
    size: int
    is_local_only: bool
    settings: UnitSettings
    concealed: dict[int, float]
    imported: bool
    managed: bool
    check_at: float | None
    checks: int

    @property
    def name(self) -> str:
        """Return the name that the unfinished job brings, or else the stored one."""
        return (self.owner_metadata or Metadata()).unit_name or self.settings.names.unit_name

    @property
    def is_outdated(self) -> bool:
        return self.live_job is not None and (self.pipeline_version or 0) < PIPELINE_VERSION

    @property
    def is_published(self) -> bool:
        """Return whether the index has content for the unit, from us or from another program."""
        return self.publication is not None or (self.imported and not self.managed)


_RECORD = sa.select(*(units.c[field.name] for field in fields(UnitRecord)))
_IS_INDEXED = units.c.publication.is_not(None) & ~units.c.is_lost


def place(unit: UnitKey) -> dict[str, Any]:
    """Return the columns by which a scope finds the unit or its jobs."""
    unit_id = 0 if unit.is_faq else unit.unit_id  # a scope that names a unit must match no FAQ
    return vars(Scope(unit.tenant, unit.course_id, unit.lecture_id, unit_id))


def within(table: sa.Table, scope: Scope) -> sa.ColumnElement[bool]:
    return sa.and_(*(table.c[name] == value for name, value in vars(scope).items() if value))


def for_update(tx: Transaction, unit: UnitKey) -> UnitRecord:
    """Return the unit's row, made if need be, and keep other transactions off the unit and its jobs."""
    tx.serialise(unit.key)
    if record := find(tx, unit):
        return record
    tx.execute(sa.insert(units), {"key": unit.key, "unit": unit, **place(unit)})
    return for_update(tx, unit)


def find(tx: Transaction, unit: UnitKey) -> UnitRecord | None:
    row = tx.execute(_RECORD.where(units.c.key == unit.key)).first()
    return UnitRecord(*row) if row else None


def change(tx: Transaction, unit: UnitKey, /, **values: Any) -> None:
    tx.execute(sa.update(units).where(units.c.key == unit.key), values)


def in_scope(tx: Transaction, scope: Scope) -> list[UnitRecord]:
    return [UnitRecord(*row) for row in tx.execute(_RECORD.where(within(units, scope)))]


def listed(tx: Transaction, scope: Scope, after: tuple[int, ...], limit: int | None) -> list[UnitRecord]:
    """List lecture units in the order of their ids, except those that only ever had a failed job."""
    is_used = units.c.managed | units.c.owner.is_not(None) | (units.c.settings != UnitSettings())
    ids = (units.c.course_id, units.c.lecture_id, units.c.unit_id)
    query = _RECORD.where(within(units, scope), units.c.unit_id > 0, is_used, sa.tuple_(*ids) > after)
    return [UnitRecord(*row) for row in tx.execute(query.order_by(*ids).limit(limit))]


def locked_by(tx: Transaction, replica: str) -> list[UnitKey]:
    return list(tx.scalars(sa.select(units.c.unit).where(units.c.lock_holder == replica)))


def all_live(tx: Transaction) -> list[UnitRecord]:
    return [UnitRecord(*row) for row in tx.execute(_RECORD.where(units.c.publication.is_not(None)))]


def live_lecture(tx: Transaction, unit: UnitKey) -> tuple[UnitRecord, Lecture] | None:
    query = _RECORD.add_columns(publications.c.lecture).where(
        units.c.key == unit.key, publications.c.id == units.c.publication
    )
    row = tx.execute(query).first()
    return (UnitRecord(*row[:-1]), row[-1]) if row else None


def content_of(tx: Transaction, publication: str) -> tuple[Content, dict[int, float]]:
    """Return a live publication's content, and what was concealed when its rows were written."""
    row = tx.execute(sa.select(publications).where(publications.c.id == publication)).one()
    return Content(row.lecture, row.vectors), row.concealed


def live_vectors(tx: Transaction, unit: UnitKey, signature: str) -> bytes | None:
    """Return the live content's vectors, if it has this signature."""
    live = (units.c.key == unit.key) & (publications.c.id == units.c.publication)
    return tx.scalar(sa.select(publications.c.vectors).where(live, units.c.signature == signature))


def signature(tx: Transaction, unit: UnitKey) -> str | None:
    return tx.scalar(sa.select(units.c.signature).where(units.c.key == unit.key))


def live_job(tx: Transaction, unit: UnitKey) -> str | None:
    return tx.scalar(sa.select(units.c.live_job).where(units.c.key == unit.key))


def journalled(tx: Transaction, unit: UnitKey) -> set[str]:
    return set(tx.scalars(sa.select(publications.c.id).where(publications.c.unit_key == unit.key)))


def journal(tx: Transaction, unit: UnitKey, publication: str) -> None:
    """Record a publication before its rows are written, so that the reaper can undo it."""
    tx.execute(sa.insert(publications), {"id": publication, "unit_key": unit.key})
    check_soon(tx, unit)


def go_live(
    tx: Transaction, unit: UnitKey, publication: str, content: Content, written_with: dict[int, float]
) -> None:
    """Make a publication live. `written_with` holds the passages that its rows conceal."""
    _empty_journal(tx, unit)
    # Times that have passed are kept too, since the clock may be wrong.
    concealed = content.lecture.concealed(for_update(tx, unit).settings.times)
    shown_at = max((until for at, until in concealed.items() if at not in written_with), default=None)
    row = {"lecture": content.lecture, "vectors": content.vectors, "concealed": written_with}
    tx.execute(sa.insert(publications), {"id": publication, "unit_key": unit.key, **row})
    live = {"publication": publication, "pipeline_version": content.lecture.pipeline_version}
    change(tx, unit, size=content.size, is_lost=False)
    change(tx, unit, unit=unit, concealed=concealed, shown_at=shown_at, managed=True, **live)


def withdraw(tx: Transaction, unit: UnitKey) -> None:
    """Leave the unit without content. The reaper then removes its rows from the index."""
    _empty_journal(tx, unit)
    set_live_job(tx, unit, None, signature=None)
    change(tx, unit, publication=None, pipeline_version=None, concealed={}, shown_at=None, managed=True)
    change(tx, unit, source_names=[], size=0, is_lost=False)
    check_soon(tx, unit)


def set_live_job(tx: Transaction, unit: UnitKey, job_id: str | None, signature: str | None) -> None:
    """Keep this job's files and results, and start the grace period for those of the job before it."""
    previous = sa.select(units.c.live_job).where(units.c.key == unit.key).scalar_subquery()
    tx.execute(sa.update(jobs).where(jobs.c.id == previous).values(released_at=tx.now))
    tx.execute(sa.update(jobs).where(jobs.c.id == job_id).values(released_at=None))
    change(tx, unit, live_job=job_id, signature=signature)


def update_settings(tx: Transaction, unit: UnitKey, settings: UnitSettings) -> None:
    live = live_lecture(tx, unit)
    concealed = live[1].concealed(settings.times) if live else {}
    change(tx, unit, settings=settings, concealed=concealed)


def mark_course_lost(tx: Transaction, unit: UnitKey) -> None:
    """Have the reaper write all live units of this unit's course to the index again."""
    live = within(units, Scope(unit.tenant, unit.course_id)) & units.c.publication.is_not(None)
    tx.execute(sa.update(units).where(live).values(is_lost=True, check_at=tx.now, checks=0))


def lost(tx: Transaction) -> list[UnitKey]:
    return list(tx.scalars(sa.select(units.c.unit).where(units.c.check_at.is_not(None), units.c.is_lost)))


def is_course_indexed(tx: Transaction, unit: UnitKey) -> bool:
    """Return whether the index should hold anything of this unit's course."""
    query = sa.select(units.c.key).where(within(units, Scope(unit.tenant, unit.course_id)), _IS_INDEXED)
    return tx.scalar(query.limit(1)) is not None


def one_of_each_course(tx: Transaction) -> list[UnitKey]:
    query = sa.select(sa.func.min(units.c.unit)).where(_IS_INDEXED)
    return list(tx.scalars(query.group_by(units.c.tenant, units.c.course_id)))


def marked_by_migration(tx: Transaction) -> list[UnitKey]:
    return list(tx.scalars(sa.select(units.c.unit).where(units.c.check_at == 0)))


def conceal_anew(tx: Transaction, unit: UnitKey) -> None:
    """Work out the concealed passages by this release's rules."""
    update_settings(tx, unit, for_update(tx, unit).settings)


def check_soon(tx: Transaction, unit: UnitKey) -> None:
    change(tx, unit, check_at=tx.now + CHECK_DELAYS[0], checks=0)


def checked(tx: Transaction, unit: UnitKey, began_at: float) -> None:
    """Plan the next check: after the next delay, or when a withheld passage may be written."""
    record = for_update(tx, unit)
    times = [time for time in record.concealed.values() if time > began_at]
    times += [tx.now + delay for delay in CHECK_DELAYS[record.checks + 1 :]]
    change(tx, unit, check_at=min(times, default=None), checks=record.checks + 1, is_lost=False)


def claim_due(tx: Transaction, limit: int, retry_seconds: float) -> list[UnitKey]:
    """Return units to check now. Each comes up again after `retry_seconds`, unless it gets `checked`."""
    shown_early = sa.select(units.c.key).where(units.c.shown_at > tx.now).with_for_update(skip_locked=True)
    tx.execute(sa.update(units).where(units.c.key.in_(shown_early)).values(check_at=tx.now, shown_at=None))
    due = (
        sa.select(units.c.key)
        .where(units.c.check_at <= tx.now)
        .order_by(units.c.check_at)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    claim = sa.update(units).where(units.c.key.in_(due)).values(check_at=tx.now + retry_seconds)
    return list(tx.scalars(claim.returning(units.c.unit)))


def _empty_journal(tx: Transaction, unit: UnitKey) -> None:
    # Once a unit is managed, every row that is not live is a leftover, journalled or not.
    tx.execute(sa.delete(publications).where(publications.c.unit_key == unit.key))
