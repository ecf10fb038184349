"""Counts what the embedded index holds, in the terms of Iris's collections.

That index stores only what is searched, so the ledger stands in for unit rows, segments and the rest.
"""

from ingest_service.domain.lecture import CHUNK_KINDS, NO_NUMBER, Lecture, PassageKind
from ingest_service.domain.unit import Scope, UnitKey
from ingest_service.index.base import Index, row_id
from ingest_service.index.inventory import Chunk, FaqRow, Inventory, UnitInventory, UnitRow
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.units import UnitRecord
from ingest_service.tasks import blocking


class EmbeddedInventory(Inventory):
    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger = ledger
        self._index = index

    async def units(self, scope: Scope) -> dict[int, UnitInventory]:
        found: dict[int, UnitInventory] = {}
        for unit in await self._live(scope, is_faq=False):
            if live := await self._ledger.read(units.live_lecture, unit):
                record, lecture = live
                present = {row.id for row in await self._index.rows(unit)}
                inventory = found.setdefault(unit.unit_id, UnitInventory(unit.lecture_id))
                await blocking(_add, inventory, lecture, record, present)
        return found

    async def faqs(self, tenant: str) -> list[FaqRow]:
        rows = []
        for unit in await self._live(Scope(tenant), is_faq=True):
            if live := await self._ledger.read(units.live_lecture, unit):
                row = FaqRow(unit.course_id, unit.unit_id, live[1].fingerprint or None)
                rows += [row] * len(await self._index.rows(unit))
        return rows

    async def _live(self, scope: Scope, is_faq: bool) -> list[UnitKey]:
        records = await self._ledger.read(units.in_scope, scope)
        return [record.unit for record in records if record.publication and record.unit.is_faq == is_faq]


def _add(inventory: UnitInventory, lecture: Lecture, record: UnitRecord, present: set[str]) -> None:
    """Add the lecture to the inventory, leaving out the passages whose rows are not `present`."""
    publication, numbers = record.publication or "", lecture.citation_numbers
    # Which overlay steps are searched changes with what is hidden, so only the others must be there.
    needed = lecture.searched(())
    kept = [
        it for at, it in enumerate(lecture.passages) if at not in needed or row_id(publication, at) in present
    ]
    chunks = [passage for passage in kept if passage.kind in CHUNK_KINDS]
    speech = [passage for passage in kept if passage.kind is PassageKind.SPEECH]
    expected = sum(passage.kind in CHUNK_KINDS for passage in lecture.passages)
    inventory.unit_rows.append(
        UnitRow(lecture.fingerprint, expected, lecture.pipeline_version, lecture.quality, lecture.language)
    )
    inventory.chunks += (
        Chunk(it.page, numbers.get(it.page, NO_NUMBER), publication, lecture.version) for it in chunks
    )
    inventory.segment_pages += {it.page for it in chunks} or {it.display_number for it in speech}
    inventory.speech += len(speech)
