"""Counts the rows in Iris's collections. Any property of an old row may be null."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from weaviate.classes.query import Filter

from ingest_service.domain.unit import Scope, is_tenant
from ingest_service.index.inventory import Chunk, FaqRow, Inventory, UnitInventory, UnitRow
from ingest_service.index.weaviate.collection import equal_to, together
from ingest_service.index.weaviate.schema import CHUNKS, FAQS, SEGMENTS, SPEECH, UNITS
from ingest_service.index.weaviate.store import WeaviateIndex
from ingest_service.tasks import blocking

Rows = Mapping[str, Mapping[str, Any]]

_IDENTITY = ["base_url", "lecture_id", "lecture_unit_id"]
_CHUNK = ["page_number", "display_page_number", "ingestion_run_id", "attachment_version"]
_UNIT_ROW = ["ingestion_pipeline_version", "quality_score", "course_language"]
PROPERTIES = {
    UNITS: [*_IDENTITY, *_UNIT_ROW, "content_fingerprint", "expected_chunk_counts", "ingest_withheld_speech"],
    CHUNKS: [*_IDENTITY, *_CHUNK],
    SPEECH: _IDENTITY,
    SEGMENTS: [*_IDENTITY, "page_number"],
}
FAQ_PROPERTIES = ["base_url", "course_id", "faq_id", "content_fingerprint"]


class WeaviateInventory(Inventory):
    def __init__(self, index: WeaviateIndex) -> None:
        self._collections = index.collections

    async def units(self, scope: Scope) -> dict[int, UnitInventory]:
        ids = {"course_id": scope.course_id, "lecture_id": scope.lecture_id, "lecture_unit_id": scope.unit_id}
        matching = equal_to({name: id for name, id in ids.items() if id})
        listings = await together(
            self._collections[name].all(matching, properties) for name, properties in PROPERTIES.items()
        )
        return await blocking(_count, scope.tenant, dict(zip(PROPERTIES, listings, strict=True)))

    async def faqs(self, tenant: str) -> list[FaqRow]:
        everything = Filter.by_property("course_id").not_equal(0)
        return _faq_rows(tenant, await self._collections[FAQS].all(everything, FAQ_PROPERTIES))


def _count(tenant: str, listings: Mapping[str, Rows]) -> dict[int, UnitInventory]:
    units: dict[int, UnitInventory] = defaultdict(UnitInventory)
    for name, rows in listings.items():
        for row in rows.values():
            if not is_tenant(row.get("base_url"), tenant) or row.get("lecture_unit_id") is None:
                continue
            unit = units[row["lecture_unit_id"]]
            unit.lecture_id = unit.lecture_id or row.get("lecture_id")
            if name == UNITS:
                expected = _total(row.get("expected_chunk_counts"))
                unit.unit_rows.append(
                    UnitRow(row.get("content_fingerprint"), expected, *map(row.get, _UNIT_ROW))
                )
                unit.speech += row.get("ingest_withheld_speech") or 0
            elif name == CHUNKS:
                unit.chunks.append(Chunk(*map(row.get, _CHUNK)))
            elif name == SEGMENTS:
                unit.segment_pages.append(row.get("page_number"))
            else:
                unit.speech += 1
    return dict(units)


def _faq_rows(tenant: str, rows: Rows) -> list[FaqRow]:
    return [
        FaqRow(row["course_id"], row["faq_id"], row.get("content_fingerprint"), not row.get("base_url"))
        for row in rows.values()
        if row.get("course_id") and row.get("faq_id")
        if not row.get("base_url") or is_tenant(row["base_url"], tenant)
    ]


def _total(counts: str | None) -> int | None:
    """Sum a unit's expected chunks. One broken value must not fail its course's census."""
    try:
        return int(sum(json.loads(counts or "").values()))
    except (ValueError, TypeError, AttributeError):
        return None
