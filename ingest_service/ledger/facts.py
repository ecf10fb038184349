"""Named values that all replicas share, such as the ledger's format."""

import sqlalchemy as sa

from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import facts


def get(tx: Transaction, name: str) -> str | None:
    return tx.scalar(sa.select(facts.c.value).where(facts.c.name == name))


def put(tx: Transaction, name: str, value: str) -> None:
    insert = tx.insert(facts).values(name=name, value=value)
    tx.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def setdefault(tx: Transaction, name: str, value: str) -> str:
    """Store `value` unless the fact has one already. Return the stored value."""
    tx.execute(tx.insert(facts).values(name=name, value=value).on_conflict_do_nothing())
    return str(get(tx, name))
