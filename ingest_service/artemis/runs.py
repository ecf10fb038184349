"""Artemis's side of a piece of work, which it calls a run."""

from dataclasses import dataclass, field

from ingest_service.domain.lecture import Segment


@dataclass(frozen=True)
class Recipient:
    """The run to which callbacks go. Its id can be a credential too."""

    base_url: str
    run_id: str = field(repr=False)
    token: str = field(repr=False)
    subject_id: int | None = None  # of the unit or the FAQ
    is_faq: bool = False
    is_leased: bool = False  # it was claimed, and lives as long as heartbeats name it
    wants_transcript: bool = False


@dataclass(frozen=True)
class Checkpoint:
    """A transcript for Artemis to keep. A display number of 0 means not aligned yet."""

    language: str
    segments: list[Segment]
