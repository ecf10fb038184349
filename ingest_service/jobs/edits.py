"""Changes to a unit that are not jobs: deletes, names, visibility and FAQs.

A delete or an FAQ write has two halves. `accept_*` gives it its place in the ledger's order, and is
quick. `apply` brings it to the index, and may have to wait for the index or a sidecar.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial

from ingest_service.domain.edits import FaqWrite, PendingEdit
from ingest_service.domain.errors import IngestError, Lost, Reason
from ingest_service.domain.events import UnitDeleted
from ingest_service.domain.job import State
from ingest_service.domain.lecture import Content, Lecture
from ingest_service.domain.report import Report
from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings, VisibilityChange
from ingest_service.embedder import Embedder
from ingest_service.index.shared import SharedIndex
from ingest_service.jobs.records import JobRecords
from ingest_service.jobs.retention import Retention
from ingest_service.jobs.visibility import HiddenSlides, Outcome
from ingest_service.ledger import jobs, tickets, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.locks import Permit, UnitLocks
from ingest_service.ledger.reserve import Reserve
from ingest_service.ledger.units import UnitRecord
from ingest_service.publish.publisher import Publisher, is_index_fault
from ingest_service.tasks import KeyedLocks

RETRY_SECONDS = 8
APPLY_SECONDS = 900  # long enough for a sidecar to start
RECORDED = "The change is recorded, and reaches the index once that answers again."


class Edits:
    def __init__(
        self,
        ledger: Ledger,
        locks: UnitLocks,
        arrivals: KeyedLocks,
        shared: SharedIndex,
        publisher: Publisher,
        embedder: Embedder,
        records: JobRecords,
        retention: Retention,
        hidden: HiddenSlides,
        reserve: Reserve,
        retry_seconds: float,
    ) -> None:
        self._ledger = ledger
        self._locks = locks
        self._arrivals = arrivals
        self._shared = shared
        self._publisher = publisher
        self._embedder = embedder
        self._records = records
        self._retention = retention
        self._hidden = hidden
        self._reserve = reserve
        self._retry_seconds = min(retry_seconds, RETRY_SECONDS)

    async def delete(self, unit: UnitKey, purge: bool = False) -> None:
        await self.apply(await self.accept_deletion([unit], purge), purge=purge)

    async def put_faq(self, write: FaqWrite) -> None:
        await self.apply(await self.accept_faq(write))

    async def accept_deletion(self, named: Iterable[UnitKey], purge: bool = False) -> PendingEdit:
        """Cancel the units' jobs, and remove their content from the ledger and so from our readers."""
        self._reserve.use_if_needed()
        deleted = [unit for key in named for unit in await self._matching(key)]
        for unit in deleted:
            async with self._arrivals[unit.key]:
                cancelled = await self._hidden.deleting(unit, partial(_withdraw, unit, purge))
            if cancelled:
                await self._records.wait_until_stopped(unit.tenant, cancelled)
        return PendingEdit(deleted)

    async def accept_faq(self, write: FaqWrite) -> PendingEdit:
        return PendingEdit(faq=replace(write, ticket=await self._locks.transact(write.unit, _ticket)))

    async def apply(self, edit: PendingEdit, report: Report | None = None, purge: bool = False) -> None:
        """Bring an accepted edit to the index. An endpoint's tokens are counted in `report`."""
        try:
            async with asyncio.timeout(APPLY_SECONDS):
                if purge:
                    await self._retention.remove_unused()
                    await self._ledger.erase_log()
                for unit in edit.deleted:
                    await self._write(unit, self._publisher.reconcile, RECORDED)
                if edit.faq:
                    await self._write_faq(edit.faq, report)
        except TimeoutError:
            message = f"This took more than {APPLY_SECONDS} s. Try again."
            raise IngestError(Reason.DEADLINE_EXCEEDED, message) from None

    async def rename(self, unit: UnitKey, names: Metadata) -> UnitRecord:
        """Replace a unit's names, also those that its running job brought."""

        def record_names(tx: Transaction, record: UnitRecord) -> None:
            units.change(tx, unit, settings=replace(record.settings, metadata=names), owner_metadata=None)
            units.check_soon(tx, unit)

        async with self._arrivals[unit.key]:
            await self._locks.transact(unit, record_names)
        return await self._reconciled(unit)

    async def change_visibility(self, unit: UnitKey, change: VisibilityChange) -> tuple[UnitRecord, Outcome]:
        self._reserve.use_if_needed()
        async with self._arrivals[unit.key]:
            outcome = await self._hidden.update(unit, change)
        return await self._reconciled(unit), outcome

    async def _reconciled(self, unit: UnitKey) -> UnitRecord:
        """Bring the index up to a change in the ledger, which our own readers follow already."""
        await self._write(unit, self._publisher.reconcile, RECORDED)
        return await self._ledger.write(units.for_update, unit)

    async def _matching(self, unit: UnitKey) -> list[UnitKey]:
        """Return the units that a key names. A lecture id of 0 stands for any lecture."""
        if unit.lecture_id or unit.is_faq:
            return [unit]
        scope = Scope(unit.tenant, unit.course_id, unit_id=unit.unit_id)
        known = {record.unit.lecture_id for record in await self._ledger.read(units.in_scope, scope)}
        return [replace(unit, lecture_id=id) for id in known | await self._shared.lectures_with(scope)]

    async def _write_faq(self, wanted: FaqWrite, report: Report | None) -> None:
        unit, ticket, passage = wanted.unit, wanted.ticket, wanted.faq.passage
        signature = hashlib.sha256(passage.text.encode()).hexdigest()
        vector = await self._ledger.read(units.live_vectors, unit, signature)
        if not vector:
            vector = await self._embedder.embed(
                passage.text, report=report, is_local_only=wanted.is_local_only
            )
        content = Content(Lecture(passages=[passage], fingerprint=wanted.fingerprint, faq=wanted.faq), vector)

        def claim_if_latest(tx: Transaction) -> bool:
            if (units.for_update(tx, unit).revision or 0) > ticket:
                return False
            units.change(tx, unit, revision=ticket, settings=UnitSettings(wanted.names))
            return True

        def commit(tx: Transaction) -> None:
            units.change(tx, unit, signature=signature, is_local_only=wanted.is_local_only)

        async def write(permit: Permit) -> None:
            await self._publisher.require_room(permit, content)
            if await permit.fenced(claim_if_latest):
                await self._publisher.publish(permit, content, commit)

        await self._write(unit, write, "")

    async def _write(self, unit: UnitKey, write: Callable[[Permit], Awaitable[object]], note: str) -> None:
        """Run `write` under the unit's lock, and add `note` to the message of a fault in the index."""
        try:
            await self._publisher.locked(partial(self._locks.hold, unit), write, self._retry_seconds)
        except Lost:
            raise IngestError(
                Reason.INDEX_UNAVAILABLE, f"The write stalled. Try again. {note}".strip()
            ) from None
        except IngestError as error:
            if is_index_fault(error):
                raise type(error)(error.reason, f"{error} {note}".strip()) from error
            raise


def _withdraw(unit: UnitKey, purge: bool, tx: Transaction, record: UnitRecord) -> str | None:
    """Delete the unit in the ledger. Return the id of the job that this cancels."""
    if record.owner:
        jobs.end(tx, record.owner, State.CANCELLED, why="because its unit was deleted")
    if unit.is_faq:
        units.change(tx, unit, revision=_ticket(tx, record))
    units.withdraw(tx, unit)
    units.change(tx, unit, ticket=tickets.take(tx))  # an upload that has begun is older than this
    tx.emit(UnitDeleted(unit))
    if purge:
        jobs.release_ended(tx, unit)
    return record.owner


def _ticket(tx: Transaction, record: UnitRecord) -> int:
    """Return the unit's new fencing number, which grows each time that its lock is taken."""
    return record.fence + 1
