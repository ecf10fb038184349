"""Cuts pages and speech into passages that fit the embedder's window of 512 tokens."""

import textwrap
from collections.abc import Iterator, Sequence

from ingest_service.domain.lecture import Passage, PassageKind, Segment

# In UTF-8 bytes, which follow the number of tokens across scripts better than characters do.
SLIDE_BYTES = 1000
SPEECH_BYTES = 600
TITLE_CHARACTERS = 120
SPEECH_SECONDS = 60


def slide_passages(page: int, title: str, text: str, kind: PassageKind = PassageKind.SLIDE) -> list[Passage]:
    """At least one, even for a blank page. Each begins with the title."""
    if len(title) > TITLE_CHARACTERS:  # the first line of a paragraph
        title, text = "", f"{title}\n{text}"
    pieces = list(_packed(text, SLIDE_BYTES - len(title.encode()) - 1)) or [""]
    return [Passage(kind, f"{title}\n{piece}".strip(), page) for piece in pieces]


def speech_passages(transcript: Sequence[Segment]) -> list[Passage]:
    passages: list[Passage] = []
    for segment in transcript:
        start, text = segment.start, segment.text
        if passages and (last := passages[-1]).page == segment.page:
            joined = f"{last.text} {text}"
            if len(joined.encode()) <= SPEECH_BYTES and segment.end - last.start <= SPEECH_SECONDS:
                start, text = passages.pop().start, joined
        passages.append(Passage(PassageKind.SPEECH, text, segment.page, start, segment.end))
    return passages


def _packed(text: str, limit: int) -> Iterator[str]:
    """Whole lines where they fit, then whole words."""
    lines: list[str] = []
    size = 0
    for line in text.splitlines():
        fits = len(line.encode()) <= limit
        width = limit if line.isascii() else limit // 4
        for piece in [line] if fits else textwrap.wrap(line, width, break_on_hyphens=False):
            if lines and size + len(piece.encode()) > limit:
                yield "\n".join(lines)
                lines, size = [], 0
            lines.append(piece)
            size += len(piece.encode()) + 1
    if lines:
        yield "\n".join(lines)
