"""Which replicas are alive. One that only answers calls has no slots."""

import sqlalchemy as sa

from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import units, workers


def beat(tx: Transaction, replica: str, slots: int) -> None:
    insert = tx.insert(workers).values(id=replica, slots=slots, seen_at=tx.now)
    update = {"slots": slots, "seen_at": tx.now}
    tx.execute(insert.on_conflict_do_update(index_elements=["id"], set_=update))


def alive(tx: Transaction, dead_seconds: float) -> dict[str, int]:
    """Slots by replica."""
    query = sa.select(workers.c.id, workers.c.slots).where(workers.c.seen_at > tx.now - dead_seconds)
    return {row.id: row.slots for row in tx.execute(query)}


def leave(tx: Transaction, replica: str) -> None:
    tx.execute(sa.delete(workers).where(workers.c.id == replica))


def bury(tx: Transaction, dead_seconds: float) -> None:
    """Forget silent replicas and break their leases."""
    tx.serialise("burial")
    tx.execute(sa.delete(workers).where(workers.c.seen_at <= tx.now - dead_seconds))
    orphaned = units.c.lock_holder.is_not(None) & units.c.lock_holder.not_in(sa.select(workers.c.id))
    tx.execute(sa.update(units).where(orphaned).values(lock_holder=None, locked_until=0))
