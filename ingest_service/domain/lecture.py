"""What a job makes of its sources."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from ingest_service.domain.unit import Visibility

# Raise this when the same sources and models would give other content.
PIPELINE_VERSION = 1

NO_PAGE = 0
NO_NUMBER = -1


@dataclass(frozen=True)
class Page:
    number: int
    display_number: int = NO_NUMBER
    label: str = ""
    text: str = ""
    description: str = ""


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    text: str
    page: int = NO_PAGE


class PassageKind(StrEnum):
    SLIDE = "SLIDE"
    DESCRIPTION = "DESCRIPTION"
    SPEECH = "SPEECH"
    FAQ = "FAQ"


@dataclass(frozen=True)
class Passage:
    """What is embedded and found."""

    kind: PassageKind
    text: str
    page: int = NO_PAGE
    start: float = 0
    end: float = 0


@dataclass(frozen=True)
class Faq:
    question: str
    answer: str

    @property
    def passage(self) -> Passage:
        """Joined as Iris joins them for its own vectors."""
        return Passage(PassageKind.FAQ, f"{self.question} : {self.answer}")


@dataclass(frozen=True)
class Lecture:
    pages: list[Page] = field(default_factory=list)
    transcript: list[Segment] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    speech_language: str = ""
    fingerprint: str = ""
    warnings: list[str] = field(default_factory=list)
    faq: Faq | None = None

    def hidden_until(self, visibility: Visibility) -> dict[int, float]:
        """By page. Speech of no known page may be about any slide, so it waits for all of them."""
        times = {page.number: visibility.slides.get(page.number, 0) for page in self.pages}
        times[NO_PAGE] = max(times.values(), default=0)
        return {page: time for page, time in times.items() if time}

    def concealed(self, visibility: Visibility) -> dict[int, float]:
        """When each hidden passage becomes readable, by its position."""
        times = self.hidden_until(visibility)
        return {
            position: times[passage.page]
            for position, passage in enumerate(self.passages)
            if passage.page in times
        }

    def readable(self, visibility: Visibility, now: float) -> "Lecture":
        """The pages and the transcript as a student may see them."""
        if visibility.release_at > now:
            return Lecture(fingerprint=self.fingerprint)
        hidden = {page for page, time in self.hidden_until(visibility).items() if time > now}
        return replace(
            self,
            pages=[Page(page.number) if page.number in hidden else page for page in self.pages],
            transcript=[segment for segment in self.transcript if segment.page not in hidden],
            passages=[],
        )


@dataclass(frozen=True)
class Content:
    """A lecture with one float32 vector for each passage, in order."""

    lecture: Lecture
    vectors: bytes

    def vector(self, position: int) -> bytes:
        size = len(self.vectors) // len(self.lecture.passages)
        return self.vectors[position * size : (position + 1) * size]
