"""What the index really holds, for Artemis to compare with what it expects."""

from dataclasses import replace

from ingest_service.domain.holdings import Chunk, FaqRow, Gate, Holdings
from ingest_service.domain.lecture import CHUNK_KINDS, NO_NUMBER, Lecture, PassageKind
from ingest_service.domain.unit import Scope, UnitKey
from ingest_service.index.base import Index, row_id
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks
from ingest_service.tasks import blocking


class Census:
    def __init__(self, ledger: Ledger, locks: UnitLocks, index: Index) -> None:
        self._ledger = ledger
        self._locks = locks
        self._index = index

    async def units(self, scope: Scope) -> dict[int, Holdings]:
        """By unit id. A unit that was written to meanwhile would look damaged, so it is counted again."""
        before = {record.unit.key: record for record in await self._ledger.read(units.in_scope, scope)}
        found = await self._holdings(scope)
        for record in await self._ledger.read(units.in_scope, scope):
            unit, earlier = record.unit, before.get(record.unit.key)
            if not unit.is_faq and (not earlier or earlier.lock_holder or earlier.fence != record.fence):
                async with self._locks.hold(unit):
                    found.pop(unit.unit_id, None)
                    found |= await self._holdings(replace(scope, unit_id=unit.unit_id))
        return found

    async def faqs(self, tenant: str) -> list[FaqRow]:
        if (stored := await self._index.faq_rows(tenant)) is not None:
            return stored
        rows = []
        for unit in await self._live(Scope(tenant), is_faq=True):
            if live := await self._ledger.read(units.live_lecture, unit):
                row = FaqRow(unit.course_id, unit.unit_id, live[1].fingerprint or None)
                rows += [row] * len(await self._index.rows(unit))
        return rows

    async def _holdings(self, scope: Scope) -> dict[int, Holdings]:
        if (stored := await self._index.holdings(scope)) is not None:
            return stored
        found: dict[int, Holdings] = {}
        for unit in await self._live(scope, is_faq=False):
            if live := await self._ledger.read(units.live_lecture, unit):
                record, lecture = live
                present = {row.id for row in await self._index.rows(unit)}
                holdings = found.setdefault(unit.unit_id, Holdings(unit.lecture_id))
                await blocking(_add, holdings, lecture, record, present)
        return found

    async def _live(self, scope: Scope, is_faq: bool) -> list[UnitKey]:
        records = await self._ledger.read(units.in_scope, scope)
        return [record.unit for record in records if record.publication and record.unit.is_faq == is_faq]


def _add(holdings: Holdings, lecture: Lecture, record: units.UnitRecord, present: set[str]) -> None:
    """For an index that stores only what is searched. The ledger stands for the rest."""
    publication, numbers = record.publication or "", lecture.citation_numbers
    # Which overlay steps are searched changes with what is hidden, so only the others must be there.
    needed = lecture.searched(())
    kept = [
        it for at, it in enumerate(lecture.passages) if at not in needed or row_id(publication, at) in present
    ]
    chunks = [passage for passage in kept if passage.kind in CHUNK_KINDS]
    speech = [passage for passage in kept if passage.kind is PassageKind.SPEECH]
    expected = sum(passage.kind in CHUNK_KINDS for passage in lecture.passages)
    holdings.gates.append(
        Gate(lecture.fingerprint, expected, lecture.pipeline_version, lecture.quality, lecture.language)
    )
    holdings.chunks += (
        Chunk(it.page, numbers.get(it.page, NO_NUMBER), publication, lecture.version) for it in chunks
    )
    holdings.segment_pages += {it.page for it in chunks} or {it.display_number for it in speech}
    holdings.speech += len(speech)
