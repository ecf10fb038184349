"""Job rows. Writers first call `units.for_update`, so that no two of these changes interleave."""

import random
import re
import uuid
from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from ingest_service.domain.errors import Failure
from ingest_service.domain.events import JobEnded
from ingest_service.domain.job import UNFINISHED, HistoryEntry, Job, Order, State, Urgency
from ingest_service.domain.report import LONG_AUDIO_SECONDS, Report, Size
from ingest_service.domain.unit import Scope, UnitKey
from ingest_service.ledger import secrets, signals, tables, units
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import events, jobs
from ingest_service.observe import metrics

JOB_ID = re.compile("[0-9a-f]{8,32}")
_JOB = sa.select(*(jobs.c[field.name] for field in fields(Job)))
_IS_LONG = jobs.c.audio_left > LONG_AUDIO_SECONDS


@dataclass(frozen=True)
class Backlog:
    jobs: int
    pages: int
    audio_seconds: int
    oldest_seconds: float


def _select(tx: Transaction, query: sa.Executable) -> list[Job]:
    return [Job(*row) for row in tx.execute(query)]


def find(tx: Transaction, /, **columns: str) -> Job | None:
    return next(iter(_select(tx, _JOB.filter_by(**columns))), None)


def of_tenant(tx: Transaction, tenant: str, job_id: str) -> Job | None:
    """Find a job by its id, or by a start of it that no other job has."""
    if not JOB_ID.fullmatch(job_id):  # it may hold what PostgreSQL refuses to compare
        return None
    begins_so = jobs.c.id.between(job_id.ljust(32, "0"), job_id.ljust(32, "f"))
    found = [job for job in _select(tx, _JOB.where(begins_so)) if job.unit.tenant == tenant]
    return found[0] if len(found) == 1 else None


def get(tx: Transaction, job_id: str) -> Job:
    (job,) = _select(tx, _JOB.where(jobs.c.id == job_id))
    return job


def orders(tx: Transaction, job_ids: list[str]) -> dict[str, Order]:
    return {job.id: job.order for job in _select(tx, _JOB.where(jobs.c.id.in_(job_ids)))}


def newest(tx: Transaction, scope: Scope, before: int, limit: int, state: State | None = None) -> list[Job]:
    query = _JOB.where(units.within(jobs, scope), jobs.c.number < before)
    query = query.where(jobs.c.state == state) if state else query
    return _select(tx, query.order_by(jobs.c.number.desc()).limit(limit))


def counts(tx: Transaction, scope: Scope) -> dict[State, int]:
    # Naming every state lets the database count in `jobs_by_state`.
    query = sa.select(jobs.c.state, sa.func.count()).where(jobs.c.state.in_(State), units.within(jobs, scope))
    return {state: count for state, count in tx.execute(query.group_by(jobs.c.state))}  # noqa: C416


def in_slots(tx: Transaction) -> list[Job]:
    """Return the jobs that a worker has started and not yet left, whatever their state."""
    return _select(tx, _JOB.where(jobs.c.worker.is_not(None)))


def orphans(tx: Transaction) -> list[Job]:
    """Return the jobs in the slots of replicas that are gone."""
    gone = jobs.c.worker.is_not(None) & jobs.c.worker.not_in(sa.select(tables.workers.c.id))
    return _select(tx, _JOB.where(gone))


def unfinished_units(tx: Transaction, at_most: int) -> set[str]:
    query = sa.select(jobs.c.unit_key).where(jobs.c.state.in_(UNFINISHED))
    return set(tx.scalars(query.limit(at_most)))


def held_slots(tx: Transaction) -> dict[str, list[bool]]:
    """Return, for each worker, whether each job in its slots is long."""
    held = defaultdict(list)
    for worker, is_long in tx.execute(sa.select(jobs.c.worker, _IS_LONG).where(jobs.c.worker.is_not(None))):
        held[worker].append(bool(is_long))
    return held


def next_short(tx: Transaction) -> Job | None:
    """Choose a waiting short job as the queue would: the most urgent one of a random tenant."""
    is_waiting = jobs.c.state.in_(UNFINISHED) & jobs.c.worker.is_(None) & ~_IS_LONG
    tenants = list(tx.scalars(sa.select(jobs.c.tenant).where(is_waiting).distinct()))
    if not tenants:
        return None
    own = _JOB.where(is_waiting, jobs.c.tenant == random.choice(tenants))
    return next(iter(_select(tx, own.order_by(jobs.c.urgency, jobs.c.number).limit(1))), None)


def count_promised_short(tx: Transaction) -> int:
    """Count the short jobs that were promised a slot, and have yet to take it."""
    promised = (jobs.c.state == State.QUEUED) & (jobs.c.urgency <= int(Urgency.NOW)) & ~_IS_LONG
    return tx.scalar(sa.select(sa.func.count()).where(promised)) or 0


