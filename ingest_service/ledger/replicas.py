"""Which replicas are alive. One that only answers calls has no slots."""

import math

import sqlalchemy as sa

from ingest_service.ledger import facts, jobs
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import units, workers


def heartbeat(tx: Transaction, replica: str, slots: int) -> None:
    insert = tx.insert(workers).values(id=replica, slots=slots, seen_at=tx.now)
    update = {"slots": slots, "seen_at": tx.now}
    tx.execute(insert.on_conflict_do_update(index_elements=["id"], set_=update))


def alive(tx: Transaction, dead_seconds: float) -> dict[str, int]:
    """Return the number of slots of each living replica."""
    query = sa.select(workers.c.id, workers.c.slots).where(workers.c.seen_at > tx.now - dead_seconds)
    return {row.id: row.slots for row in tx.execute(query)}


def free_slots(tx: Transaction, dead_seconds: float) -> int:
    """Count the slots that no unit holds or waits for. A stopped job keeps its slot until it exits."""
    slots = sum(alive(tx, dead_seconds).values())
    held = [job.unit.key for job in jobs.in_slots(tx)]
    waiting = jobs.unfinished_units(tx, at_most=slots + 1) - {*held}
    return max(0, slots - len(held) - len(waiting))


def with_free_extra_slot(tx: Transaction) -> list[str]:
    """Return the workers whose slots are all held by long jobs. Each may run one short job besides."""
    slots = alive(tx, math.inf)
    return [
        worker for worker, held in jobs.held_slots(tx).items() if len(held) == slots.get(worker) and all(held)
    ]


def is_leader(tx: Transaction, duty: str, replica: str) -> bool:
    """Return whether this replica leads `duty`. It takes the lead if no living replica has it."""
    tx.serialise(duty)
    leader = facts.get(tx, f"leader of {duty}")
    if leader != replica and not tx.scalar(sa.select(workers.c.id).where(workers.c.id == leader)):
        facts.put(tx, f"leader of {duty}", leader := replica)
    return leader == replica


def resign(tx: Transaction, duty: str, replica: str) -> None:
    tx.serialise(duty)
    if facts.get(tx, f"leader of {duty}") == replica:
        facts.put(tx, f"leader of {duty}", "")


def deregister(tx: Transaction, replica: str) -> None:
    tx.execute(sa.delete(workers).where(workers.c.id == replica))


def remove_dead(tx: Transaction, dead_seconds: float) -> None:
    """Forget silent replicas and break their leases."""
    tx.serialise("dead replicas")
    tx.execute(sa.delete(workers).where(workers.c.seen_at <= tx.now - dead_seconds))
    orphaned = units.c.lock_holder.is_not(None) & units.c.lock_holder.not_in(sa.select(workers.c.id))
    tx.execute(sa.update(units).where(orphaned).values(lock_holder=None, locked_until=0))
