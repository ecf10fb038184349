"""Checks request messages, and converts them to domain values."""

import re
from collections.abc import Collection
from dataclasses import fields, replace

from google.protobuf import json_format
from google.protobuf.timestamp_pb2 import Timestamp

from ingest_service.domain import paging
from ingest_service.domain.edits import FaqWrite
from ingest_service.domain.errors import invalid
from ingest_service.domain.job import Order, Source, Urgency
from ingest_service.domain.lecture import Faq, PassageKind
from ingest_service.domain.unit import (
    LAST_SECOND,
    MAX_PAGE,
    MAX_TEXT,
    Metadata,
    Scope,
    UnitKey,
    VisibilityChange,
    tenant_of,
)
from ingest_service.index.base import Filter
from ingest_service.jobs.admission import Inline
from ingest_service.search.candidates import Where
from lecture_ingest.v1 import ingest_pb2 as pb

MAX_SOURCES = 3
MAX_PASSWORD = 256
MAX_NAME = 120
MAX_REQUEST_ID = 128
MAX_QUERY = 2000
MAX_LISTED = 2000
KINDS = {number: PassageKind(name) for name, number in pb.SearchResponse.Hit.Kind.items() if number}


def unit_key(key: pb.UnitKey, any_lecture: bool = False) -> UnitKey:
    _positive(course_id=key.course_id, unit_id=key.unit_id)
    if key.lecture_id or not any_lecture:
        _positive(lecture_id=key.lecture_id)
    return UnitKey(key.base_url, key.course_id, key.lecture_id, key.unit_id)


def faq_key(request: pb.IngestFaqRequest | pb.DeleteFaqRequest) -> UnitKey:
    _positive(course_id=request.course_id, faq_id=request.faq_id)
    return UnitKey(request.base_url, request.course_id, 0, request.faq_id, is_faq=True)


def scope(request: pb.ListJobsRequest | pb.ListUnitsRequest) -> Scope:
    return Scope(tenant_of(request.base_url), request.course_id, request.lecture_id, request.unit_id)


def order(request: pb.IngestLectureRequest, urgency: Urgency) -> Order:
    if not request.request_id.isprintable():
        raise invalid("request_id must be printable text.")
    return Order(
        unit=unit_key(request.unit),
        urgency=urgency,
        request_id=text("request_id", request.request_id, MAX_REQUEST_ID),
        revision=request.revision if request.HasField("revision") else None,
        ticket=count("ticket", request.ticket, default=0, most=paging.LARGEST),
        needs_unused_unit=request.only_if_unused,
        force=request.force,
        fingerprint=text("fingerprint", request.fingerprint),
        metadata=metadata(request.metadata),
    )


def sources(request: pb.IngestLectureRequest) -> list[Source | Inline]:
    if not 0 < len(request.sources) <= MAX_SOURCES:
        raise invalid("Give a unit one to three sources: a deck or document, a recording, a transcript.")
    return [_source(source, position) for position, source in enumerate(request.sources, 1)]


def _source(source: pb.Source, position: int) -> Source | Inline:
    name = "".join(filter(str.isprintable, source.name[:MAX_NAME])) or f"Source {position}"
    named = Source(
        name, password=text("password", source.password, MAX_PASSWORD), with_notes=source.include_notes
    )
    if source.HasField("content"):
        return Inline(named, source.content)
    if source.HasField("transcript"):
        spoken = json_format.MessageToJson(
            source.transcript, always_print_fields_with_no_presence=True, indent=None
        )
        return Inline(named, spoken.encode())
    if source.url:
        return replace(named, url=text("url", source.url))
    if not re.fullmatch("[0-9a-f]{64}", source.sha256.lower()):
        raise invalid(f"{name} needs content, a url, or the sha256 that UploadSource returned.")
    return replace(named, sha256=source.sha256.lower())


def metadata(message: pb.UnitMetadata) -> Metadata:
    return Metadata(*(text(field.name, getattr(message, field.name)) for field in fields(Metadata)))


def visibility(request: pb.UpdateUnitVisibilityRequest) -> VisibilityChange:
    if not all(0 < slide.page_number <= MAX_PAGE for slide in request.slides):
        raise invalid(f"page_number is a position in the file, from 1 to {MAX_PAGE}.")
    slides = {slide.page_number: _seconds(slide.hidden_until) for slide in request.slides}
    release_at = None if request.keep_release_time else _seconds(request.release_time)
    return VisibilityChange(release_at, slides, request.unhide_all)


def faq(request: pb.IngestFaqRequest) -> FaqWrite:
    unit = faq_key(request)
    if not request.question.strip():
        raise invalid("An FAQ needs a question.")
    names = pb.UnitMetadata(course_name=request.course_name, course_description=request.course_description)
    entry = Faq(text("question", request.question), text("answer", request.answer))
    return FaqWrite(unit, entry, metadata(names), text("fingerprint", request.fingerprint))


def where(request: pb.SearchRequest, own_courses: Collection[int]) -> Where:
    """Return where to search. `own_courses` are those of a reader who is limited to some."""
    if max(len(request.unit_ids), len(request.page_numbers)) > MAX_LISTED:
        raise invalid(f"unit_ids and page_numbers may each list {MAX_LISTED} at most.")
    if not set(request.kinds) <= KINDS.keys():
        raise invalid(f"kinds may list only {', '.join(KINDS.values())}.")
    if request.unit_id and request.unit_ids:
        raise invalid("Give unit_id or unit_ids, not both.")
    return Where(
        tenant_of(request.base_url),
        {request.course_id} if request.course_id else own_courses,
        request.lecture_id,
        {request.unit_id} if request.unit_id else set(request.unit_ids),
        Filter({KINDS[kind] for kind in request.kinds}, set(request.page_numbers)),
    )


def min_score(request: pb.SearchRequest) -> float:
    if not 0 <= request.min_score <= 1:
        raise invalid("min_score must lie between 0 and 1.")
    return request.min_score


def query(request: pb.SearchRequest) -> str:
    if not request.query.strip():
        raise invalid("The query is empty.")
    return text("query", request.query, MAX_QUERY)


def count(name: str, value: int, default: int, most: int) -> int:
    if value < 0:
        raise invalid(f"{name} must not be negative.")
    return min(value or default, most)


def text(name: str, value: str, limit: int = MAX_TEXT) -> str:
    if len(value) > limit:
        raise invalid(f"{name} has {len(value)} characters, and the limit is {limit}.")
    return value


def _positive(**ids: int) -> None:
    for name, value in ids.items():
        if value <= 0:
            raise invalid(f"{name} must be given, and positive.")


def _seconds(time: Timestamp) -> float:
    if time.seconds > LAST_SECOND:
        raise invalid("A time must lie before the year 10000. Was it given in milliseconds?")
    # Whole seconds, rounded up so that nothing shows early.
    return float(min(max(0, time.seconds + (time.nanos > 0)), LAST_SECOND))
