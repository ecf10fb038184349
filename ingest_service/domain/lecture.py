"""What a job makes of its sources."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ingest_service.domain.extracts import extract, sentences, spread
from ingest_service.domain.unit import Visibility

# Raise this when the same sources and models would give other content.
PIPELINE_VERSION = 3

NO_PAGE = 0
NO_NUMBER = -1
OUTLINE_CHARACTERS = 2000
SOLID_CHARACTERS = 80


@dataclass(frozen=True)
class Section:
    """What stands under one heading of a document."""

    anchor: str  # made from the heading as GitHub does it, so it outlasts edits elsewhere
    title: str
    start: int  # in the text of the document's only page


@dataclass(frozen=True)
class Page:
    number: int
    display_number: int = NO_NUMBER
    label: str = ""
    text: str = ""
    description: str = ""
    summary: str = ""
    # Of an overlay step: its slide's first page, and the next step that has all of its text.
    first_step: int = NO_PAGE
    covered_by: int = NO_PAGE
    sections: tuple[Section, ...] = ()  # of a document
    figures: tuple[int, ...] = ()  # hashes of its pictures and drawings, for its fingerprint
    is_skipped: bool = False  # its file hides it from the slide show, so it is not read

    @property
    def slide(self) -> int:
        """Return the first page of this page's slide."""
        return self.first_step or self.number


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    text: str
    page: int = NO_PAGE
    display_number: int = NO_NUMBER  # as a given transcript states it


class PassageKind(StrEnum):
    SLIDE = "SLIDE"
    DESCRIPTION = "DESCRIPTION"
    SPEECH = "SPEECH"
    FAQ = "FAQ"
    # Of a slide with its speech, and of the unit. They are not searched, since they repeat the others.
    SUMMARY = "SUMMARY"
    OVERVIEW = "OVERVIEW"


CHUNK_KINDS = (PassageKind.SLIDE, PassageKind.DESCRIPTION)


@dataclass(frozen=True)
class Passage:
    """What is embedded and found."""

    kind: PassageKind
    text: str
    page: int = NO_PAGE
    start: float = 0
    end: float = 0
    first_step: int = NO_PAGE
    display_number: int = NO_NUMBER  # as a given transcript states it
    section: str = ""  # in a document, the anchor of the heading above it


@dataclass(frozen=True)
class Faq:
    question: str
    answer: str

    @property
    def passage(self) -> Passage:
        """Join question and answer. The separator is that of the rows already in a shared index."""
        return Passage(PassageKind.FAQ, f"{self.question} : {self.answer}")


def with_later_steps(slides: Sequence[int], hidden: Mapping[int, float]) -> dict[int, float]:
    """Extend each page's hiding to its slide's later overlay steps, which show what it revealed.

    `slides` names each page's slide, in order.
    """
    latest: dict[int, float] = defaultdict(float)
    extended = {}
    for page, slide in enumerate(slides, 1):
        latest[slide] = max(latest[slide], hidden.get(page, 0))
        if latest[slide]:
            extended[page] = latest[slide]
    return extended


