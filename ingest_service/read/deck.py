"""Separates each slide's own content from what the deck's template puts around it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ingest_service.domain.lecture import NO_NUMBER, Page
from ingest_service.read.layout import Box, PageLayout, Picture
from ingest_service.read.page_numbers import FOOTER, HEADER, PrintedNumber, printed_numbers

FIGURE_AREA = 0.04
FIGURE_STROKES = 8
THIN = 0.015
EDGE = 0.05


@dataclass(frozen=True)
class Slide:
    page: Page
    has_figure: bool
    # Parts that change with the slide's place in the deck. The vision model must not see them, or
    # inserting one slide would make all the others new to it.
    blanked: list[Box]


def slides_of(layouts: Sequence[PageLayout]) -> list[Slide]:
    numbers = printed_numbers(layouts)
    template = _template(layouts)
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


def _template(layouts: Sequence[PageLayout]) -> set[Picture | Box]:
    """What most pages have along their edges. A repeated figure in the middle is still a figure."""
    counts: Counter[Picture | Box] = Counter()
    for layout in layouts:
        counts.update({*layout.pictures, *layout.drawings})
    repeated = (item for item, count in counts.items() if count >= max(3, 0.6 * len(layouts)))
    return {item for item in repeated if _touches_edge(item.box if isinstance(item, Picture) else item)}


def _touches_edge(box: Box) -> bool:
    return min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE


def _in_margin(box: Box) -> bool:
    return box.bottom < HEADER or box.top > FOOTER


def _has_figure(layout: PageLayout, template: set[Picture | Box]) -> bool:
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
