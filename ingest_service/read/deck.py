"""Separates each slide's own content from what the deck's template puts around it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ingest_service.domain.lecture import NO_NUMBER, Page
from ingest_service.read.layout import FOOTER, Box, Line, PageLayout, Picture
from ingest_service.read.page_numbers import PrintedNumber, printed_numbers

T = TypeVar("T")

TITLE_AREA = 0.6
FIGURE_AREA = 0.04
FIGURE_STROKES = 8
THIN = 0.015
EDGE = 0.05


@dataclass(frozen=True)
class Slide:
    page: Page
    # What is searched: the page's text without running headers and footers.
    title: str
    body: str
    has_figure: bool
    # Parts that change with the slide's place in the deck. The vision model must not see them, or
    # inserting one slide would make all the others new to it.
    blanked: list[Box]


def slides_of(layouts: Sequence[PageLayout]) -> list[Slide]:
    numbers = printed_numbers(layouts)
    pages = [_without_number(layout.lines, numbers.get(index)) for index, layout in enumerate(layouts)]
    running = _repeated([[line.text for line in lines if line.box.is_small_print] for lines in pages])
    template = _template(layouts)
    slides = []
    for index, (layout, lines) in enumerate(zip(layouts, pages, strict=True)):
        number = numbers.get(index)
        own = [line for line in lines if not (line.box.is_small_print and line.text in running)]
        upper = (line for line in own if line.box.top < TITLE_AREA and any(map(str.isalpha, line.text)))
        title = max(upper, key=lambda line: line.font_size, default=None)
        slides.append(
            Slide(
                page=Page(index + 1, number.value if number else NO_NUMBER, layout.label, _text(lines)),
                title=title.text if title else "",
                body=_text(line for line in own if line is not title),
                has_figure=_has_figure(layout, template),
                blanked=_position_marks(layout, number),
            )
        )
    return slides


def _text(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _without_number(lines: list[Line], number: PrintedNumber | None) -> list[Line]:
    """A slide and its master can both print the number, so it may stand there twice."""

    def is_number(line: Line) -> bool:
        return bool(number and line.text == number.line and (line.box == number.box or line.box.top > FOOTER))

    kept = (line._replace(text=number.rest) if number and is_number(line) else line for line in lines)
    return [line for line in kept if line.text]


def _repeated(pages: Sequence[Iterable[T]]) -> set[T]:
    counts = Counter(item for page in pages for item in set(page))
    return {item for item, count in counts.items() if count >= max(3, 0.6 * len(pages))}


def _template(layouts: Sequence[PageLayout]) -> set[Picture | Box]:
    """What most pages have along their edges. A repeated figure in the middle is still a figure."""
    pictures = _repeated([layout.pictures for layout in layouts])
    drawings = _repeated([layout.drawings for layout in layouts])
    return {*(item for item in pictures if _touches_edge(item.box)), *filter(_touches_edge, drawings)}


def _touches_edge(box: Box) -> bool:
    return min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE


def _has_figure(layout: PageLayout, template: set[Picture | Box]) -> bool:
    pictures = [item.box for item in layout.pictures if item not in template or not layout.lines]
    if sum(box.area for box in pictures if not box.in_margin) >= FIGURE_AREA:
        return True
    strokes = [box for box in layout.drawings if box not in template and not box.in_margin]
    if len(strokes) < FIGURE_STROKES:
        return False
    lefts, tops, rights, bottoms = zip(*strokes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms)).area >= FIGURE_AREA


def _position_marks(layout: PageLayout, number: PrintedNumber | None) -> list[Box]:
    """Whole rows, since a wider number or a longer bar moves what stands beside it."""
    marks = [Box(0, box.top, 1, box.bottom) for box in layout.navigation if box.in_margin]
    if number:
        _, top, _, bottom = box = number.box
        left, right = (0.0, 1.0) if box.in_margin else (0, 0.1) if box.left < 0.5 else (0.9, 1)
        marks.append(Box(left, top, right, bottom))
    progress_bars = (
        box
        for box in layout.drawings
        if box.height < THIN and box.left < THIN and (box.top < 0.2 or box.top > FOOTER)
    )
    return marks + [Box(0, box.top, 1, box.bottom) for box in progress_bars]