def is_queue_full(tx: Transaction, tenant: str, limit: int) -> bool:
    queued = sa.select(jobs.c.number).where(jobs.c.state == State.QUEUED, jobs.c.tenant == tenant)
    oldest = tx.scalar(queued.order_by(jobs.c.number).limit(1))
    # Counting takes as long as the queue is, so first see whether that many jobs have come at all.
    if oldest is None or tx.scalar(sa.select(sa.func.max(jobs.c.number))) - oldest + 1 < limit:
        return False
    return tx.scalar(queued.offset(limit - 1).limit(1)) is not None


def backlog(tx: Transaction, state: State) -> Backlog:
    sums = (sa.func.count(), sa.func.sum(jobs.c.pages_left), sa.func.sum(jobs.c.audio_left))
    query = sa.select(*sums, sa.func.min(jobs.c.created_at)).where(jobs.c.state == state)
    count, pages, seconds, oldest = tx.execute(query).one()
    return Backlog(count, pages or 0, seconds or 0, tx.now - (oldest or tx.now))


def history(tx: Transaction, job_id: str) -> list[HistoryEntry]:
    query = sa.select(events.c.at, events.c.text).where(events.c.job_id == job_id)
    return [HistoryEntry(*row) for row in tx.execute(query.order_by(events.c.number))]


def create(tx: Transaction, order: Order, size: Size) -> Job:
    job_id = uuid.uuid4().hex
    row = {
        "id": job_id,
        "unit_key": order.unit.key,
        "request_id": order.request_id or None,
        "order": secrets.extract(tx, job_id, order),
        "state": State.QUEUED,
        "urgency": int(order.urgency),
        **_with_work_left(Report(size)),
        "created_at": tx.now,
    }
    tx.execute(sa.insert(jobs), row | units.place(order.unit))
    return get(tx, job_id)


def add_history(tx: Transaction, job_id: str, text: str) -> None:
    tx.execute(sa.insert(events), {"job_id": job_id, "at": tx.now, "text": text})


def change(tx: Transaction, job_id: str, **values: Any) -> None:
    values |= _with_work_left(values["report"]) if "report" in values else {}
    tx.execute(sa.update(jobs).where(jobs.c.id == job_id), values)
    tx.signal(signals.job_changed(job_id))


def end(
    tx: Transaction,
    job_id: str,
    state: State,
    *,
    failure: Failure | None = None,
    superseded_by: str | None = None,
    why: str = "",
) -> None:
    """Give a job its final state, unless it has one. Its unit is left without an owner."""
    job = get(tx, job_id)
    if job.state not in UNFINISHED:
        return
    secrets.erase(tx, job_id)
    tx.afterwards.append(metrics.jobs_ended.labels(state, failure.reason if failure else "").inc)
    times = {"ended_at": tx.now, "released_at": tx.now}
    change(tx, job_id, state=state, failure=failure, superseded_by=superseded_by, **times)
    detail = f"by {superseded_by}" if superseded_by else failure.reason if failure else why
    add_history(tx, job_id, f"{state.lower()} {detail}".strip())
    own_unit = (tables.units.c.key == job.unit.key) & (tables.units.c.owner == job_id)
    tx.execute(sa.update(tables.units).where(own_unit).values(owner=None, owner_metadata=None))
    if state in (State.SUPERSEDED, State.CANCELLED):
        tx.signal(signals.job_stopped(job_id))
    tx.emit(JobEnded(job_id, state, failure, job.report))


def save_report(tx: Transaction, job: Job, report: Report) -> None:
    running = (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt)
    tx.execute(sa.update(jobs).where(running & (jobs.c.state == State.RUNNING)), _with_work_left(report))
    tx.signal(signals.job_changed(job.id))


def _with_work_left(report: Report) -> dict[str, Any]:
    left = report.left
    return {"report": report, "pages_left": left.pages, "audio_left": left.audio_seconds}


def release_ended(tx: Transaction, unit: UnitKey) -> None:
    """End the grace period for what the unit's past jobs used."""
    ended = (jobs.c.unit_key == unit.key) & jobs.c.released_at.is_not(None)
    tx.execute(sa.update(jobs).where(ended).values(released_at=0))


def forget(tx: Transaction, ended_before: float, limit: int) -> int:
    """Remove old records, once nothing that they used is kept for them."""
    in_use = sa.exists().where(tables.uses.c.job_id == jobs.c.id)
    old = sa.select(jobs.c.id).where(
        jobs.c.ended_at < ended_before,
        jobs.c.released_at.is_not(None),
        jobs.c.worker.is_(None),
        ~in_use,
    )
    ids = list(tx.scalars(old.limit(limit)))
    tx.execute(sa.delete(events).where(events.c.job_id.in_(ids)))
    tx.execute(sa.delete(jobs).where(jobs.c.id.in_(ids)))
    return len(ids)
