"""Converts our values to Iris's objects, and back. Here physical pages become printed numbers."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ingest_service.domain.lecture import CHUNK_KINDS, NO_NUMBER, Passage, PassageKind
from ingest_service.domain.unit import Metadata, UnitKey, UnitSettings, Visibility, without_credentials
from ingest_service.index.base import Publication, row_id
from ingest_service.index.weaviate.schema import CHUNKS, FAQS, SEGMENTS, SPEECH, UNITS

# Iris's census wants a chunk for every page. Our search wants no blank page and no repeated step.
UNSEARCHED = "BLANK"
NEVER = datetime(9999, 12, 31, tzinfo=UTC)
METADATA_PROPERTIES = {
    "course_name": "course_name",
    "course_description": "course_description",
    "lecture_name": "lecture_name",
    "unit_name": "lecture_unit_name",
    "unit_link": "lecture_unit_link",
    "video_link": "video_link",
}


@dataclass(frozen=True)
class Object:
    collection: str
    id: str
    properties: dict[str, Any]
    vector: bytes


def date(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def identity(unit: UnitKey) -> dict[str, int]:
    if unit.is_faq:
        return {"course_id": unit.course_id, "faq_id": unit.unit_id}
    return {
        "course_id": unit.course_id,
        "lecture_id": unit.lecture_id,
        "lecture_unit_id": unit.unit_id,
    }


def content_objects(publication: Publication) -> Iterator[Object]:
    """Yield all of a publication's objects except its unit row."""
    lecture = publication.content.lecture
    printed = lecture.citation_numbers
    summaries: dict[tuple[int, int], tuple[int, dict[str, Any]]] = {}
    for position, passage in enumerate(lecture.passages):
        is_chunk = passage.kind in CHUNK_KINDS
        # A row of speech has no date that would hide it, and a hidden summary has a stand-in.
        if passage.kind is PassageKind.OVERVIEW or (position in publication.concealed and not is_chunk):
            continue
        number = printed.get(passage.page, passage.display_number)
        page = passage.page or (NO_NUMBER if lecture.pages else number)
        place = {
            "page_number": page,
            "display_page_number": number,
            "hidden_until": date(publication.concealed.get(position, 0)),
        }
        common = _common(publication) | {
            "ingest_kind": passage.kind.value if position in publication.searched else UNSEARCHED,
            "ingest_page": passage.page,
        }
        if passage.kind is not PassageKind.SUMMARY:
            collection, properties = _passage_properties(publication, passage, place)
            vector = publication.vector(position)
            yield Object(collection, row_id(publication.id, position), common | properties, vector)
        # Where a page has no summary, its first passage stands for it.
        stands_in = is_chunk or (passage.kind is PassageKind.SPEECH and not lecture.pages)
        if passage.kind is PassageKind.SUMMARY or (stands_in and (page, number) not in summaries):
            summaries[page, number] = (position, common | place)
    for position, properties in summaries.values():
        summary = {
            "segment_summary": lecture.passages[position].text,
            "content_fingerprint": lecture.fingerprint,
        }
        id = row_id(publication.id, f"segment {position}")
        yield Object(SEGMENTS, id, properties | summary, publication.vector(position))


def _passage_properties(
    publication: Publication, passage: Passage, place: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    lecture, names = publication.content.lecture, publication.settings.names
    if lecture.faq:
        return FAQS, {
            "question_title": lecture.faq.question,
            "question_answer": lecture.faq.answer,
            "course_name": names.course_name,
            "course_description": names.course_description,
            "content_fingerprint": lecture.fingerprint,
        }
    if passage.kind is PassageKind.SPEECH:
        return SPEECH, {
            "segment_text": passage.text,
            "segment_summary": passage.text,
            "segment_start_time": float(passage.start),
            "segment_end_time": float(passage.end),
            "page_number": place["display_page_number"],
            "language": lecture.speech_language,
            "ingestion_run_id": publication.id,
            "content_fingerprint": lecture.fingerprint,
        }
    return CHUNKS, {
        **place,
        "page_text_content": passage.text,
        "attachment_version": lecture.version,
        "course_language": lecture.language,
        "ingestion_run_id": publication.id,
    }


def unit_object(publication: Publication) -> Object:
    """Make the unit row. Without a model's summary, its vector is the mean of what is not hidden."""
    content, lecture = publication.content, publication.content.lecture
    shown = [position for position in range(len(lecture.passages)) if position not in publication.concealed]
    shown = [
        position for position in shown if lecture.passages[position].kind is PassageKind.OVERVIEW
    ] or shown
    vectors = np.frombuffer(content.vectors, np.float32).reshape(len(lecture.passages), -1)
    mean = vectors[shown].mean(axis=0) if shown else np.ones_like(vectors[0])
    chunks = Counter(passage.page for passage in lecture.passages if passage.kind in CHUNK_KINDS)
    properties = {
        "lecture_unit_summary": lecture.overview(publication.concealed),
        "content_fingerprint": lecture.fingerprint,
        "ingestion_run_id": publication.id,
        "course_language": lecture.language,
        "ingestion_pipeline_version": lecture.pipeline_version,
        "quality_score": lecture.quality,
        "ingest_withheld_speech": sum(
            lecture.passages[at].kind is PassageKind.SPEECH for at in publication.concealed
        ),
        "expected_chunk_counts": json.dumps(chunks),
    }
    properties |= _common(publication) | settings_properties(publication.settings)
    return Object(UNITS, row_id(publication.id, "unit"), properties, mean.tobytes())


def settings_properties(settings: UnitSettings) -> dict[str, Any]:
    slides = {page: date(time) for page, time in sorted(settings.times.pages.items())}
    return {
        **{theirs: getattr(settings.names, ours) for ours, theirs in METADATA_PROPERTIES.items()},
        "release_date": date(settings.times.release_at),
        "slide_visibility": json.dumps(slides, default=datetime.isoformat),
    }


def settings_in(properties: Mapping[str, Any]) -> UnitSettings:
    names = {ours: properties.get(theirs) or "" for ours, theirs in METADATA_PROPERTIES.items()}
    release = properties.get("release_date")
    slides = {
        int(page): datetime.fromisoformat(time).timestamp() if time else 0
        for page, time in json.loads(properties.get("slide_visibility") or "{}").items()
    }
    names["video_link"] = without_credentials(names["video_link"])
    return UnitSettings(Metadata(**names), Visibility(release.timestamp() if release else 0, slides))


def _common(publication: Publication) -> dict[str, Any]:
    unit = publication.unit
    urls = {"base_url": unit.base_url} | ({} if unit.is_faq else {"base_url_exact": unit.base_url})
    return {**identity(unit), **urls, "ingest_publication": publication.id}
