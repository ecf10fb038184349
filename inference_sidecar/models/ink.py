"""What a picture's ink says beyond the characters that OCR reads: scripts, and the bars of fractions."""

import re
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]

# In heights of a capital: how far each letter reaches above the baseline, and below it.
EXTENTS = {
    **dict.fromkeys("0123456789ABCDEFGHIKLMNORSTUVWXYZbdhikl", (1.0, 0.0)),
    **dict.fromkeys("acemnorsuvwxz", (0.7, 0.0)),
    **dict.fromkeys("gpqy", (0.7, 0.3)),
    "j": (1.0, 0.3),
    "t": (0.9, 0.0),
}
SMALLER = 0.86
RAISED, LOWERED = 0.3, 0.14
SMALLEST_LETTER = 14  # pixels; below that, one pixel looks like a shift
MAX_LINES = 300
FEWEST_TO_JUDGE, SKIPPED_SHARE = 6, 0.08
PLACE_ERROR = 1 / 6  # in heights of the line; the model may put a letter this far beside its ink


def _ink(picture: Pixels) -> Pixels:
    """Return 1 where there is ink, which is what there is less of."""
    _, dark = cv2.threshold(
        cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU
    )
    return dark if dark.mean() < 0.5 else 1 - dark


def levels_of(line: Pixels, text: str, places: Sequence[float]) -> str:
    """Mark each character of a line as raised (^), lowered (_) or neither (a space). Empty if none is.

    `places` are the characters' middles, as shares of the line's width.
    """
    if sum(character in EXTENTS for character in text) < 2:
        return ""
    extents = _extents(line, text, places)
    sizes, baselines = {}, {}
    for at, (top, bottom) in extents.items():
        if text[at] in EXTENTS:
            above, below = EXTENTS[text[at]]
            sizes[at] = (bottom - top) / (above + below)
            baselines[at] = bottom - below * sizes[at]
    if len(sizes) < 2:
        return ""
    size = sorted(sizes.values())[-1 - len(sizes) // 4]
    full = [at for at in sizes if sizes[at] > SMALLER * size]
    marks = [" "] * len(text)
    for at in sizes.keys() - full if size >= SMALLEST_LETTER else ():
        nearest = sorted(full, key=lambda other: abs(other - at))[:3]
        shift = (median(baselines[other] for other in nearest) - baselines[at]) / size
        if sizes[at] > size / 2 and at and text[at - 1] != " ":
            marks[at] = "^" if shift > RAISED else "_" if shift < -LOWERED else " "
    for at, (_, bottom) in sorted(extents.items(), reverse=True):  # the signs within a script go with it
        after, before = "".join(marks[at + 1 : at + 2]), marks[at - 1] if at else ""
        if text[at] in "+-\u2212=,/" and after.strip():
            is_high = after == "^" and bottom < baselines[at + 1]
            marks[at] = after if is_high or before == after else " "
    return _plausible(text, "".join(marks))


def is_passed_over(line: Pixels, text: str, places: Sequence[float]) -> bool:
    """Tell whether a line has letters that were not read. The model skips those that it does not know."""
    if len(text) < FEWEST_TO_JUDGE:
        return False
    height, width = line.shape[:2]
    middles = np.array([place for place, it in zip(places, text, strict=True) if it != " "]) * width
    skipped = sum(
        middles[0] < left < middles[-1]
        and bottom - top > height / 3 > (right - left) / 3
        and np.abs(middles - (left + right) / 2).min() > (right - left) / 2 + PLACE_ERROR * height
        for left, top, right, bottom in _shapes(line, len(text))
    )
    return skipped >= max(3, SKIPPED_SHARE * len(middles))


def _shapes(line: Pixels, characters: int) -> list[tuple[int, int, int, int]]:
    """Return the box of each letter's ink, from the left. An i's dot goes with its stem."""
    height = line.shape[0]
    _, _, blobs, _ = cv2.connectedComponentsWithStats(_ink(line))
    shapes: list[tuple[int, int, int, int]] = []
    for left, top, wide, high, area in sorted(blobs[1 : 4 * characters].tolist()):
        if area < 4 or (top == 0 and high < height / 3) or top > height * 0.8:  # dust, or of the next line
            continue
        if shapes and min(shapes[-1][2] - left, wide) > min(wide, shapes[-1][2] - shapes[-1][0]) / 2:
            x0, y0, x1, y1 = shapes.pop()
            shapes.append((x0, min(y0, top), max(x1, left + wide), max(y1, top + high)))
        else:
            shapes.append((left, top, left + wide, top + high))
    return shapes


def _extents(line: Pixels, text: str, places: Sequence[float]) -> dict[int, tuple[float, float]]:
    """Find the top and the bottom of each character whose ink is apart from that of the others."""
    shapes, width = _shapes(line, len(text)), line.shape[1]
    written = [at for at, character in enumerate(text) if character != " "]
    if len(shapes) == len(written):
        return {at: (top, bottom) for at, (_, top, _, bottom) in zip(written, shapes, strict=True)}
    middles = np.array([places[at] for at in written]) * width
    return {
        written[int(np.abs(middles - (left + right) / 2).argmin())]: (top, bottom)
        for left, top, right, bottom in shapes
        if np.count_nonzero((middles > left) & (middles < right)) < 2
    }


def _plausible(text: str, marks: str) -> str:
    """Unmark what lies within a word or a number, where a blot is likelier than a script."""
    for found in re.finditer(r"\S+", marks):
        before, after = text[: found.start()], text[found.end() :]
        is_letters = text[found.start() : found.end()].isalpha()
        goes_on = marks[found.end() + 1 : found.end() + 2].strip() == "" and after[:1].isalpha()
        is_in_word = is_letters and (
            goes_on
            or (re.search("[A-Za-z]{3}$", before) and marks[found.start() - 3 : found.start()] == " " * 3)
        )
        is_in_capitals = is_letters and re.search("[A-Z]{3}$", text[: found.end()])
        if is_in_word or is_in_capitals or (text[found.end() - 1].isdigit() and after[:1].isdigit()):
            marks = marks[: found.start()] + " " * len(found[0]) + marks[found.end() :]
    return marks if marks.strip() else ""


def fractions_in(picture: Pixels, outlines: Pixels) -> Iterator[tuple[int, int]]:
    """Yield the numerator and the denominator of each pair of lines that has a bar between them."""
    if not 2 <= len(outlines) <= MAX_LINES:
        return
    (lefts, tops), (rights, bottoms) = outlines.min(axis=1).T, outlines.max(axis=1).T
    middles, levels, heights = (lefts + rights) / 2, (tops + bottoms) / 2, bottoms - tops
    drop = (levels[None] - levels[:, None]) / heights[:, None]
    is_stacked = (
        (np.abs(middles[None] - middles[:, None]) < 0.3 * heights[:, None]) & (drop > 0.7) & (drop < 1.7)
    )
    for upper, lower in np.argwhere(is_stacked).tolist():
        margin = int(0.5 * min(heights[upper], heights[lower]))
        left, right = int(min(lefts[[upper, lower]])), int(max(rights[[upper, lower]]))
        start = max(0, left - margin)
        strip = picture[int(levels[upper]) : int(levels[lower]), start : right + margin]
        if strip.size and _has_bar(_ink(strip), left - start + margin, right - start - margin):
            yield upper, lower


def _has_bar(ink: Pixels, start: int, end: int) -> bool:
    """Tell whether a thin line runs from `start` to `end`, touches nothing, and goes on no further."""
    height, width = ink.shape
    _, _, blobs, _ = cv2.connectedComponentsWithStats(ink)
    return any(
        0 < left <= start
        and end <= left + wide < width
        and high < min(height, wide) / 5
        and 0 < top < height - high
        for left, top, wide, high, _ in blobs[1:].tolist()
    )
