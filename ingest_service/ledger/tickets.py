"""Tickets put uploads and deletes in the order in which they began, across replicas and without a clock."""

import sqlalchemy as sa

from ingest_service.ledger import facts
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import facts as table

FACT = "last ticket"


def take(tx: Transaction) -> int:
    following = sa.cast(sa.cast(table.c.value, sa.BigInteger) + 1, sa.Text)
    insert = tx.insert(table).values(name=FACT, value="1")
    counted = insert.on_conflict_do_update(index_elements=["name"], set_={"value": following})
    return int(tx.scalar(counted.returning(table.c.value)) or 0)


def last(tx: Transaction) -> int:
    return int(facts.get(tx, FACT) or 0)
