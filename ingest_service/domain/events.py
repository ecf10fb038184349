"""What happens to jobs and units, for code outside the core to act on.

Subscribers get an event inside the ledger transaction that emits it. So what they write is committed
with the change, or not at all.
"""

from dataclasses import dataclass

from ingest_service.domain.errors import Failure
from ingest_service.domain.job import State
from ingest_service.domain.lecture import Lecture, Segment
from ingest_service.domain.report import Report
from ingest_service.domain.unit import UnitKey


@dataclass(frozen=True)
class UploadAccepted:
    """A job with new sources has become the unit's owner."""

    unit: UnitKey


@dataclass(frozen=True)
class UnitDeleted:
    unit: UnitKey


@dataclass(frozen=True)
class JobStarted:
    job_id: str


@dataclass(frozen=True)
class SpeechTranscribed:
    """The job's recording has a transcript, whose segments have no pages yet."""

    job_id: str
    language: str
    segments: list[Segment]


@dataclass(frozen=True)
class LecturePublished:
    """The job's content is live. `JobEnded` follows in the same transaction."""

    job_id: str
    lecture: Lecture


@dataclass(frozen=True)
class JobEnded:
    job_id: str
    state: State
    failure: Failure | None
    report: Report


Event = UploadAccepted | UnitDeleted | JobStarted | SpeechTranscribed | LecturePublished | JobEnded
