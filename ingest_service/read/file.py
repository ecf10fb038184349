"""What a parser is given, and what it may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ingest_service.domain.errors import IngestError, Reason


@dataclass(frozen=True)
class Limits:
    step_seconds: int = 30
    max_pages: int = 2000
    max_hours: float = 12
    max_text_bytes: int = 20_000_000
    max_megapixels: int = 250
    libreoffice: str = ""  # its command, if it may be used

    def check_pages(self, count: int) -> None:
        if not count:
            raise IngestError(Reason.NO_INGESTIBLE_CONTENT, "has no pages. Export it again.")
        if count > self.max_pages:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"has {count} pages, and the limit is {self.max_pages}. "
                "Split it, or raise LECTURE_INGEST_MAX_PAGES.",
            )

    def check_length(self, seconds: float) -> None:
        if seconds > self.max_hours * 3600:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"is longer than the limit of {self.max_hours:g} hours. "
                "Split it, or raise LECTURE_INGEST_MAX_HOURS.",
            )

    def check_picture(self, width: int, height: int) -> None:
        if width * height > self.max_megapixels * 1e6:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"has a picture of {width} by {height} pixels, and the limit is {self.max_megapixels} "
                "megapixels. Scale it down, or raise LECTURE_INGEST_MAX_MEGAPIXELS.",
            )

    def check_text(self, size: int) -> None:
        if size > self.max_text_bytes:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"has more than the limit of {self.max_text_bytes:,} bytes of text. "
                "Split it, or raise LECTURE_INGEST_MAX_PASSAGES.",
            )


@dataclass(frozen=True)
class File:
    path: Path
    name: str = "The file"
    limits: Limits = Limits()
    password: str = field(default="", repr=False)
    with_notes: bool = False
    # What its format's `conversions` made, by suffix. A reader makes by itself what it misses here.
    conversions: Mapping[str, bytes] = field(default_factory=dict, repr=False)
