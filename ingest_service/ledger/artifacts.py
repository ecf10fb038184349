"""Stored model results and files, and which jobs use them."""

import hashlib
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import blobs, jobs, results, units, uses

# An upload that has not finished by then never will.
UPLOAD_SECONDS = 86_400


def key_for(tenant: str, *parts: str) -> str:
    return hashlib.sha256("\n".join((tenant, *parts)).encode()).hexdigest()


def use(tx: Transaction, job_id: str, keys: Collection[str]) -> None:
    if keys:
        rows = [{"job_id": job_id, "key": key} for key in keys]
        tx.execute(tx.insert(uses).on_conflict_do_nothing(), rows)


def inherit(tx: Transaction, job_id: str, earlier_job_id: str) -> None:
    """Let a job keep all the files and results that an earlier one has used."""
    used = sa.select(sa.literal(job_id), uses.c.key).where(uses.c.job_id == earlier_job_id)
    tx.execute(sa.insert(uses).from_select(["job_id", "key"], used))


def reuse_results(tx: Transaction, job_id: str, keys: Collection[str]) -> dict[str, bytes]:
    rows = tx.execute(sa.select(results).where(results.c.key.in_(keys)))
    found = {row.key: row.value for row in rows}
    use(tx, job_id, found)
    return found


def store_results(tx: Transaction, job_id: str, values: Mapping[str, bytes]) -> None:
    rows = [{"key": key, "value": values[key]} for key in sorted(values)]
    tx.execute(tx.insert(results).on_conflict_do_nothing(), rows)
    use(tx, job_id, values)


def blob_name(tx: Transaction, key: str) -> str | None:
    return tx.scalar(sa.select(blobs.c.name).where(blobs.c.key == key))


def blobs_of(tx: Transaction, job_id: str) -> list[tuple[str, str]]:
    """Return the key and the name of each file that a job has used."""
    query = sa.select(blobs.c.key, blobs.c.name).where(blobs.c.key == uses.c.key, uses.c.job_id == job_id)
    return [(key, name) for key, name in tx.execute(query)]


def use_blob(tx: Transaction, job_id: str, key: str) -> bool:
    """Record that the job uses a blob. Return False if the blob is gone."""
    tx.serialise("blobs")
    use(tx, job_id, [key])
    return blob_name(tx, key) is not None


def renew_blob(tx: Transaction, key: str) -> str | None:
    """Begin a stored file's grace period anew, and return its name."""
    tx.serialise("blobs")
    tx.execute(sa.update(blobs).where(blobs.c.key == key).values(uploaded_at=tx.now))
    return blob_name(tx, key)


def abandon_blob(tx: Transaction, name: str) -> None:
    tx.serialise("blobs")
    tx.execute(sa.update(blobs).where(blobs.c.name == name).values(key=None, uploaded_at=0))


def begin_upload(tx: Transaction, tenant: str, name: str, size: int, limit: int) -> None:
    tx.serialise("blobs")
    require_room(tx, tenant, size, limit)
    tx.execute(sa.insert(blobs), {"name": name, "uploaded_at": tx.now, "tenant": tenant, "size": size})


def require_room(tx: Transaction, tenant: str, more: int, limit: int) -> None:
    """Raise if `more` bytes would take a tenant's files and content past the limit."""
    files = sa.select(sa.func.sum(blobs.c.size)).where(blobs.c.tenant == tenant, blobs.c.uploaded_at > 0)
    content = sa.select(sa.func.sum(units.c.size)).where(units.c.tenant == tenant)
    if (used := int(tx.scalar(files) or 0) + int(tx.scalar(content) or 0)) + more > limit:
        raise IngestError(
            Reason.STORAGE_FULL,
            f"{tenant} stores {used / 2**30:.3g} GiB, and the limit is {limit / 2**30:.4g} GiB. "
            "Make room with `delete --purge`, or raise LECTURE_INGEST_MAX_TENANT_GIB.",
        )


def unmeasured_blobs(tx: Transaction) -> list[str]:
    return list(tx.scalars(sa.select(blobs.c.name).where(blobs.c.size.is_(None))))


def set_blob_size(tx: Transaction, name: str, size: int) -> None:
    tx.execute(sa.update(blobs).where(blobs.c.name == name).values(size=size))


def finish_upload(tx: Transaction, key: str, name: str) -> None:
    tx.serialise("blobs")
    outcome = {"uploaded_at": 0} if blob_name(tx, key) else {"key": key}
    tx.execute(sa.update(blobs).where(blobs.c.name == name), outcome)


def release(tx: Transaction, before: float, limit: int) -> int:
    """Drop what only jobs released before `before` have used. Return how many uses that was."""
    tx.serialise("blobs")
    expired = sa.select(uses.c.job_id, uses.c.key, jobs.c.released_at).where(
        uses.c.job_id == jobs.c.id, jobs.c.released_at < before
    )
    rows = tx.execute(expired.limit(limit)).all()
    if rows:
        one_use = (uses.c.job_id == sa.bindparam("job")) & (uses.c.key == sa.bindparam("used"))
        tx.execute(sa.delete(uses).where(one_use), [{"job": job, "used": key} for job, key, _ in rows])
    keys = {row.key for row in rows}
    tx.execute(sa.delete(results).where(results.c.key.in_(keys), _unused(results)))
    purged = {row.key for row in rows if row.released_at == 0}
    expired_blob = blobs.c.key.in_(purged) | (blobs.c.key.is_not(None) & (blobs.c.uploaded_at < before))
    tx.execute(sa.update(blobs).where(expired_blob, _unused(blobs)).values(key=None, uploaded_at=0))
    return len(rows)


def abandoned_blobs(tx: Transaction) -> list[str]:
    abandoned = blobs.c.key.is_(None) & (blobs.c.uploaded_at < tx.now - UPLOAD_SECONDS)
    return list(tx.scalars(sa.select(blobs.c.name).where(abandoned)))


def forget_blob(tx: Transaction, name: str) -> None:
    tx.execute(sa.delete(blobs).where(blobs.c.name == name))


def _unused(table: sa.Table) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(uses.c.key == table.c.key)
