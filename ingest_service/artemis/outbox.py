"""The ledger's table of callbacks. A row lives from a run's acceptance until its outcome is delivered."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from ingest_service.artemis.runs import Checkpoint, Recipient
from ingest_service.domain.edits import PendingEdit
from ingest_service.domain.errors import Failure
from ingest_service.domain.report import Report
from ingest_service.domain.unit import tenant_of
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.tables import SCHEMA, Serial, Stored

DUE = "callback"  # the signal that a row wants attention
KEPT_SECONDS = 25 * 3600  # by then Artemis's token has expired


class Step(StrEnum):
    """What a row needs next. An edit is applied before its outcome can be sent."""

    WRITE_FAQ = "WRITE_FAQ"
    DELETE = "DELETE"
    SEND = "SEND"


# Apart from the jobs, since a recipient holds credentials. A change here needs a step in `ledger/steps.py`.
callbacks = sa.Table(
    "callbacks",
    SCHEMA,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("tenant", sa.Text, nullable=False),
    sa.Column("run_key", sa.Text, nullable=False, index=True),
    sa.Column("recipient", Stored(Recipient), nullable=False),
    sa.Column("is_leased", sa.Boolean, nullable=False),
    # The work: a job, an edit, or neither if the run was refused.
    sa.Column("job_id", sa.Text, index=True),
    sa.Column("unit_key", sa.Text, index=True),
    sa.Column("edit", Stored(PendingEdit)),
    sa.Column("step", sa.Text, nullable=False, server_default=Step.SEND),
    # What is still to be sent.
    sa.Column("raw_transcript", Stored(Checkpoint)),
    sa.Column("aligned_transcript", Stored(Checkpoint)),
    sa.Column("decided_at", sa.Double),
    sa.Column("failure", Stored(Failure)),
    sa.Column("report", Stored(Report)),
    # When the row is next looked at, and until when one sender has it to itself.
    sa.Column("due_at", sa.Double, nullable=False, default=0),
    sa.Column("held_until", sa.Double, nullable=False, default=0),
    sa.Column("tries", sa.Integer, nullable=False, default=0),
    sa.Index("callbacks_due", "tenant", "due_at"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class Callback:
    number: int
    recipient: Recipient
    job_id: str | None
    edit: PendingEdit | None
    raw_transcript: Checkpoint | None
    aligned_transcript: Checkpoint | None
    decided_at: float | None
    failure: Failure | None
    report: Report | None
    tries: int


_CALLBACK = sa.select(*(callbacks.c[field.name] for field in fields(Callback)))


def add(tx: Transaction, /, recipient: Recipient, **values: Any) -> None:
    tenant = tenant_of(recipient.base_url)
    row = {"tenant": tenant, "run_key": _run_key(recipient.run_id), "is_leased": recipient.is_leased}
    tx.execute(sa.insert(callbacks), row | {"recipient": recipient} | values)
    tx.signal(DUE)


def add_edit(tx: Transaction, recipient: Recipient, edit: PendingEdit) -> None:
    add(tx, recipient, edit=edit, step=Step.WRITE_FAQ if edit.faq else Step.DELETE)


def add_refusal(tx: Transaction, recipient: Recipient, failure: Failure) -> None:
    add(tx, recipient, decided_at=tx.now, failure=failure)


def add_news(tx: Transaction, job_id: str, **values: Any) -> None:
    """Store news in the job's row, to be sent at once. Most jobs have no row."""
    if tx.execute(sa.update(callbacks).where(callbacks.c.job_id == job_id), values | {"due_at": 0}).rowcount:
        tx.signal(DUE)


def get(tx: Transaction, number: int) -> Callback | None:
    row = tx.execute(_CALLBACK.where(callbacks.c.number == number)).first()
    return Callback(*row) if row else None


def change(tx: Transaction, /, number: int, **values: Any) -> None:
    tx.execute(sa.update(callbacks).where(callbacks.c.number == number), values)


def remove(tx: Transaction, /, **columns: Any) -> None:
    tx.execute(sa.delete(callbacks).filter_by(**columns))


def remove_expired(tx: Transaction) -> None:
    tx.execute(sa.delete(callbacks).where(callbacks.c.decided_at < tx.now - KEPT_SECONDS))


def recipient_of(tx: Transaction, job_id: str) -> Recipient | None:
    return tx.scalar(sa.select(callbacks.c.recipient).where(callbacks.c.job_id == job_id))


def leased_runs(tx: Transaction, tenant: str) -> list[str]:
    own = (callbacks.c.tenant == tenant) & callbacks.c.is_leased
    return [recipient.run_id for recipient in tx.scalars(sa.select(callbacks.c.recipient).where(own))]


def of_runs(tx: Transaction, tenant: str, run_ids: Collection[str]) -> list[tuple[int, str | None]]:
    """Return the number and the job of each row of these runs."""
    these = (callbacks.c.tenant == tenant) & callbacks.c.run_key.in_([*map(_run_key, run_ids)])
    rows = tx.execute(sa.select(callbacks.c.number, callbacks.c.job_id).where(these))
    return [(number, job_id) for number, job_id in rows]


def any_due(tx: Transaction, tenant: str, step: Step) -> bool:
    return tx.scalar(_due(tx, tenant, step).limit(1)) is not None


def hold_due(
    tx: Transaction, tenant: str, step: Step, hold_seconds: float, next_seconds: float
) -> int | None:
    """Hold the longest due row and return its number. So a run's messages go out one at a time."""
    due = _due(tx, tenant, step).order_by(callbacks.c.due_at, callbacks.c.number).limit(1)
    number = tx.scalar(due.with_for_update(skip_locked=True))
    if number is not None:
        change(tx, number, held_until=tx.now + hold_seconds, due_at=tx.now + next_seconds)
    return number


def tries_of(tx: Transaction, number: int) -> int:
    return tx.scalar(sa.select(callbacks.c.tries).where(callbacks.c.number == number)) or 0


def postpone(tx: Transaction, number: int, seconds: float) -> None:
    """Make the row due in `seconds`, unless news has come for it."""
    quiet = (callbacks.c.number == number) & (callbacks.c.due_at > 0)
    tx.execute(sa.update(callbacks).where(quiet).values(due_at=tx.now + seconds))


def oldest_outcome_seconds(tx: Transaction) -> float:
    return tx.now - (tx.scalar(sa.select(sa.func.min(callbacks.c.decided_at))) or tx.now)


def _due(tx: Transaction, tenant: str, step: Step) -> sa.Select[Any]:
    is_due = (callbacks.c.due_at <= tx.now) & (callbacks.c.held_until <= tx.now)
    return sa.select(callbacks.c.number).filter_by(tenant=tenant, step=step).where(is_due)


def _run_key(run_id: str) -> str:
    return hashlib.sha256(run_id.encode()).hexdigest()
