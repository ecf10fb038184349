"""Finds the slides on a handout that has several to a page."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from ingest_service.read.document.layout import Box
from ingest_service.read.typeset.runs import Run

SLIDE_SHAPES = (1.25, 1.85)  # width over height
SMALLEST_SLIDE, LARGEST_SLIDE = 0.04, 0.51  # shares of the page
MOST_SLIDES = 16


def slides_on(runs: list[Run], frames: Iterable[Box], page_area: float) -> list[list[Run]]:
    """Group the runs by slide, in the order in which the slides were drawn, and then what lies around them.

    `frames` are the page's rectangles and clips. Slides are frames of one size that hold nearly all the text.
    """
    by_size: dict[tuple[int, int], dict[tuple[int, int], Box]] = defaultdict(dict)
    for box in frames:
        if (
            SMALLEST_SLIDE < box.area / page_area < LARGEST_SLIDE
            and SLIDE_SHAPES[0] < box.width / box.height < SLIDE_SHAPES[1]
        ):
            by_size[round(box.width / 4), round(box.height / 4)][round(box.left / 4), round(box.top / 4)] = (
                box
            )
    for _, found in sorted(by_size.items(), reverse=True)[:3]:
        boxes = list(found.values())
        if not 2 <= len(boxes) <= MOST_SLIDES or any(_overlap(*pair) for pair in combinations(boxes, 2)):
            continue
        slides: dict[Box | None, list[Run]] = defaultdict(list)
        for run in runs:
            holders = (
                it for it in boxes if it.left <= run.middle <= it.right and it.top <= run.level <= it.bottom
            )
            slides[next(holders, None)].append(run)
        outside = slides.pop(None, [])
        largest = max((run.size for own in slides.values() for run in own), default=0)
        # The cards of a single slide have a larger title outside them.
        if len(slides) > 1 and 4 * len(outside) < len(runs) and all(run.size <= largest for run in outside):
            return [*slides.values(), *filter(None, [outside])]
    return [runs]


def _overlap(one: Box, other: Box) -> bool:
    wide = min(one.right, other.right) - max(one.left, other.left)
    return min(wide, min(one.bottom, other.bottom) - max(one.top, other.top)) > 2
