"""Turns the events of jobs into callbacks in the outbox."""

from dataclasses import replace

from ingest_service.artemis import outbox
from ingest_service.artemis.runs import Checkpoint
from ingest_service.domain import events
from ingest_service.domain.job import State
from ingest_service.domain.lecture import NO_NUMBER, Lecture
from ingest_service.ledger.database import Transaction


def record_callbacks(tx: Transaction, event: events.Event) -> None:
    """Update the outbox in the transaction that emitted the event."""
    match event:
        case events.UploadAccepted(unit) | events.UnitDeleted(unit):
            outbox.remove(tx, unit_key=unit.key)  # what earlier jobs have yet to report is no longer true
        case events.JobStarted(job_id):
            outbox.add_news(tx, job_id)
        case events.SpeechTranscribed(job_id, language, segments) if segments and _wants_transcript(
            tx, job_id
        ):
            # Should this job fail later on, Artemis sends the transcript along with the next.
            raw = Checkpoint(language, [replace(segment, display_number=0) for segment in segments])
            outbox.add_news(tx, job_id, raw_transcript=raw)
        case events.LecturePublished(job_id, lecture) if lecture.transcript and _wants_transcript(tx, job_id):
            outbox.add_news(tx, job_id, aligned_transcript=_numbered_transcript(lecture))
        case events.JobEnded(job_id, State.SUPERSEDED | State.CANCELLED):
            outbox.remove(tx, job_id=job_id)  # a loser is silent
        case events.JobEnded(job_id, _, failure, report):
            outbox.add_news(tx, job_id, decided_at=tx.now, failure=failure, report=report)


def _wants_transcript(tx: Transaction, job_id: str) -> bool:
    recipient = outbox.recipient_of(tx, job_id)
    return recipient is not None and recipient.wants_transcript


def _numbered_transcript(lecture: Lecture) -> Checkpoint:
    # Artemis sends these back as facts, and a wrong guess would then reveal speech about a hidden slide.
    known = {} if lecture.aligned_by_meaning else lecture.citation_numbers
    numbered = [replace(it, display_number=known.get(it.page) or NO_NUMBER) for it in lecture.transcript]
    return Checkpoint(lecture.speech_language, numbered)
