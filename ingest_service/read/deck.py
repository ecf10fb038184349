"""Separates each slide's own content from what the deck's template puts around it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from ingest_service.domain.lecture import NO_NUMBER, Page
from ingest_service.read.layout import Box, PageLayout
from ingest_service.read.page_numbers import FOOTER, HEADER, PrintedNumber, printed_numbers

FIGURE_AREA = 0.04
FIGURE_STROKES = 8
THIN = 0.015


@dataclass(frozen=True)
class Slide:
    page: Page
    has_figure: bool
    # Parts that change with the slide's place in the deck. The vision model must not see them, or
    # inserting one slide would make all the others new to it.
    blanked: list[Box]


def slides_of(layouts: Sequence[PageLayout]) -> list[Slide]:
    numbers = printed_numbers(layouts)
    template = _repeated([[*layout.pictures, *layout.drawings] for layout in layouts])
    slides = []
    for position, layout in enumerate(layouts):
        number = numbers.get(position)
        lines = [line.text for line in layout.lines]
        if number:
            lines[number.line] = number.rest
        text = "\n".join(filter(None, lines))
        page = Page(position + 1, number.value if number else NO_NUMBER, layout.label, text)
        slides.append(Slide(page, _has_figure(layout, template), _position_marks(layout, number)))
    return slides


def _repeated(pages: Sequence[Iterable[Hashable]]) -> set[Hashable]:
    counts = Counter(item for page in pages for item in set(page))
    return {item for item, count in counts.items() if count >= 3 and count > 0.6 * len(pages)}


def _in_margin(box: Box) -> bool:
    return box.bottom < HEADER or box.top > FOOTER


def _has_figure(layout: PageLayout, template: set[Hashable]) -> bool:
    pictures = [item.box for item in layout.pictures if item not in template or not layout.lines]
    if sum(box.area for box in pictures if not _in_margin(box)) >= FIGURE_AREA:
        return True
    strokes = [box for box in layout.drawings if box not in template and not _in_margin(box)]
    if len(strokes) < FIGURE_STROKES:
        return False
    lefts, tops, rights, bottoms = zip(*strokes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms)).area >= FIGURE_AREA


def _position_marks(layout: PageLayout, number: PrintedNumber | None) -> list[Box]:
    """Whole rows, since a wider number or a longer bar moves what stands beside it."""
    marks = [Box(0, box.top, 1, box.bottom) for box in layout.navigation if _in_margin(box)]
    if number:
        _, top, _, bottom = box = number.box
        left, right = (0.0, 1.0) if _in_margin(box) else (0, 0.1) if box.left < 0.5 else (0.9, 1)
        marks.append(Box(left, top, right, bottom))
    progress_bars = (
        box
        for box in layout.drawings
        if box.height < THIN and box.left < THIN and (box.top < 0.2 or box.top > FOOTER)
    )
    return marks + [Box(0, box.top, 1, box.bottom) for box in progress_bars]
