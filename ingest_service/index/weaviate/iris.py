"""What Iris needs of the Weaviate that it shares with us: unit rows, and care for the units that it wrote."""

from collections.abc import Mapping, Sequence
from typing import Any

from ingest_service.domain.lecture import NO_NUMBER, Lecture, Page, Passage, PassageKind
from ingest_service.domain.unit import MAX_PAGE, Scope, UnitKey, UnitSettings, is_tenant
from ingest_service.index.base import Publication, Row
from ingest_service.index.shared import SharedIndex
from ingest_service.index.weaviate import objects, schema
from ingest_service.index.weaviate.collection import equal_to, together
from ingest_service.index.weaviate.schema import CHUNKS, LECTURE_COLLECTIONS, SEGMENTS, UNITS
from ingest_service.index.weaviate.store import WeaviateIndex
from ingest_service.ledger.locks import Permit

EMBEDDED_TEXT = {
    schema.CHUNKS: ["page_text_content"],
    schema.SPEECH: ["segment_text"],
    schema.FAQS: ["question_title", "question_answer"],
}


class SharedWithIris(SharedIndex):
    def __init__(self, index: WeaviateIndex) -> None:
        self._index = index
        self._collections = index.collections

    async def write_unit_row(self, permit: Permit, publication: Publication) -> None:
        if not publication.unit.is_faq:
            wanted = objects.unit_object(publication)
            if _differs(await self._collections[UNITS].get(wanted.id) or {}, wanted.properties):
                await self._collections[UNITS].insert(permit, [wanted])

    async def hide_unit(self, permit: Permit, unit_rows: Sequence[Row]) -> None:
        for row in unit_rows:
            await self._collections[UNITS].patch(permit, row.id, {"release_date": objects.NEVER})

    async def foreign_settings(self, unit_row: Row) -> UnitSettings:
        return objects.settings_in(await self._collections[UNITS].get(unit_row.id) or {})

    async def foreign_pages(self, unit: UnitKey) -> Lecture:
        wanted = ("page_number", "display_page_number", "page_text_content", "ingest_publication")
        found = (await self._index.rows_in(CHUNKS, unit, *wanted)).values()
        rows = [it for it in found if 0 < (it.get("page_number") or 0) <= MAX_PAGE and not it.get(wanted[-1])]
        printed = {row["page_number"]: row.get("display_page_number") or NO_NUMBER for row in rows}
        return Lecture(
            [
                Page(number, printed.get(number, NO_NUMBER))
                for number in range(1, max(printed, default=0) + 1)
            ],
            passages=[
                Passage(PassageKind.SLIDE, row.get("page_text_content") or "", row["page_number"])
                for row in rows
            ],
        )

    async def update_foreign_unit(self, permit: Permit, settings: UnitSettings) -> None:
        unit, wanted = permit.unit, objects.settings_properties(settings)
        unit_rows = await self._index.rows_in(UNITS, unit, *wanted)
        outdated, hidden = [], settings.times.pages
        for name in (CHUNKS, SEGMENTS):
            for id, row in (await self._index.rows_in(name, unit, "page_number", "hidden_until")).items():
                until = objects.date(hidden.get(row["page_number"], 0))
                if row.get("hidden_until") != until:
                    outdated.append((name, id, until))
        if outdated:  # so that a failure halfway shows nothing
            await self.hide_unit(permit, [Row(id, UNITS, None) for id in unit_rows])
        for name, id, until in outdated:
            await self._collections[name].patch(permit, id, {"hidden_until": until})
        for id, row in unit_rows.items():
            if outdated or _differs(row, wanted):
                await self._collections[UNITS].patch(permit, id, wanted)

    async def lectures_with(self, scope: Scope) -> set[int]:
        matching = equal_to({"course_id": scope.course_id, "lecture_unit_id": scope.unit_id})
        return {
            row["lecture_id"]
            for name in LECTURE_COLLECTIONS
            for row in (await self._collections[name].all(matching, ["base_url", "lecture_id"])).values()
            if is_tenant(row.get("base_url"), scope.tenant) and row.get("lecture_id") is not None
        }

    async def sample_vectors(self, limit: int) -> list[tuple[str, bytes]]:
        samples = await together(
            self._collections[name].sample(texts, limit) for name, texts in EMBEDDED_TEXT.items()
        )
        return [pair for sample in samples for pair in sample]


def _differs(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return any((stored.get(name) or None) != (value or None) for name, value in wanted.items())
