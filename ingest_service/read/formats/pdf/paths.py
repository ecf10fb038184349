"""Sorts a page's paths by what they may be: rules, cells, bullets, or the brackets of a formula."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ingest_service.read.document.layout import Box, around
from ingest_service.read.document.pieces import MATH
from ingest_service.read.formats.pdf.glyphs import turned
from ingest_service.read.typeset.runs import Graphics, Rule, Run

Path = dict[str, Any]  # an entry of `Page.get_cdrawings`

THICKEST_RULE = 3.0  # points
LARGEST_DOT = 40.0  # points
SLANT = 0.3  # points, by which a straight line may miss its direction
MOST_SEGMENTS = 200
MOST_SIGN_SEGMENTS = 80
BAR_WIDTH = 0.15  # ems


def graphics_of(paths: Iterable[Path], pictures: Iterable[Box], page: Box, angle: int) -> Graphics:
    """Collect the straight parts of the paths, turned as the text at this angle is."""
    graphics = Graphics(width=turned(page, -angle).width)

    def add(box: Box, order: int, is_area: bool) -> None:
        left, top, right, bottom = turned(box, -angle)
        width, height = right - left, bottom - top
        if height < THICKEST_RULE and width > 2 * height:
            graphics.rules.append(Rule((top + bottom) / 2, left, right, order))
        elif width < THICKEST_RULE and height > 2 * width:
            graphics.uprights.append(Rule((left + right) / 2, top, bottom, order))
        elif is_area:
            graphics.rectangles.append(Box(left, top, right, bottom))

    for box in pictures:  # dvips draws its rules as pictures
        add(box, 0, is_area=False)
        graphics.dots += [turned(box, -angle)] if _is_dot(box) else []
    for path in paths:
        box, items = Box(*path["rect"]), path["items"]
        if _is_dot(box):
            graphics.dots.append(turned(box, -angle))
        if len(items) > MOST_SEGMENTS:
            continue
        straight = [
            it
            for it in items
            if it[0] == "l" and (abs(it[1][0] - it[2][0]) < SLANT or abs(it[1][1] - it[2][1]) < SLANT)
        ]
        if path["type"] == "f" and len(straight) == len(items):
            add(box, path["seqno"], is_area=True)
        elif (shapes := [it for it in items if it[0] in ("re", "qu")]) or len(straight) == len(items):
            for item in shapes + straight:
                add(_box(item), path["seqno"], is_area=item[0] != "l")
    return graphics


def _is_dot(box: Box) -> bool:
    return 1 < box.height < LARGEST_DOT and 0.6 < box.width / box.height < 1.5


def _is_straight(box: Box) -> bool:
    return min(box.width, box.height) < SLANT


def _box(item: Sequence[Any]) -> Box:
    points = [item[1][:2], item[1][2:]] if item[0] == "re" else item[1] if item[0] == "qu" else item[1:]
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def take_signs(paths: list[Path], runs: list[Run]) -> list[Path]:
    """Add to `runs` the brackets and roots that PowerPoint draws as shapes. Return the other paths."""
    if not any(run.font.is_math for run in runs):
        return paths
    rest, orders, added = [], [run.order for run in runs], []
    for path in paths:
        at, box = bisect_right(orders, path["seqno"]), Box(*path["rect"])
        held = runs[at] if at < len(runs) else None  # what they enclose is drawn next
        is_around = (
            held and held.font.is_math and box.left < held.middle and box.top < held.level < box.bottom
        )
        is_simple = path["type"] == "f" and len(path["items"]) <= MOST_SIGN_SEGMENTS
        signs = list(_signs(path["items"], box, held.size)) if held and is_around and is_simple else []
        if not held or not signs:
            rest.append(path)
            continue
        for text, (left, top, right, bottom) in signs:
            sign = Run(text, MATH, left=left, right=right, size=held.size, order=path["seqno"])
            sign.centre_between(top, bottom)
            end = at
            while (
                end < len(runs)
                and runs[end].middle < left
                and box.left < runs[end].middle
                and top - held.size < runs[end].level < bottom + held.size
            ):
                end += 1
            added.append((end, left, sign))
            if text == "√":
                bar = (right, top, box.right, top + 0.1)
                rest.append({**path, "rect": bar, "items": [("re", bar)]})
    for end, _, sign in sorted(added, key=lambda it: it[:2], reverse=True):
        runs.insert(end, sign)
    return rest


def _signs(items: list[Any], box: Box, size: float) -> Iterator[tuple[str, Box]]:
    shapes: list[list[Any]] = []
    reached = float("-inf")
    for item in sorted(items, key=_box):
        if (own := _box(item)).left > reached + 0.25 * size:
            shapes.append([])
        shapes[-1].append(item)
        reached = max(reached, own.right)
    boxes = [around(map(_box, shape)) for shape in shapes]
    are_tall = all(it.height > 0.7 * size and it.width < 0.6 * it.height for it in boxes)
    if len(shapes) > 1 and are_tall and all(it.width < BAR_WIDTH * size for it in boxes[1:-1]):
        opening, closing = list(_pair(shapes[0], boxes[0]))
        if boxes[-1].width < BAR_WIDTH * size < boxes[0].width:  # the bracket that closes is a character
            closing = "|"
        yield from zip(opening + "|" * (len(shapes) - 2) + closing, boxes, strict=True)  # P(a|b)
    elif len(shapes) == 1 and len(items) > 6:  # a root dips on the left, and has its bar on the right
        parts = list(map(_box, items))
        corner = min((it.left for it in parts if it.bottom < box.top + 0.1 * size), default=box.right)
        is_bar = all(it.bottom < box.top + 0.2 * size for it in parts if it.right > corner + 0.15 * size)
        if is_bar and box.left + 0.2 * size < corner < min(box.right - 0.2 * size, box.left + 1.5 * size):
            yield "√", box._replace(right=corner)


def _pair(opening: list[Any], box: Box) -> str:
    """Tell a pair of brackets by the outline of the opening one."""
    kinds = [item[0] for item in opening]
    if set(kinds) == {"re"}:
        return "||" if len(kinds) == 1 else "‖‖"
    if "c" in kinds:
        return "()" if kinds.count("c") <= 10 else "{}"
    if not all(_is_straight(_box(item)) for item in opening):
        return "⟨⟩"
    arms = {own.top < box.top + box.height / 2 for own in map(_box, opening) if own.left > box.right - 0.1}
    return "[]" if len(arms) == 2 else "⌈⌉" if True in arms else "⌊⌋"
