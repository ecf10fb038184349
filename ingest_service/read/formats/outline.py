"""Collects a document's blocks into sections that know their headings."""

from collections.abc import Iterable, Iterator

from ingest_service.read.document.layout import Block, BlockKind, Line, PageLayout

HEADINGS_KEPT = 2
DEEPEST_HEADING = 6  # of Markdown


class Outline:
    def __init__(self) -> None:
        self._headings: dict[int, str] = {}
        self._blocks: list[Block] = []

    @property
    def title(self) -> str:
        """The nearest headings, one on each line."""
        return "\n".join(list(self._headings.values())[-HEADINGS_KEPT:])

    def add(self, blocks: Iterable[Block]) -> None:
        self._blocks += (block for block in blocks if block.lines)

    def heading(self, level: int, text: str) -> Iterator[PageLayout]:
        """Begin a section, and yield the one that this ends."""
        yield from self.finish()
        self._headings = {above: name for above, name in self._headings.items() if above < level}
        self._headings[level] = text
        self.add([Block(BlockKind.HEADING, [Line(text)], min(max(level, 1), DEEPEST_HEADING))])

    def finish(self) -> Iterator[PageLayout]:
        """Yield the section that is open."""
        if self._blocks:
            yield PageLayout(self._blocks, title=self.title)
            self._blocks = []
