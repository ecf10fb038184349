"""Every way in which a request or a job can fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ingest_service.domain.unit import UnitKey


class Reason(StrEnum):
    """Stable names. `docs/api.md` lists each with its gRPC code."""

    INVALID_REQUEST = "INVALID_REQUEST"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    WRONG_TENANT = "WRONG_TENANT"
    NOT_ALLOWED = "NOT_ALLOWED"
    JOB_NOT_FOUND = "JOB_NOT_FOUND"
    UNIT_NOT_FOUND = "UNIT_NOT_FOUND"
    PAGE_NOT_FOUND = "PAGE_NOT_FOUND"
    REQUEST_ID_REUSED = "REQUEST_ID_REUSED"
    UNIT_IN_USE = "UNIT_IN_USE"
    STALE_REVISION = "STALE_REVISION"
    AT_CAPACITY = "AT_CAPACITY"
    QUEUE_FULL = "QUEUE_FULL"
    STORAGE_FULL = "STORAGE_FULL"
    RATE_LIMITED = "RATE_LIMITED"
    SUPERSEDED = "SUPERSEDED"
    CANCELLED = "CANCELLED"

    SOURCE_NOT_FOUND = "SOURCE_NOT_FOUND"
    SOURCE_EMPTY = "SOURCE_EMPTY"
    SOURCE_UNSUPPORTED = "SOURCE_UNSUPPORTED"
    SOURCE_FORBIDDEN = "SOURCE_FORBIDDEN"
    UPLOAD_STALLED = "UPLOAD_STALLED"
    SOURCE_DOWNLOAD_FAILED = "SOURCE_DOWNLOAD_FAILED"
    YOUTUBE_PRIVATE = "YOUTUBE_PRIVATE"
    YOUTUBE_LIVE = "YOUTUBE_LIVE"
    YOUTUBE_TOO_LONG = "YOUTUBE_TOO_LONG"
    YOUTUBE_UNAVAILABLE = "YOUTUBE_UNAVAILABLE"
    YOUTUBE_DOWNLOAD_FAILED = "YOUTUBE_DOWNLOAD_FAILED"
    SOURCE_DAMAGED = "SOURCE_DAMAGED"
    NO_AUDIO_TRACK = "NO_AUDIO_TRACK"
    NO_INGESTIBLE_CONTENT = "NO_INGESTIBLE_CONTENT"
    PDF_DAMAGED = "PDF_DAMAGED"
    PDF_PASSWORD_REQUIRED = "PDF_PASSWORD_REQUIRED"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"

    TRANSCRIPTION_FAILED = "TRANSCRIPTION_FAILED"
    SLIDE_VISION_FAILED = "SLIDE_VISION_FAILED"
    EMBEDDING_FAILED = "EMBEDDING_FAILED"
    MODEL_NOT_LOCAL = "MODEL_NOT_LOCAL"
    SIDECAR_UNAVAILABLE = "SIDECAR_UNAVAILABLE"
    INDEX_MISMATCH = "INDEX_MISMATCH"
    INDEX_UNAVAILABLE = "INDEX_UNAVAILABLE"
    INDEX_DAMAGED = "INDEX_DAMAGED"
    VECTOR_STORE_WRITE_FAILED = "VECTOR_STORE_WRITE_FAILED"
    BLOB_STORE_UNAVAILABLE = "BLOB_STORE_UNAVAILABLE"
    LEDGER_UNAVAILABLE = "LEDGER_UNAVAILABLE"
    FORMAT_TOO_NEW = "FORMAT_TOO_NEW"
    CRASHED = "CRASHED"
    INTERNAL = "INTERNAL"


@dataclass(frozen=True)
class Failure:
    reason: Reason
    message: str
    source: str = ""  # the name of the file or link at fault


class IngestError(Exception):
    """A classified error whose message says what to do."""

    def __init__(self, reason: Reason, message: str, source: str = "") -> None:
        super().__init__(reason, message, source)
        self.source = source
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def failure(self) -> Failure:
        return Failure(self.reason, self.message, self.source)


class LedgerUnavailable(IngestError):
    """The ledger does not answer. A job waits for it instead of failing."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            Reason.LEDGER_UNAVAILABLE, f"The ledger is unavailable ({cause}). Try again shortly."
        )


class ModelReplaced(IngestError):
    """A sidecar has another model than the job began with. The job starts again with that one."""


class IndexRateLimited(IngestError):
    """The index refused a call because it gets too many."""


class IndexDamaged(IngestError):
    """The index of a unit's course is missing or corrupt. It can be rebuilt from the ledger."""

    def __init__(self, unit: "UnitKey") -> None:
        super().__init__(
            Reason.INDEX_DAMAGED,
            f"The index of course {unit.course_id} is missing or corrupt, and is being rebuilt from the "
            "ledger. Try again shortly.",
        )
        self.unit = unit


class Lost(Exception):
    """The writer no longer owns the unit or its lock. It must write and report nothing more."""


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Name `source` in any error about a file that the block raises."""
    try:
        yield
    except IngestError as error:
        if error.reason.startswith("SOURCE_") or error.reason is Reason.LIMIT_EXCEEDED:
            error.source = source
        raise


def internal(error: Exception) -> Failure:
    """Describe an unexpected error by its type alone, since its text could hold a secret."""
    return Failure(Reason.INTERNAL, f"An internal {type(error).__name__}. See the service's log.")


def invalid(message: str) -> IngestError:
    return IngestError(Reason.INVALID_REQUEST, message)


def refuse_newer(store: str, stored: int, current: int) -> None:
    """Raise FORMAT_TOO_NEW if a later release wrote the store."""
    if stored > current:
        raise IngestError(
            Reason.FORMAT_TOO_NEW,
            f"The {store} has format {stored}, and this release reads up to {current}. "
            "Upgrade lecture-ingest.",
        )
