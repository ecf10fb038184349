"""Brings a ledger of any earlier format, or an empty database, up to the present format."""

import sqlalchemy as sa

from ingest_service.domain.errors import invalid, refuse_newer
from ingest_service.ledger import facts, tables
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.steps import STEPS

IN_USE_SECONDS = 10  # a replica sends a heartbeat at least once a second


def migrate(tx: Transaction) -> None:
    tx.serialise("migration")
    is_new = not sa.inspect(tx.connection).has_table(tables.facts.name)
    stored, current = 0 if is_new else int(facts.get(tx, "format") or 0), len(STEPS)
    refuse_newer("ledger", stored, current)
    if 0 < stored < current and tx.is_postgres and _is_in_use(tx):
        raise invalid(
            f"Replicas of an earlier release use this ledger, and could not read format {current}. "
            "Stop them all, then start this release."
        )
    for step in STEPS[stored:]:
        step(tx)
    facts.put(tx, "format", str(current))


def _is_in_use(tx: Transaction) -> bool:
    alive = sa.select(tables.workers.c.id).where(tables.workers.c.seen_at > tx.now - IN_USE_SECONDS)
    return tx.scalar(alive) is not None
