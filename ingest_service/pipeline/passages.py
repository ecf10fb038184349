"""Cuts pages and speech into passages that fit the embedder's window of 512 tokens."""

import textwrap
from collections.abc import Iterator, Sequence

from ingest_service.domain.lecture import Page, Passage, PassageKind, Segment
from ingest_service.read.document.cutting import packed, weight

# In UTF-8 bytes, which follow the number of tokens across scripts better than characters do.
SLIDE_BYTES = 1000
SPEECH_BYTES = 500
TITLE_CHARACTERS = 120
SPEECH_SECONDS = 60


def slide_passages(page: Page, title: str, text: str, kind: PassageKind = PassageKind.SLIDE) -> list[Passage]:
    """Cut a page's text into passages that begin with its title. Even a blank page gets one."""
    if len(title) > TITLE_CHARACTERS:  # the first line of a paragraph
        title, text = (
            textwrap.shorten(title.partition("$")[0], TITLE_CHARACTERS, placeholder=""),
            f"{title}\n{text}",
        )
    pieces = list(packed(text, SLIDE_BYTES - weight(title) - 1)) or [""]
    return [Passage(kind, f"{title}\n{it}".strip(), page.number, first_step=page.first_step) for it in pieces]


def speech_passages(transcript: Sequence[Segment], pages: Sequence[Page] = ()) -> list[Passage]:
    """Join segments into passages. One may span the steps of a slide, and then has the latest one's page."""
    passages: list[Passage] = []
    slides = {page.number: page.slide for page in pages}

    def place(speech: Segment | Passage) -> tuple[int, int]:
        return slides.get(speech.page, speech.page), speech.display_number

    for segment in (piece for whole in transcript for piece in _short(whole)):
        start, end, text = segment.start, segment.end, segment.text
        if passages and place(last := passages[-1]) == place(segment):
            joined = f"{last.text} {text}"
            if weight(joined) <= SPEECH_BYTES and end - last.start <= SPEECH_SECONDS:
                start, end, text = passages.pop().start, max(end, last.end), joined
        passages.append(
            Passage(PassageKind.SPEECH, text, segment.page, start, end, display_number=segment.display_number)
        )
    return passages


def _short(segment: Segment) -> Iterator[Segment]:
    """Cut a long segment: a given transcript may put minutes into one."""
    pieces = [piece.replace("\n", " ") for piece in packed(segment.text, SLIDE_BYTES)]
    start, per_character = segment.start, (segment.end - segment.start) / max(1, sum(map(len, pieces)))
    for number, piece in enumerate(pieces, 1):
        end = segment.end if number == len(pieces) else start + per_character * len(piece)
        yield Segment(start, end, piece, segment.page, segment.display_number)
        start = end
