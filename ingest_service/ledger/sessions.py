"""Console sessions that were signed out, for as long as their cookies would still be good."""

import sqlalchemy as sa

from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import ended_sessions


def end(tx: Transaction, session: str, seconds: float) -> None:
    tx.execute(sa.delete(ended_sessions).where(ended_sessions.c.kept_until < tx.now))
    row = {"id": session, "kept_until": tx.now + seconds}
    tx.execute(tx.insert(ended_sessions).on_conflict_do_nothing(), row)


def has_ended(tx: Transaction, session: str) -> bool:
    return tx.scalar(sa.select(ended_sessions.c.id).where(ended_sessions.c.id == session)) is not None
