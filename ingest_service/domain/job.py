"""Jobs as the ledger records them."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from ingest_service.domain.errors import Failure
from ingest_service.domain.report import Report
from ingest_service.domain.unit import Metadata, UnitKey


class State(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    SUPERSEDED = "SUPERSEDED"
    CANCELLED = "CANCELLED"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Urgency(IntEnum):
    """How a job waits for a slot. Within a tenant, lower values start first."""

    FIRST = 0  # for a caller that throttles itself, and whose timers are running
    NOW = 1  # refused unless a slot is free
    FRESH = 2
    BACKLOG = 3


@dataclass(frozen=True)
class Source:
    """A stored file or a link."""

    name: str
    sha256: str = ""
    url: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    with_notes: bool = False
    is_never_text: bool = False  # its sender calls it a PDF or a video, so plain text is a mistake
    film_sha256: str = ""  # of a stored stream whose film is a file apart from its sound


@dataclass(frozen=True)
class Replaced:
    """What a unit held, or was about to hold, when a job was accepted."""

    job_id: str
    source_names: list[str]


@dataclass(frozen=True)
class Order:
    """What a caller asked a job to do."""

    unit: UnitKey
    sources: list[Source] = field(default_factory=list)
    urgency: Urgency = Urgency.NOW
    request_id: str = ""
    revision: int | None = None
    ticket: int = 0  # taken when its upload began; without one, it takes its place on acceptance
    needs_unused_unit: bool = False
    force: bool = False
    fingerprint: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    has_all_names: bool = False  # if so, an empty name clears the stored one
    version: int = 0  # the caller's own number for this version of the deck
    language: str = ""  # in place of the detected one
    is_local_only: bool = False  # nothing of it may reach an endpoint that is not marked local
    is_reread: bool = False  # it reads the unit's stored deck again, and keeps its stored transcript
    trace: str = ""  # the caller's W3C traceparent
    replaces: list[Replaced] = field(default_factory=list)  # filled in on acceptance


@dataclass(frozen=True)
class HistoryEntry:
    """A line of a job's history. The API calls these its events."""

    at: float
    text: str


@dataclass(frozen=True)
class Job:
    number: int
    id: str
    order: Order
    state: State
    report: Report
    failure: Failure | None
    superseded_by: str | None
    # The worker that runs it, until it has really exited; and the fencing token of that attempt.
    worker: str | None
    attempt: str | None
    crashes: int
    created_at: float
    started_at: float | None
    deadline_at: float | None
    ended_at: float | None

    @property
    def unit(self) -> UnitKey:
        return self.order.unit

    @property
    def is_over(self) -> bool:
        """Return whether the job has ended and left its slot."""
        return self.state not in UNFINISHED and self.worker is None
