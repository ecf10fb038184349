"""Rows of Iris's collections as holdings. Any property of an old row may be null."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ingest_service.domain.holdings import Chunk, FaqRow, Gate, Holdings
from ingest_service.domain.unit import is_tenant
from ingest_service.index.weaviate.schema import CHUNKS, SEGMENTS, SPEECH, UNITS

Rows = Mapping[str, Mapping[str, Any]]

_IDENTITY = ["base_url", "lecture_id", "lecture_unit_id"]
_CHUNK = ["page_number", "display_page_number", "ingestion_run_id", "attachment_version"]
_GATE = ["ingestion_pipeline_version", "quality_score", "course_language"]
PROPERTIES = {
    UNITS: [*_IDENTITY, *_GATE, "content_fingerprint", "expected_chunk_counts", "ingest_withheld_speech"],
    CHUNKS: [*_IDENTITY, *_CHUNK],
    SPEECH: _IDENTITY,
    SEGMENTS: [*_IDENTITY, "page_number"],
}
FAQ_PROPERTIES = ["base_url", "course_id", "faq_id", "content_fingerprint"]


def holdings_in(tenant: str, listings: Mapping[str, Rows]) -> dict[int, Holdings]:
    units: dict[int, Holdings] = defaultdict(Holdings)
    for name, rows in listings.items():
        for row in rows.values():
            if not is_tenant(row.get("base_url"), tenant) or row.get("lecture_unit_id") is None:
                continue
            unit = units[row["lecture_unit_id"]]
            unit.lecture_id = unit.lecture_id or row.get("lecture_id")
            if name == UNITS:
                expected = _total(row.get("expected_chunk_counts"))
                unit.gates.append(Gate(row.get("content_fingerprint"), expected, *map(row.get, _GATE)))
                unit.speech += row.get("ingest_withheld_speech") or 0
            elif name == CHUNKS:
                unit.chunks.append(Chunk(*map(row.get, _CHUNK)))
            elif name == SEGMENTS:
                unit.segment_pages.append(row.get("page_number"))
            else:
                unit.speech += 1
    return dict(units)


def faq_rows_in(tenant: str, rows: Rows) -> list[FaqRow]:
    return [
        FaqRow(row["course_id"], row["faq_id"], row.get("content_fingerprint"), not row.get("base_url"))
        for row in rows.values()
        if row.get("course_id") and row.get("faq_id")
        if not row.get("base_url") or is_tenant(row["base_url"], tenant)
    ]


def _total(counts: str | None) -> int | None:
    """One unit's broken manifest must not fail its course's census."""
    try:
        return int(sum(json.loads(counts or "").values()))
    except (ValueError, TypeError, AttributeError):
        return None
