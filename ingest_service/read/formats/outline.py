"""Collects a document's blocks into sections that know their headings."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from ingest_service.read.document.layout import WHOLE, Block, BlockKind, Line, PageLayout, Picture

HEADINGS_KEPT = 2
LONGEST_ANCHOR = 100
DEEPEST_HEADING = 6  # of Markdown


class Outline:
    def __init__(self) -> None:
        self._headings: dict[int, str] = {}
        self._blocks: list[Block] = []
        self._anchor = ""
        self._anchors: Counter[str] = Counter()

    def add(self, blocks: Iterable[Block]) -> None:
        self._blocks += (block for block in blocks if block.lines)

    def heading(self, level: int, text: str) -> Iterator[PageLayout]:
        """Begin a section, and yield the one that this ends."""
        yield from self.finish()
        self._headings = {above: name for above, name in self._headings.items() if above < level}
        self._headings[level] = text
        name = self._anchor = (
            re.sub(r"[^\w -]", "", text.lower())[:LONGEST_ANCHOR].replace(" ", "-") or "section"
        )
        while self._anchor in self._anchors:
            self._anchors[name] += 1
            self._anchor = f"{name}-{self._anchors[name]}"
        self._anchors[self._anchor] = 0
        self.add([Block(BlockKind.HEADING, [Line(text)], min(max(level, 1), DEEPEST_HEADING))])

    def finish(self) -> Iterator[PageLayout]:
        """Yield the section that is open."""
        if self._blocks:
            yield self._section(self._blocks, [])
            self._blocks = []

    def picture(self, content: bytes) -> Iterator[PageLayout]:
        """Yield the section that is open, and then one that holds only this picture."""
        yield from self.finish()
        yield self._section([], [Picture(WHOLE, zlib.crc32(content))])

    def _section(self, blocks: list[Block], pictures: list[Picture]) -> PageLayout:
        title = "\n".join(list(self._headings.values())[-HEADINGS_KEPT:])
        return PageLayout(blocks, title=title, anchor=self._anchor, pictures=pictures)
