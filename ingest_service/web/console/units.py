"""The list of units, and each unit's page."""

import time
from dataclasses import dataclass, replace

from starlette.responses import Response

from ingest_service.catalog.outline import Group, courses_of, matches
from ingest_service.catalog.units import FIRST
from ingest_service.domain import paging
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Job, State
from ingest_service.domain.lecture import NO_PAGE, Lecture, Segment
from ingest_service.domain.report import Role, StoredFile
from ingest_service.domain.unit import Scope, Visibility
from ingest_service.ledger.outline import Entry
from ingest_service.tasks import blocking
from ingest_service.web.console import timelines
from ingest_service.web.console.jobs import cards_for
from ingest_service.web.console.requests import PageRequest, no_such_unit

PAGE_SIZE = 100


@dataclass(frozen=True)
class Withheld:
    until: float
    why: str


async def units(asked: PageRequest) -> Response:
    backend, scope, query = asked.backend, asked.scope, asked.text("q")
    after = paging.position(asked.text("after"), FIRST)
    removed = await backend.versions.units_with_earlier(asked.tenant)
    entries = await backend.outline.entries(Scope(asked.tenant))
    entries = [it for it in entries if it.live_job or it.owner or it.unit.key in removed]
    courses = courses_of(it for it in entries if it.live_job or it.owner)
    found = await blocking(lambda: [it for it in entries if _is_wanted(it, scope, query, courses)])
    present = [it for it in found if it.live_job or it.owner]
    listing = paging.listing([it for it in present if it.unit.ids > after], PAGE_SIZE, lambda it: it.unit.ids)
    return await asked.page(
        "units",
        query=query,
        courses=courses,
        shown=courses_of(listing.entries),
        count=len(present),
        next_token=listing.next_token,
        removed=[it for it in found if not (it.live_job or it.owner)][:PAGE_SIZE],
        is_busy=any(it.owner for it in listing.entries),
        failed=(await backend.records.counts(scope)).get(State.FAILED, 0),
    )


async def unit(asked: PageRequest) -> Response:
    backend, record = asked.backend, await asked.record()
    key = record.unit
    newest = (await backend.records.newest(Scope(asked.tenant, *key.ids), "", 1)).entries
    if not (newest or record.live_job):
        raise no_such_unit()
    cards = await cards_for(asked, newest)
    shared = {"names": cards[0].names, "cards": cards, "versions": await backend.versions.earlier(key)}
    if not record.live_job:
        return await asked.page("empty_unit", record=record, **shared)
    record, lecture = await backend.catalog.get(key, include_hidden=True)
    job = await backend.records.get(asked.tenant, record.live_job or "")
    times, at = record.settings.times, asked.number("at") / 1000
    return await asked.page(
        "unit",
        record=record,
        lecture=lecture,
        job=job,
        recording=await _recording_of(asked, job),
        hidden_pages=lecture.hidden_pages(times),
        withheld=_withheld_speech(lecture, times),
        picture_problem=await _picture_problem(asked, job) if job.report.deck else "",
        bars=timelines.of_speech(lecture),
        at=at,
        found=next((it for it in lecture.transcript if it.end > at), None) if asked.text("at") else None,
        plays=bool(asked.text("play")),
        is_raw=asked.text("text") == "raw",
        **shared,
    )


def _is_wanted(entry: Entry, scope: Scope, query: str, courses: dict[int, Group]) -> bool:
    unit, names = entry.unit, entry.names
    wanted = (scope.course_id, scope.lecture_id, scope.unit_id)
    if any(id not in (0, own) for id, own in zip(wanted, unit.ids, strict=True)):
        return False
    if not query:
        return True
    # Match the names that the list shows.
    course = courses.get(unit.course_id, Group(0, names.course_name))
    lecture = course.lectures.get(unit.lecture_id, Group(0, names.lecture_name))
    shown = replace(
        names,
        course_name=course.name,
        lecture_name=lecture.name,
        unit_name=names.unit_name or f"Unit {unit.unit_id}",
    )
    return matches(query, shown, entry.source_names)


def _withheld_speech(lecture: Lecture, times: Visibility) -> dict[int, Withheld]:
    """Say until when and why students cannot read a segment, by its position."""
    hidden, now = lecture.hidden_pages(times), time.time()

    def why(segment: Segment) -> str:
        if hidden.get(segment.page, 0) > now:
            return f"page {segment.page} is hidden"
        if not any(until > now for until in hidden.values()):
            return "it may be about a hidden slide of another version of the deck"
        if segment.page == NO_PAGE:
            return "its slide is not known, and may be a hidden one"
        if lecture.aligned_by_meaning:
            return "its slide is only guessed, and may be a hidden one"
        return "another step of its slide, or a page with the same printed number, is hidden"

    timed = enumerate(zip(lecture.transcript, lecture.hidden_speech(times), strict=True))
    return {at: Withheld(until, why(segment)) for at, (segment, until) in timed if until > now}


async def _recording_of(asked: PageRequest, job: Job) -> StoredFile | None:
    try:
        files = await asked.backend.versions.files_of(job)
    except IngestError:  # the text can be shown while the file store is away
        return None
    return next((file for file in files if file.role is Role.RECORDING), None)


async def _picture_problem(asked: PageRequest, job: Job) -> str:
    try:
        await asked.backend.pictures.jpeg(asked.tenant, job.id, 1)
    except IngestError as error:
        if error.reason is Reason.PDF_PASSWORD_REQUIRED:
            return (
                "An earlier release read this locked PDF. To draw it, give its password under Change files."
            )
        return error.message
    return ""
