"""Tells a deck's figures from its template, and finds where text may lie outside the text layer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from ingest_service.read.document.layout import WHOLE, Box, PageLayout, Picture, View, around, on_page

T = TypeVar("T")

FIGURE_AREA = 0.04
FIGURE_STROKES = 8
READABLE_AREA = 0.004
BACKGROUND_AREA = 0.9
EDGE = 0.05
LETTERS = 6
MARGIN = 0.004


def repeated(pages: Sequence[Iterable[T]]) -> set[T]:
    counts = Counter(item for page in pages for item in set(page))
    return {item for item, count in counts.items() if count >= max(3, 0.6 * len(pages))}


def template_of(layouts: Sequence[PageLayout]) -> set[Picture | Box]:
    """What most pages have along their edges. A repeated figure in the middle is still a figure."""
    pictures = repeated([layout.pictures for layout in layouts])
    drawings = repeated([layout.drawings + layout.lettering for layout in layouts])
    near_edge = (box for box in drawings if _touches_edge(box) or box.in_margin)
    at_edges = (item for item in pictures if _touches_edge(item.box) or item.box.in_margin)
    return {*at_edges, *near_edge, *_backgrounds(layouts)}


def _backgrounds(layouts: Sequence[PageLayout]) -> list[Picture]:
    """Such as that of the section titles: it fills the page, and comes back after other slides."""
    filling = [{item for item in layout.pictures if item.box.area > BACKGROUND_AREA} for layout in layouts]
    entrances = Counter(item for before, now in pairwise([set(), *filling]) for item in now - before)
    return [item for item, count in entrances.items() if count > 1]


def has_figure(layout: PageLayout, template: set[Picture | Box]) -> bool:
    if sum(box.area for box in _own_pictures(layout, template)) >= FIGURE_AREA:
        return True
    strokes = [box for box in layout.drawings if box not in template and not box.in_margin]
    return len(strokes) >= FIGURE_STROKES and around(strokes).area >= FIGURE_AREA


def views_to_read(layouts: Sequence[PageLayout], pixels: int) -> list[View]:
    """Choose what OCR reads: a page without text whole, and else its pictures, lettering and garbled text."""
    template, views = template_of(layouts), []
    for position, layout in enumerate(layouts):
        if not layout.blocks and (layout.pictures or layout.drawings or layout.lettering or layout.garbled):
            views.append(View(position, pixels, [WHOLE], only_boxes=True))
            continue
        boxes = [box for box in _own_pictures(layout, template) if box.area >= READABLE_AREA]
        letters = [box for box in layout.lettering if box not in template and not box.in_margin]
        if len(letters) >= LETTERS or any(box.width > 2 * box.height for box in letters):
            area = around(letters)  # a drawing may reach into the margin
            near = (it for it in layout.lettering if it not in template and _is_near(it, area))
            boxes.append(_with_margin(around(near)))
        boxes += map(_with_margin, layout.garbled)
        if boxes:  # without the text layer, so that editing it costs no OCR
            views.append(View(position, pixels, boxes, only_boxes=True, with_text=bool(layout.garbled)))
    return views


def _is_near(box: Box, area: Box) -> bool:
    return (
        box.top < area.bottom + EDGE and box.bottom > area.top - EDGE and area.left <= box.left <= area.right
    )


def _with_margin(box: Box) -> Box:
    return on_page((box.left - MARGIN, box.top - MARGIN, box.right + MARGIN, box.bottom + MARGIN))


def _own_pictures(layout: PageLayout, template: set[Picture | Box]) -> list[Box]:
    pictures = (item.box for item in layout.pictures if item not in template or not layout.blocks)
    return [box for box in pictures if not box.in_margin]


def _touches_edge(box: Box) -> bool:
    return min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE
