"""Changes the index so that it is never empty or mixed, with no transactions in the index.

Rows are written under a new publication id, checked, and made live by one ledger commit. Only
rows that were listed before a fenced ledger write are ever deleted: the fence proves that no newer
holder of the lock had written anything yet, so a stalled writer cannot erase the winner.
"""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import TypeVar

from ingest_service.domain.errors import IndexDamaged, IngestError, Reason
from ingest_service.domain.lecture import Content
from ingest_service.index.base import Index, Publication, Row
from ingest_service.index.shared import SharedIndex
from ingest_service.ledger import artifacts, units
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.locks import Permit
from ingest_service.ledger.units import UnitRecord
from ingest_service.publish.foreign import import_foreign_unit
from ingest_service.retries import FOR_STORE, retry
from ingest_service.settings import Settings
from ingest_service.tasks import blocking, uninterrupted

T = TypeVar("T")

INDEX_FAULTS = (Reason.INDEX_UNAVAILABLE, Reason.INDEX_DAMAGED, Reason.VECTOR_STORE_WRITE_FAILED)


async def retry_index(call: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeat a call for up to `seconds` while the index fails."""
    return await retry(call, is_index_fault, FOR_STORE, seconds=seconds)


def is_index_fault(error: BaseException) -> bool:
    return isinstance(error, IngestError) and error.reason in INDEX_FAULTS


class Publisher:
    def __init__(self, index: Index, shared: SharedIndex, settings: Settings) -> None:
        self._index = index
        self._shared = shared
        self._publish_seconds = settings.publish_seconds
        self._max_tenant_bytes = settings.max_tenant_bytes

    async def locked(
        self,
        lock: Callable[[], AbstractAsyncContextManager[Permit]],
        write: Callable[[Permit], Awaitable[T]],
        retry_seconds: float,
    ) -> T:
        """Run `write` under `lock`. Cancellation lands only between tries, when the lock is free."""

        async def with_deadline(permit: Permit) -> T:
            try:
                async with asyncio.timeout(self._publish_seconds):
                    return await write(permit)
            except TimeoutError:
                raise _write_failed(f"took more than {self._publish_seconds:g} s") from None
            except IndexDamaged:  # the next try starts on an empty one, and the reaper does the rest
                await self._index.discard(permit.unit)
                await permit.fenced(units.mark_course_lost, permit.unit)
                raise

        async def one_try() -> T:
            async with lock() as permit:
                return await uninterrupted(with_deadline(permit))

        return await retry_index(one_try, retry_seconds)

    async def require_room(self, permit: Permit, content: Content) -> None:
        """Raise if new content would take its tenant past the limit. Hiding and repairing never ask."""

        def check(tx: Transaction) -> None:
            if (more := content.size - units.for_update(tx, permit.unit).size) > 0:
                artifacts.require_room(tx, permit.unit.tenant, more, self._max_tenant_bytes)

        await permit.fenced(check)

    async def publish(
        self,
        permit: Permit,
        content: Content,
        commit: Callable[[Transaction], None] = lambda tx: None,
    ) -> None:
        """Replace the unit's content, and leave its visibility as it is."""
        record, old_rows = await self.list_rows(permit)
        await self.replace(permit, replace(record, unit=permit.unit), old_rows, content, commit)

    async def reconcile(self, permit: Permit) -> bool:
        """Make the index say what the ledger says. Return whether the content was written again."""
        record, rows = await self.list_rows(permit)
        if record.publication is None:
            await self._reconcile_without_content(permit, record, rows)
            return False
        content, written_with = await permit.fenced(units.content_of, record.publication)
        live = Publication(record.publication, record.unit, content, record.settings, written_with)
        wanted = _still_hidden(record.concealed)
        if any(until > written_with.get(position, 0) for position, until in wanted.items()):
            # Should the rest fail, other readers see nothing rather than a slide that is to be hidden.
            await self._shared.hide_unit(permit, [row for row in rows if row.is_unit_row])
        if wanted != written_with or not await self._is_whole(live, rows):
            await self.replace(permit, record, rows, content, lambda tx: None)
            return True
        await self._finish(permit, live, [row for row in rows if row.publication != live.id])
        return False

    async def list_rows(self, permit: Permit) -> tuple[UnitRecord, list[Row]]:
        """List the unit's rows, then read its record, fenced. Import a foreign unit's settings."""
        rows = await self._index.rows(permit.unit)
        record = await permit.fenced(units.for_update, permit.unit)
        if not rows and await permit.fenced(units.is_course_indexed, permit.unit):
            await self._index.check(permit.unit)  # or our write would make a lost course look sound
        foreign = next((row for row in rows if row.is_unit_row and row.publication is None), None)
        if foreign and not (record.imported and record.managed):
            record = await import_foreign_unit(self._shared, permit, record, foreign)
        return record, rows

    async def replace(
        self,
        permit: Permit,
        record: UnitRecord,
        old_rows: Sequence[Row],
        content: Content,
        commit: Callable[[Transaction], None],
    ) -> None:
        """Write content in place of the listed rows. `commit` joins the transaction that makes it live."""
        unit, id = record.unit, uuid.uuid4().hex
        concealed = _still_hidden(content.lecture.concealed(record.settings.times))
        await permit.fenced(units.journal, unit, id)
        new = Publication(id, unit, content, record.settings, concealed)
        await self._index.write(permit, new)
        if not await self._is_whole(new, await self._index.rows(unit)):
            raise _write_failed("lost some of the rows that it had accepted")

        def go_live(tx: Transaction) -> UnitRecord:
            commit(tx)
            units.go_live(tx, unit, id, content, concealed)
            return units.for_update(tx, unit)

        committed = await permit.fenced(go_live)  # the commit may have brought new names
        await self._finish(permit, replace(new, settings=committed.settings), old_rows)

    async def _finish(self, permit: Permit, live: Publication, leftovers: Sequence[Row]) -> None:
        """Switch to a committed publication's unit row, and delete the leftover rows."""
        # Old rows may show what is now hidden, so they go before the new unit row comes. The old unit
        # row goes last, so that other readers never find none.
        await self._index.delete(permit, [row for row in leftovers if not row.is_unit_row])
        await self._shared.write_unit_row(permit, live)
        await self._index.delete(permit, [row for row in leftovers if row.is_unit_row])

    async def _reconcile_without_content(
        self, permit: Permit, record: UnitRecord, rows: Sequence[Row]
    ) -> None:
        if record.managed:
            await self._index.delete(permit, [row for row in rows if row.is_unit_row])
            await self._index.delete(permit, [row for row in rows if not row.is_unit_row])
            return
        # The unit is foreign, and stays until a job has succeeded.
        abandoned = await permit.fenced(units.journalled, permit.unit)
        await self._index.delete(permit, [row for row in rows if row.publication in abandoned])
        if record.imported:
            await self._shared.update_foreign_unit(permit, record.settings)

    async def _is_whole(self, publication: Publication, rows: Sequence[Row]) -> bool:
        return await blocking(self._index.expected_ids, publication) <= {row.id for row in rows}


def _still_hidden(concealed: Mapping[int, float]) -> dict[int, float]:
    return {position: until for position, until in concealed.items() if until > time.time()}


def _write_failed(what: str) -> IngestError:
    return IngestError(Reason.VECTOR_STORE_WRITE_FAILED, f"The index {what}. Check it, then try again.")
