"""Converts domain values to response messages."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from google.protobuf.timestamp_pb2 import Timestamp

from ingest_service.catalog.pages import PageView
from ingest_service.domain.job import HistoryEntry, Job
from ingest_service.domain.lecture import Lecture, Page, Segment
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.ledger.units import UnitRecord
from ingest_service.search.hits import Hit
from ingest_service.search.searcher import Found
from lecture_ingest.v1 import ingest_pb2 as pb


def job(value: Job, events: Sequence[HistoryEntry] = ()) -> pb.Job:
    report = value.report
    return pb.Job(
        id=value.id,
        unit=_key(value.unit),
        state=value.state.value,
        superseded_by=value.superseded_by,
        error=pb.Job.Error(reason=value.failure.reason, message=value.failure.message)
        if value.failure
        else None,
        counters=pb.Job.Counters(model_calls=report.model_calls, reused=report.reused),
        progress=[
            pb.Job.Progress(stage=name, done=stage.done, total=stage.total)
            for name, stage in report.stages.items()
        ],
        unchanged=report.unchanged,
        warnings=report.warnings,
        replaces=[pb.Job.Replaced(**asdict(it)) for it in value.order.replaces],
        create_time=_time(value.created_at),
        start_time=_time(value.started_at),
        end_time=_time(value.ended_at),
        events=[pb.Job.Event(time=_time(event.at), text=event.text) for event in events],
    )


def unit(record: UnitRecord, lecture: Lecture) -> pb.Unit:
    times = record.settings.times
    return pb.Unit(
        unit=_key(record.unit),
        job_id=record.live_job,
        pages=map(_page, lecture.pages),
        transcript=map(_segment, lecture.transcript),
        language=lecture.language,
        summary=lecture.overview(()),
        aligned_by_meaning=lecture.aligned_by_meaning,
        speech_language=lecture.speech_language,
        fingerprint=lecture.fingerprint,
        settings=settings(record, times.pages | lecture.hidden_pages(times)),
    )


def entry(record: UnitRecord, hashes: Sequence[str] = ()) -> pb.ListUnitsResponse.Entry:
    return pb.ListUnitsResponse.Entry(
        unit=_key(record.unit),
        name=record.name,
        job_id=record.live_job,
        unfinished_job_id=record.owner,
        outdated=record.is_outdated,
        source_names=record.source_names,
        source_hashes=hashes,
    )


def settings(
    record: UnitRecord, slides: Mapping[int, float], warnings: Sequence[str] = ()
) -> pb.UnitSettings:
    return pb.UnitSettings(
        metadata=pb.UnitMetadata(**asdict(record.settings.names)),
        release_time=_time(record.settings.times.release_at),
        slides=[
            pb.SlideVisibility(page_number=page, hidden_until=_time(until))
            for page, until in sorted(slides.items())
            if until
        ],
        published=record.is_published,
        warnings=warnings,
    )


def for_reader(record: UnitRecord) -> UnitRecord:
    """Leave out the unit's jobs, and when its hidden slides are to be shown."""
    names = UnitSettings(record.settings.metadata)
    return replace(record, live_job=None, owner=None, owner_metadata=None, settings=names)


def page_view(view: PageView, with_neighbours: bool, is_for_reader: bool) -> pb.GetPageResponse:
    return pb.GetPageResponse(
        page=_page(view.page),
        speech=map(_segment, view.speech),
        previous_page=_page(view.previous) if with_neighbours and view.previous else None,
        next_page=_page(view.next) if with_neighbours and view.next else None,
        picture=view.picture,
        metadata=pb.UnitMetadata(**asdict(view.record.settings.names)),
        job_id=None if is_for_reader else view.record.live_job,
    )


def search(found: Found, is_for_reader: bool) -> pb.SearchResponse:
    return pb.SearchResponse(
        hits=[_hit(replace(hit, job_id="") if is_for_reader else hit) for hit in found.hits],
        keywords_only=found.keywords_only,
        reranked=found.is_reranked,
    )


def _page(page: Page) -> pb.Unit.Page:
    return pb.Unit.Page(
        page_number=page.number,
        display_number=page.display_number,
        label=page.label,
        text=page.text,
        description=page.description,
        summary=page.summary,
        first_step_page_number=page.first_step,
        sections=[pb.Unit.Section(**asdict(section)) for section in page.sections],
    )


def _segment(segment: Segment) -> pb.Unit.Segment:
    return pb.Unit.Segment(
        start_seconds=segment.start, end_seconds=segment.end, text=segment.text, page_number=segment.page
    )


def _hit(hit: Hit) -> pb.SearchResponse.Hit:
    key, passage = hit.unit, hit.passage
    return pb.SearchResponse.Hit(
        kind=passage.kind.value,
        course_id=key.course_id,
        lecture_id=key.lecture_id,
        unit_id=0 if key.is_faq else key.unit_id,
        faq_id=key.unit_id if key.is_faq else 0,
        page_number=passage.page,
        start_seconds=hit.start,
        end_seconds=passage.end,
        text=passage.text,
        score=hit.score,
        job_id=hit.job_id,
        unit_name=hit.names.unit_name,
        title=hit.title,
        display_number=hit.display_number,
        metadata=pb.UnitMetadata(**asdict(hit.names)),
        excerpt=hit.excerpt,
        matches=[pb.SearchResponse.Hit.Range(start=start, end=end) for start, end in hit.matches],
        section=passage.section,
    )


def _key(key: UnitKey) -> pb.UnitKey:
    return pb.UnitKey(
        base_url=key.base_url,
        course_id=key.course_id,
        lecture_id=key.lecture_id,
        unit_id=key.unit_id,
    )


def _time(seconds: float | None) -> Timestamp | None:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e6) * 1000) if seconds else None
