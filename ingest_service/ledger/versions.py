"""A unit's earlier versions: the jobs whose files are still within their grace period."""

import sqlalchemy as sa

from ingest_service.domain.job import State
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import jobs


def released(tx: Transaction, unit: UnitKey, grace_seconds: float, limit: int) -> list[tuple[str, float]]:
    """Return the unit's successful jobs and when their files expire, the last to be replaced first."""
    query = sa.select(jobs.c.id, jobs.c.released_at + grace_seconds).where(
        jobs.c.unit_key == unit.key, _was_live_lately(tx, grace_seconds)
    )
    return [(id, until) for id, until in tx.execute(query.order_by(jobs.c.released_at.desc()).limit(limit))]


def units_with_any(tx: Transaction, tenant: str, grace_seconds: float) -> set[str]:
    query = sa.select(jobs.c.unit_key).where(jobs.c.tenant == tenant, _was_live_lately(tx, grace_seconds))
    return set(tx.scalars(query))


def has_files(tx: Transaction, job_id: str, grace_seconds: float) -> bool:
    released_at = tx.scalar(sa.select(jobs.c.released_at).where(jobs.c.id == job_id))
    return released_at is None or released_at > tx.now - grace_seconds


def _was_live_lately(tx: Transaction, grace_seconds: float) -> sa.ColumnElement[bool]:
    return (jobs.c.state == State.SUCCEEDED) & (jobs.c.released_at > tx.now - grace_seconds)
