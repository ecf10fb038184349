"""What an index holds of a unit, whoever wrote it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chunk:
    page: int | None
    display_number: int | None
    generation: str | None
    version: int | None


@dataclass(frozen=True)
class Gate:
    """The unit row."""

    fingerprint: str | None
    expected_chunks: int | None
    pipeline_version: int | None
    quality: float | None
    language: str | None


@dataclass
class Holdings:
    lecture_id: int | None = None
    gates: list[Gate] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)
    segment_pages: list[int | None] = field(default_factory=list)
    # With what is withheld while a slide is hidden, or the unit would pass for damaged.
    speech: int = 0


@dataclass(frozen=True)
class FaqRow:
    course_id: int
    faq_id: int
    fingerprint: str | None
    is_legacy: bool = False  # it names no installation
