"""Collects a document's text into sections that know their headings."""

from collections.abc import Iterator

from ingest_service.read.document.layout import WHOLE, Line, PageLayout

HEADINGS_KEPT = 2


class Outline:
    def __init__(self) -> None:
        self._headings: dict[int, str] = {}
        self._lines: list[Line] = []

    @property
    def title(self) -> str:
        """The nearest headings, one on each line."""
        return "\n".join(list(self._headings.values())[-HEADINGS_KEPT:])

    def add(self, *texts: str) -> None:
        self._lines += (Line(text, WHOLE) for text in texts if text)

    def heading(self, level: int, text: str) -> Iterator[PageLayout]:
        """Yields the section that it ends."""
        yield from self.finish()
        self._headings = {above: name for above, name in self._headings.items() if above < level}
        self._headings[level] = text
        self.add(text)

    def finish(self) -> Iterator[PageLayout]:
        if self._lines:
            yield PageLayout(self._lines, title=self.title)
            self._lines = []
