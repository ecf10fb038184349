"""Pictures of a locked PDF's pages. They are stored as results, and so last as long as its text."""

import sqlalchemy as sa

from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import results


def store(tx: Transaction, job_id: str, tenant: str, sha256: str, page: int, jpeg: bytes) -> None:
    artifacts.store_results(tx, job_id, {_key(tenant, sha256, page): jpeg})


def find(tx: Transaction, tenant: str, sha256: str, page: int) -> bytes | None:
    return tx.scalar(sa.select(results.c.value).where(results.c.key == _key(tenant, sha256, page)))


def _key(tenant: str, sha256: str, page: int) -> str:
    return artifacts.key_for(tenant, "preview", sha256, str(page))
