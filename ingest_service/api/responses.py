"""Converts domain values to response messages."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from google.protobuf.timestamp_pb2 import Timestamp

from ingest_service.domain.job import HistoryEntry, Job
from ingest_service.domain.lecture import Lecture
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger.units import UnitRecord
from ingest_service.search.searcher import Found, Hit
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
        pages=[
            pb.Unit.Page(
                page_number=page.number,
                display_number=page.display_number,
                label=page.label,
                text=page.text,
                description=page.description,
                summary=page.summary,
                first_step_page_number=page.first_step,
            )
            for page in lecture.pages
        ],
        transcript=[
            pb.Unit.Segment(
                start_seconds=segment.start,
                end_seconds=segment.end,
                text=segment.text,
                page_number=segment.page,
            )
            for segment in lecture.transcript
        ],
        language=lecture.language,
        summary=lecture.overview(()),
        aligned_by_meaning=lecture.aligned_by_meaning,
        speech_language=lecture.speech_language,
        fingerprint=lecture.fingerprint,
        settings=settings(record, times.pages | lecture.hidden_pages(times)),
    )


def entry(record: UnitRecord) -> pb.ListUnitsResponse.Entry:
    return pb.ListUnitsResponse.Entry(
        unit=_key(record.unit),
        name=record.name,
        job_id=record.live_job,
        unfinished_job_id=record.owner,
        outdated=record.is_outdated,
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


def search(found: Found) -> pb.SearchResponse:
    return pb.SearchResponse(hits=map(_hit, found.hits), keywords_only=found.keywords_only)


def _hit(hit: Hit) -> pb.SearchResponse.Hit:
    key, passage = hit.unit, hit.passage
    return pb.SearchResponse.Hit(
        kind=passage.kind.value,
        course_id=key.course_id,
        lecture_id=key.lecture_id,
        unit_id=0 if key.is_faq else key.unit_id,
        faq_id=key.unit_id if key.is_faq else 0,
        page_number=passage.page,
        start_seconds=passage.start,
        end_seconds=passage.end,
        text=passage.text,
        score=round(hit.score, 4),
        job_id=hit.job_id,
        unit_name=hit.unit_name,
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
