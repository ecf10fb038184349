"""Who is to hear how a piece of work ended."""

from dataclasses import dataclass, field

from ingest_service.domain.lecture import Faq, Segment
from ingest_service.domain.unit import Metadata, UnitKey


@dataclass(frozen=True)
class Recipient:
    """A run in Artemis. Its id can be a credential too."""

    base_url: str
    run_id: str = field(repr=False)
    token: str = field(repr=False)
    subject_id: int | None = None
    is_faq: bool = False
    is_leased: bool = False  # it was claimed, and lives as long as heartbeats name it
    wants_transcript: bool = False


@dataclass(frozen=True)
class FaqWrite:
    unit: UnitKey
    faq: Faq
    names: Metadata
    fingerprint: str
    ticket: int  # drawn on arrival, so that a slow write cannot undo a later write or delete


@dataclass(frozen=True)
class Errand:
    """Work that is ordered in the ledger but is no job. Doing it twice does no harm."""

    deleted: list[UnitKey] = field(default_factory=list)
    faq: FaqWrite | None = None


@dataclass(frozen=True)
class Checkpoint:
    """A transcript for Artemis to keep. A display number of 0 means not aligned yet."""

    language: str
    segments: list[Segment]
