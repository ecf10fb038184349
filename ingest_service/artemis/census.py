"""Reports what the index holds, so that Artemis can compare it with what it expects."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ingest_service.domain.lecture import PIPELINE_VERSION
from ingest_service.domain.unit import Scope
from ingest_service.index.inventory import FaqRow, Inventory, UnitInventory, UnitRow
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks


class Census:
    def __init__(self, ledger: Ledger, locks: UnitLocks, inventory: Inventory) -> None:
        self._ledger = ledger
        self._locks = locks
        self._inventory = inventory

    async def of_course(self, scope: Scope) -> dict[str, Any]:
        found = await self._count(scope)
        return {
            "courseId": scope.course_id,
            "currentPipelineVersion": PIPELINE_VERSION,
            "truncated": False,
            "units": [_unit_census(unit_id, inventory) for unit_id, inventory in sorted(found.items())],
        }

    async def of_faqs(self, tenant: str) -> dict[str, Any]:
        return _faq_census(await self._inventory.faqs(tenant))

    async def is_ingested(self, scope: Scope) -> bool:
        return any(inventory.unit_rows for inventory in (await self._count(scope)).values())

    async def _count(self, scope: Scope) -> dict[int, UnitInventory]:
        """Count each unit's rows. One that is written to meanwhile would look damaged, so count it again."""
        before = {record.unit.key: record for record in await self._ledger.read(units.in_scope, scope)}
        found = await self._inventory.units(scope)
        for record in await self._ledger.read(units.in_scope, scope):
            unit, earlier = record.unit, before.get(record.unit.key)
            was_written = not earlier or earlier.lock_holder or earlier.fence != record.fence
            if was_written and not unit.is_faq:
                async with self._locks.hold(unit):
                    found.pop(unit.unit_id, None)
                    found |= await self._inventory.units(replace(scope, unit_id=unit.unit_id))
        return found


def _unit_census(unit_id: int, inventory: UnitInventory) -> dict[str, Any]:
    unit_row = inventory.unit_rows[0] if inventory.unit_rows else UnitRow(None, None, None, None, None)
    pages = {chunk.page for chunk in inventory.chunks if chunk.page and chunk.page > 0}
    return {
        "lectureId": inventory.lecture_id,
        "lectureUnitId": unit_id,
        "contentFingerprint": unit_row.fingerprint or None,
        "unitRowCount": len(inventory.unit_rows),
        "expectedChunkCount": unit_row.expected_chunks,
        "chunkCount": len(inventory.chunks),
        "generationCount": len({chunk.generation for chunk in inventory.chunks}),
        **_range("chunkPage", pages),
        **_range("chunkVersion", (chunk.version for chunk in inventory.chunks)),
        "missingPageCount": max(pages, default=0) - len(pages),
        "nullDisplayCount": sum(chunk.display_number is None for chunk in inventory.chunks),
        "transcriptionCount": inventory.speech,
        "segmentCount": len(inventory.segment_pages),
        **_range("segmentPage", inventory.segment_pages),
        "pipelineVersion": unit_row.pipeline_version,
        "qualityScore": unit_row.quality,
        "courseLanguage": unit_row.language or None,
        "truncated": False,
    }


def _range(name: str, values: Iterable[int | None]) -> dict[str, int | None]:
    known = [value for value in values if value is not None]
    return {f"{name}Min": min(known, default=None), f"{name}Max": max(known, default=None)}


def _faq_census(rows: Iterable[FaqRow]) -> dict[str, Any]:
    by_faq = defaultdict(list)
    for row in rows:
        by_faq[row.course_id, row.faq_id].append(row)
    entries = []
    for (course_id, faq_id), own in sorted(by_faq.items()):
        fingerprints = [row.fingerprint or None for row in own if not row.is_legacy]
        entries.append(
            {
                "courseId": course_id,
                "faqId": faq_id,
                "ownedRowCount": len(fingerprints),
                "legacyRowCount": len(own) - len(fingerprints),
                "ownedFingerprint": fingerprints[0] if len(set(fingerprints)) == 1 else None,
            }
        )
    return {"faqs": entries}
