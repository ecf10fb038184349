"""Links and passwords. They are kept apart from a job's record, and erased when it ends."""

from dataclasses import replace

import sqlalchemy as sa

from ingest_service.domain.job import Job, Order
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import secrets


def extract(tx: Transaction, job_id: str, order: Order) -> Order:
    """Store the order's links and passwords, and return the order without them."""
    bare = [replace(source, url="", password="") for source in order.sources]
    if bare != order.sources:
        tx.execute(sa.insert(secrets), {"job_id": job_id, "sources": order.sources})
    return replace(order, sources=bare)


def restore(tx: Transaction, job: Job) -> Job:
    sources = tx.scalar(sa.select(secrets.c.sources).where(secrets.c.job_id == job.id))
    return replace(job, order=replace(job.order, sources=sources)) if sources else job


def erase(tx: Transaction, job_id: str) -> None:
    tx.execute(sa.delete(secrets).where(secrets.c.job_id == job_id))