@dataclass(frozen=True)
class Lecture:
    pages: list[Page] = field(default_factory=list)
    transcript: list[Segment] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    language: str = ""  # of the deck, or else of the speech
    speech_language: str = ""
    aligned_by_meaning: bool = False
    fingerprint: str = ""
    version: int = 0
    warnings: list[str] = field(default_factory=list)
    faq: Faq | None = None
    pipeline_version: int = PIPELINE_VERSION  # of the release that made it

    @property
    def citation_numbers(self) -> dict[int, int]:
        """Map each page to the number by which a transcript refers to it: the printed number, or the
        page's position if the deck prints none."""
        is_numbered = any(page.display_number != NO_NUMBER for page in self.pages)
        return {it.number: it.display_number if is_numbered else it.number for it in self.pages if it.number}

    @property
    def quality(self) -> float:
        """Return the share of pages that have some length, and are not garbled."""
        texts = [f"{page.text} {page.description}".strip() for page in self.pages]
        solid = (
            len(text) >= SOLID_CHARACTERS and 2 * sum(map(str.isalnum, text)) >= len(text) for text in texts
        )
        return sum(solid) / len(texts) if texts else 1.0

    def concealed(self, visibility: Visibility) -> dict[int, float]:
        """Return when each hidden passage becomes readable, by its position."""
        until = self._hidden_until(visibility)
        times = (until(passage.kind, passage.page, passage.display_number) for passage in self.passages)
        return {position: time for position, time in enumerate(times) if time}

    def searched(self, concealed: Collection[int]) -> set[int]:
        """Return the positions to search, without overlay steps whose text a later, visible step has."""
        written = ((at, it) for at, it in enumerate(self.passages) if it.kind is PassageKind.SLIDE)
        shown = {passage.page for position, passage in written if position not in concealed}
        covered: set[int] = set()
        for page in reversed(self.pages):
            if page.covered_by and (page.covered_by in shown or page.covered_by in covered):
                covered.add(page.number)
        return {
            position
            for position, passage in enumerate(self.passages)
            if passage.text
            and passage.kind not in (PassageKind.SUMMARY, PassageKind.OVERVIEW)
            and not (passage.kind is PassageKind.SLIDE and passage.page in covered)
        }

    def overview(self, concealed: Collection[int]) -> str:
        """Return the model's summary of the unit, or else an extract of what is not hidden."""
        shown: dict[PassageKind, list[str]] = defaultdict(list)
        for position, passage in enumerate(self.passages):
            if position not in concealed:
                shown[passage.kind].append(passage.text)
        if shown[PassageKind.OVERVIEW]:
            return shown[PassageKind.OVERVIEW][0]
        titles = dict.fromkeys(text.partition("\n")[0] for text in shown[PassageKind.SLIDE] if text)
        spoken = sentences(" ".join(shown[PassageKind.SPEECH]))
        outline = "\n".join(
            spread(list(titles), OUTLINE_CHARACTERS * 2 // 3 if spoken else OUTLINE_CHARACTERS)
        )
        return (
            f"{outline}\n{' '.join(extract(spoken, OUTLINE_CHARACTERS - len(outline) - 1, outline))}".strip()
        )

    def readable(self, visibility: Visibility, now: float) -> "Lecture":
        """Return the lecture as a student may see it."""
        if visibility.release_at > now:
            return Lecture(fingerprint=self.fingerprint)
        until = self._hidden_until(visibility)

        def shown(page: Page) -> Page:
            if until(PassageKind.SLIDE, page.number, NO_NUMBER) > now:
                return Page(page.number)
            if until(PassageKind.DESCRIPTION, page.number, NO_NUMBER) > now:
                page = replace(page, description="")
            if until(PassageKind.SUMMARY, page.number, NO_NUMBER) > now:
                page = replace(page, summary="")
            return page

        return replace(
            self,
            pages=[shown(page) for page in self.pages],
            transcript=[
                it for it in self.transcript if until(PassageKind.SPEECH, it.page, it.display_number) <= now
            ],
            passages=[it for it in self.passages if until(it.kind, it.page, it.display_number) <= now],
        )

    def hidden_pages(self, visibility: Visibility) -> dict[int, float]:
        """Return when each hidden page becomes readable."""
        return with_later_steps([page.slide for page in self.pages if page.number], visibility.pages)

    def hidden_speech(self, visibility: Visibility) -> list[float]:
        """Return when each segment of the transcript becomes readable."""
        until = self._hidden_until(visibility)
        return [until(PassageKind.SPEECH, it.page, it.display_number) for it in self.transcript]

    def _hidden_until(self, visibility: Visibility) -> Callable[[PassageKind, int, int], float]:
        """Return a function from a passage's kind, page and stated number to when it becomes readable.

        What derives from a slide waits for all its steps, and speech for all pages with its number.
        What has no page, or only a guessed one, may be about any hidden slide, and waits for all of them.
        """
        own = defaultdict(float, self.hidden_pages(visibility))
        by_slide: dict[int, float] = defaultdict(float)
        by_number: dict[int, float] = defaultdict(float)
        for page in self.pages:
            by_slide[page.slide] = max(by_slide[page.slide], own[page.number])
            if page.display_number != NO_NUMBER:
                by_number[page.display_number] = max(by_number[page.display_number], own[page.number])
        seen = {page.number: by_slide[page.slide] for page in self.pages}
        heard = {it.number: max(seen[it.number], by_number[it.display_number]) for it in self.pages}
        has_deck = bool(self.citation_numbers)
        elsewhere = [(it.citation_number, it.until) for it in visibility.elsewhere]
        if not has_deck:
            elsewhere += [(None, time) for time in visibility.slides.values()]
        last = max([0, *own.values(), *(time for _, time in elsewhere)])

        def until(kind: PassageKind, page: int, number: int) -> float:
            if page == NO_PAGE and number > 0 and not has_deck:  # a transcript names the absent deck's slides
                return max((time for it, time in elsewhere if it in (number, None)), default=0)
            if page != NO_PAGE and kind in CHUNK_KINDS:
                return (own if kind is PassageKind.SLIDE else seen)[page]
            return last if page == NO_PAGE or self.aligned_by_meaning else heard[page]

        return until


@dataclass(frozen=True)
class Content:
    """A lecture with one float32 vector for each passage, in order."""

    lecture: Lecture
    vectors: bytes

    @property
    def size(self) -> int:
        """Estimate the bytes that the ledger needs for it. Its text is there as pages and as passages."""
        return len(self.vectors) + 2 * sum(len(passage.text) for passage in self.lecture.passages)

    def vector(self, position: int) -> bytes:
        size = len(self.vectors) // len(self.lecture.passages)
        return self.vectors[position * size : (position + 1) * size]
