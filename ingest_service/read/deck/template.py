"""Finds the text and the marks that a deck's template puts on its pages."""

from collections.abc import Sequence

from ingest_service.read.deck import figures
from ingest_service.read.deck.page_numbers import PrintedNumber
from ingest_service.read.document.layout import FOOTER, Box, Line, PageLayout

THIN = 0.015
SECTION_PAGES = 3


def running_lines(pages: Sequence[list[Line]]) -> set[tuple[str, float]]:
    """Find the small print of most pages, or of a run of different slides, by its text and its top."""
    small = [{(line.text, line.box.top) for line in lines if line.box.is_small_print} for lines in pages]
    texts = figures.repeated([[text for text, _ in lines] for lines in small])
    running = {line for lines in small for line in lines if line[0] in texts}
    beginnings: dict[tuple[str, float], set[str]] = {}
    for lines, found in zip(pages, small, strict=True):
        largest = max(lines, key=lambda line: line.font_size).text if lines else ""
        beginnings = {line: beginnings.get(line, set()) | {largest} for line in found - running}
        running |= {line for line, titles in beginnings.items() if len(titles) >= SECTION_PAGES}
    return running


def _is_progress_bar(box: Box) -> bool:
    return box.height < THIN and box.left < THIN and (box.top < 0.2 or box.top > FOOTER)


def is_decoration(drawing: Box) -> bool:
    return drawing.in_margin or _is_progress_bar(drawing)


def position_marks(layout: PageLayout, number: PrintedNumber | None) -> list[Box]:
    """Find what shows the page's place in the deck, as whole rows: a wider number moves its neighbours."""
    marks = [Box(0, box.top, 1, box.bottom) for box in layout.navigation if box.in_margin]
    if number:
        _, top, _, bottom = box = number.box
        left, right = (0.0, 1.0) if box.in_margin else (0, 0.1) if box.left < 0.5 else (0.9, 1)
        marks.append(Box(left, top, right, bottom))
    return marks + [Box(0, box.top, 1, box.bottom) for box in layout.drawings if _is_progress_bar(box)]
