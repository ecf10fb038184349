"""A passage that was found, with all that it takes to cite it."""

from dataclasses import dataclass

import numpy as np

from ingest_service.domain.lecture import Lecture, Page, Passage, PassageKind
from ingest_service.domain.unit import Metadata, UnitKey
from ingest_service.ledger.live_units import LiveUnit
from ingest_service.search import excerpts
from ingest_service.search.excerpts import Mark

TITLE_CHARACTERS = 200


@dataclass(frozen=True)
class Hit:
    unit: UnitKey
    names: Metadata
    job_id: str
    passage: Passage
    score: float
    title: str
    display_number: int
    excerpt: str
    matches: list[tuple[int, int]]
    start: float  # of the spoken sentence with which the excerpt begins


def hit_for(
    live: LiveUnit, lecture: Lecture, passage: Passage, score: float, marks: list[Mark], start: int | None
) -> Hit:
    """Make a hit. Its excerpt begins at `start`, or else where the best marks are."""
    is_speech = passage.kind is PassageKind.SPEECH
    if start is None:
        start = (excerpts.best_sentence if is_speech else excerpts.best_start)(passage.text, marks)
    page = lecture.pages[passage.page - 1] if passage.page else None
    return Hit(
        live.unit,
        live.settings.names,
        live.job_id,
        passage,
        score,
        _title(lecture, page, passage)[:TITLE_CHARACTERS],
        page.display_number if page else passage.display_number,
        *excerpts.excerpt(passage.text, marks, start),
        _time_at(lecture, passage, start) if is_speech else 0,
    )


def _title(lecture: Lecture, page: Page | None, passage: Passage) -> str:
    if lecture.faq:
        return lecture.faq.question
    if page:  # a slide's passages begin with its title
        written = (
            it for it in lecture.passages if it.page == page.number and it.kind is not PassageKind.SPEECH
        )
        return next(written, Passage(PassageKind.SLIDE, "")).text.partition("\n")[0]
    sections = (section for page in lecture.pages for section in page.sections)
    return next((section.title for section in sections if section.anchor == passage.section), "")


def _time_at(lecture: Lecture, passage: Passage, offset: int) -> float:
    """Return when a character of a passage was spoken. Within a segment, speech is taken to be even."""
    offsets, times = [0], [passage.start]
    for segment in lecture.transcript:
        text = segment.text.replace("\n", " ").strip()
        if passage.start <= segment.start < passage.end and (at := passage.text.find(text, offsets[-1])) >= 0:
            offsets += [at, at + len(text) - 1]
            times += [segment.start, segment.end]
    return round(float(np.interp(offset, [*offsets, len(passage.text)], [*times, passage.end])), 2)
