"""Changes to a unit that are not jobs: deletes, names, visibility and FAQs."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ingest_service.domain.errors import IngestError, Lost, Reason
from ingest_service.domain.job import State
from ingest_service.domain.lecture import Content, Faq, Lecture
from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings
from ingest_service.index.base import Index
from ingest_service.jobs.records import JobRecords
from ingest_service.jobs.retention import Retention
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.locks import Permit, UnitLocks
from ingest_service.ledger.units import UnitRecord
from ingest_service.publish.embedder import Embedder
from ingest_service.publish.publisher import STORE_FAULTS, Publisher
from ingest_service.tasks import KeyedLocks

RETRY_SECONDS = 8
RECORDED = "The change is recorded, and reaches the index once that answers again."


class Edits:
    def __init__(
        self,
        ledger: Ledger,
        locks: UnitLocks,
        arrivals: KeyedLocks,
        index: Index,
        publisher: Publisher,
        embedder: Embedder,
        records: JobRecords,
        retention: Retention,
        retry_seconds: float,
    ) -> None:
        self._ledger = ledger
        self._locks = locks
        self._arrivals = arrivals
        self._index = index
        self._publisher = publisher
        self._embedder = embedder
        self._records = records
        self._retention = retention
        self._retry_seconds = min(retry_seconds, RETRY_SECONDS)

    async def delete(self, unit: UnitKey, purge: bool = False) -> None:
        if not unit.lecture_id and not unit.is_faq:
            scope = Scope(unit.tenant, unit.course_id, unit_id=unit.unit_id)
            known = {record.unit.lecture_id for record in await self._ledger.read(units.in_scope, scope)}
            for lecture_id in known | await self._index.inherited_lectures(scope):
                await self._delete(replace(unit, lecture_id=lecture_id), purge)
        else:
            await self._delete(unit, purge)

    async def _delete(self, unit: UnitKey, purge: bool) -> None:
        def withdraw(tx: Transaction, record: UnitRecord) -> str | None:
            if record.owner:
                jobs.end(tx, record.owner, State.CANCELLED, why="because its unit was deleted")
            if unit.is_faq:
                units.change(tx, unit, revision=_ticket(tx, record))
            units.withdraw(tx, unit)
            if purge:
                jobs.release_ended(tx, unit)
            return record.owner

        async with self._arrivals[unit.key]:
            cancelled = await self._locks.briefly(unit, withdraw)
        if cancelled:
            await self._records.once_stopped(unit.tenant, cancelled)
        if purge:
            await self._retention.remove_unused()
        await self._write(unit, self._publisher.settle, RECORDED)

    async def update(self, unit: UnitKey, changes: UnitSettings) -> UnitRecord:
        """Our own readers follow the ledger, so for them the change holds from its first step."""

        def record_change(tx: Transaction, record: UnitRecord) -> None:
            units.update_settings(tx, unit, changes.over(record.settings))
            if changes.metadata:  # newer than the names that a running job brought
                units.change(tx, unit, owner_metadata=None)
            units.check_soon(tx, unit)

        async with self._arrivals[unit.key]:
            await self._locks.briefly(unit, record_change)
        await self._write(unit, self._publisher.settle, RECORDED)
        return await self._ledger.write(units.take, unit)

    async def put_faq(self, unit: UnitKey, faq: Faq, names: Metadata, fingerprint: str) -> None:
        """The ticket, drawn on arrival, keeps a slow write from undoing a later write or delete."""
        ticket = await self._locks.briefly(unit, _ticket)
        passage = faq.passage
        lecture = Lecture(passages=[passage], fingerprint=fingerprint, faq=faq)
        signature = hashlib.sha256(passage.text.encode()).hexdigest()
        stored = await self._ledger.read(units.live_vectors, unit, signature)
        content = Content(lecture, stored or await self._embedder.embed(passage.text))

        def is_latest(tx: Transaction) -> bool:
            if (units.take(tx, unit).revision or 0) > ticket:
                return False
            units.change(tx, unit, revision=ticket, settings=UnitSettings(names))
            return True

        async def write(permit: Permit) -> None:
            if await permit.fenced(is_latest):
                await self._publisher.publish(
                    permit, content, lambda tx: units.change(tx, unit, signature=signature)
                )

        await self._write(unit, write, "")

    async def _write(self, unit: UnitKey, write: Callable[[Permit], Awaitable[object]], note: str) -> None:
        try:
            await self._publisher.locked(partial(self._locks.hold, unit), write, self._retry_seconds)
        except Lost:
            raise IngestError(
                Reason.INDEX_UNAVAILABLE, f"The write stalled. Try again. {note}".strip()
            ) from None
        except IngestError as error:
            if error.reason not in STORE_FAULTS:
                raise
            raise IngestError(error.reason, f"{error} {note}".strip()) from error


def _ticket(tx: Transaction, record: UnitRecord) -> int:
    """Grows with every taking of the unit's lock."""
    return record.fence + 1
