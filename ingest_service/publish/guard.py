"""Lets a job write only while it owns its unit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ingest_service.domain.errors import Lost
from ingest_service.domain.job import Job, State
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.locks import Permit, UnitLocks


def require_owner(tx: Transaction, job: Job) -> None:
    """Raise `Lost` unless this very attempt of the job still runs and owns its unit."""
    owner = units.for_update(tx, job.unit).owner
    current = jobs.get(tx, job.id) if owner == job.id else None
    if not (current and current.state is State.RUNNING and current.attempt == job.attempt):
        raise Lost


@asynccontextmanager
async def guard(locks: UnitLocks, job: Job) -> AsyncIterator[Permit]:
    """Take the unit's lock, and raise `Lost` unless the job owns the unit.

    Superseding, cancelling and deleting take the same lock, so none can come between check and write.
    """
    async with locks.hold(job.unit) as permit:
        await permit.fenced(require_owner, job)
        yield permit
