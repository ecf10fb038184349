"""Finds the characters of a page that no reader can see: covered, transparent, or in their ground's colour.

The boxes of what is drawn tell which characters are in doubt. Only those are looked at in a picture.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray

from ingest_service.read.document.layout import Box, around
from ingest_service.read.formats.pdf.drawing import drawn
from ingest_service.read.formats.pdf.paths import Path
from ingest_service.read.formats.pdf.trace import Span, Trace
from ingest_service.read.typeset.lines import split_where

INVISIBLE = 3  # a span's type
FAINTEST = 12 / 255  # the least difference in any colour that can be seen
SMALLEST_POINTS, SMALLEST_SHARE = 1.0, 1 / 400  # of the page's height
LETTER_PIXELS, GROUND_PIXELS, MOST_PIXELS = 12, 4, 1600
UNSEEN_SHARE = 0.6  # of a word's letters; with fewer, a reader can tell the word
THICK_STROKE = 4.0  # points
SNUG = 4  # a picture that stands for a line of text is at most so many times as high
WHITE = (1.0, 1.0, 1.0)
UNKNOWN_COLOUR = (float("nan"),) * 3


def is_scan(trace: Trace, page: Box) -> bool:
    """Tell whether the page is a picture with a scanner's OCR lying invisibly over it."""
    is_layer = 2 * sum(map(_is_transparent, trace.spans)) > len(trace.spans)
    return is_layer and 4 * sum(box.area for box in trace.pictures) > page.area


def unseen_in(page: pymupdf.Page, trace: Trace, paths: Sequence[Path], has_all: bool) -> dict[int, set[int]]:
    """Return the positions of the unseen characters, by the position of their span.

    Unless `paths` are all that the page has, any character may be covered.
    """
    whole, shapes = Box(*page.rect), _Shapes(trace, paths)
    smallest, has_ocr = min(SMALLEST_POINTS, SMALLEST_SHARE * whole.height), is_scan(trace, whole)
    unseen: dict[int, set[int]] = {}
    doubtful: dict[int, bool] = {}  # whether something is drawn over it
    for at, span in enumerate(trace.spans):
        box = Box(*span.traced["bbox"])
        if _is_transparent(span):
            holders = (it for it in trace.pictures if _holds(it, box))
            is_seen = any(has_ocr or it.height < SNUG * box.height for it in holders)
        else:
            is_seen = max(box.height, span.traced["size"]) >= smallest
            is_covered, is_faint = shapes.doubts(span, box)
            is_covered = is_covered or not has_all or span.opacity < span.traced["opacity"]
            if is_seen and (is_covered or is_faint) and _holds(whole, box, partly=True):
                doubtful[at] = is_covered
        if not is_seen:
            unseen[at] = set(range(len(span.traced["chars"])))
    if covered := {at: trace.spans[at] for at, is_covered in doubtful.items() if is_covered}:
        look = _Look(page, list(covered.values()), LETTER_PIXELS)
        unseen |= {at: look.covered(span, list(shapes.overwritten(span))) for at, span in covered.items()}
    if faint := {at: trace.spans[at] for at in doubtful if at not in covered}:
        look = _Look(page, list(faint.values()), GROUND_PIXELS)
        unseen |= {at: look.faint(span) for at, span in faint.items()}
    return unseen


def _is_transparent(span: Span) -> bool:
    return span.traced["type"] == INVISIBLE or span.opacity < FAINTEST


def _holds(outer: Box, box: Box, partly: bool = False) -> bool:
    if partly:
        return (
            outer.left < box.right
            and box.left < outer.right
            and outer.top < box.bottom
            and box.top < outer.bottom
        )
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    return outer.left <= x <= outer.right and outer.top <= y <= outer.bottom


def _colour(values: Sequence[float] | None) -> Sequence[float]:
    return values if values and len(values) == 3 else UNKNOWN_COLOUR


class _Shapes:
    """All that a page draws besides its text."""

    def __init__(self, trace: Trace, paths: Sequence[Path]) -> None:
        self._spans = trace.spans
        rows: list[Sequence[float]] = [(*box, order, *UNKNOWN_COLOUR, False) for box, order in trace.images]
        for path in paths:
            left, top, right, bottom = path["rect"]
            if "f" in path["type"] and path.get("fill_opacity", 1) >= FAINTEST:  # not a text box's clear fill
                is_solid = path.get("fill_opacity") == 1 and [it[0] for it in path["items"][:2]] == ["re"]
                colour = _colour(path.get("fill")) if path.get("fill_opacity") == 1 else UNKNOWN_COLOUR
                rows.append((left, top, right, bottom, path["seqno"], *colour, is_solid))
            elif (reach := (path.get("width") or 0) / 2) >= THICK_STROKE / 2:
                edges = (left - reach, top - reach, right + reach, bottom + reach)
                rows.append((*edges, path["seqno"], *_colour(path.get("color")), False))
        self._rows = np.array(rows, float).reshape(-1, 9)

    def _touching(self, span: Span, box: Box) -> NDArray[Any]:
        """Return the shapes that reach far enough into a span's box to hide a letter."""
        rows, least = self._rows, 0.4 * span.traced["size"]
        wide = np.minimum(rows[:, 2], box.right) - np.maximum(rows[:, 0], box.left)
        high = np.minimum(rows[:, 3], box.bottom) - np.maximum(rows[:, 1], box.top)
        return rows[(wide > min(least, box.width / 2)) & (high > min(least, box.height / 2))]

    def doubts(self, span: Span, box: Box) -> tuple[bool, bool]:
        """Tell whether a shape lies over the span, and whether what lies under it may have its colour."""
        colour, order = _colour(span.traced["color"]), span.traced["seqno"]
        grounds, is_covered = [WHITE], False
        for left, top, right, bottom, when, *own, is_solid in sorted(
            self._touching(span, box).tolist(), key=lambda row: row[4]
        ):
            is_whole = (
                is_solid
                and left <= box.left
                and box.right <= right
                and top <= box.top
                and box.bottom <= bottom
            )
            is_covered = is_covered or when > order
            grounds = grounds if when > order else [own] if is_whole else [*grounds, own]
        contrasts = (max(abs(a - b) for a, b in zip(colour, it, strict=True)) for it in grounds)
        return is_covered, not all(span.opacity * contrast >= FAINTEST for contrast in contrasts)

    def overwritten(self, span: Span) -> Iterator[Box]:
        """Yield the letters that were written on a shape that lies over this span, as corrections are."""
        box, order = Box(*span.traced["bbox"]), span.traced["seqno"]
        rows = self._touching(span, box)
        covers = rows[rows[:, 4] > order].tolist()
        for other in self._spans if covers else ():
            later = other.traced["seqno"]
            if later > order and not _is_transparent(other) and _holds(box, Box(*other.traced["bbox"]), True):
                between = [Box(*row[:4]) for row in covers if row[4] < later]
                letters = (Box(*it[3]) for it in other.traced["chars"])
                yield from (it for it in letters if any(_holds(cover, it) for cover in between))


class _Look:
    """The part of a page where these spans are, drawn with its text and without."""

    def __init__(self, page: pymupdf.Page, spans: Sequence[Span], letter_pixels: int) -> None:
        size = max(1, min(span.traced["size"] for span in spans))
        left, top, right, bottom = around(Box(*span.traced["bbox"]) for span in spans)
        self._page = page
        self._part = Box(*(page.rect & (left - size, top - size, right + size, bottom + size)))
        self._scale = min(letter_pixels / size, MOST_PIXELS / max(self._part.width, self._part.height, 1))

    def _pixels(self, with_text: bool) -> NDArray[Any]:
        pixels = drawn(self._page, self._scale, self._part, with_text)
        self._corner = pixels.x, pixels.y
        return np.frombuffer(pixels.samples, np.uint8).reshape(pixels.height, pixels.width, 3) / np.float32(
            255
        )

    @cached_property
    def _ground(self) -> NDArray[Any]:
        return self._pixels(with_text=False)

    @cached_property
    def _ink(self) -> NDArray[Any]:
        return np.abs(self._pixels(with_text=True) - self._ground).max(axis=2)

    def _within(self, pixels: NDArray[Any], box: Box) -> NDArray[Any]:
        left, right = (max(0, int(edge * self._scale) - self._corner[0]) for edge in (box.left, box.right))
        top, bottom = (max(0, int(edge * self._scale) - self._corner[1]) for edge in (box.top, box.bottom))
        return pixels[top : bottom + 1, left : right + 1]

    def faint(self, span: Span) -> set[int]:
        """Return the positions of the characters that have the colour of their ground."""

        def contrast(box: Box) -> NDArray[Any]:
            return span.opacity * np.abs(self._within(self._ground, box) - _colour(span.traced["color"])).max(
                axis=2
            )

        if not (contrast(Box(*span.traced["bbox"])) < FAINTEST).any():
            return set()
        return _words_where(span, lambda box: _is_blank(contrast(box)))

    def covered(self, span: Span, overwritten: list[Box]) -> set[int]:
        """Return the positions of the characters that leave no trace in the picture."""

        def is_covered(box: Box) -> bool:
            return _is_blank(self._within(self._ink, box)) or any(_holds(it, box, True) for it in overwritten)

        return _words_where(span, is_covered)


def _is_blank(differences: NDArray[Any]) -> bool:
    return bool(differences.size) and differences.max() < FAINTEST


def _words_where(span: Span, is_unseen: Callable[[Box], bool]) -> set[int]:
    """Return the positions of the words most of whose letters are unseen, and of such signs."""
    characters, size = span.traced["chars"], span.traced["size"]

    def is_parted(at: int, following: int) -> bool:
        (one, _, _, box), (other, _, _, next_box) = characters[at], characters[following]
        gap = max(next_box[0] - box[2], box[0] - next_box[2], next_box[1] - box[3], box[1] - next_box[3])
        return gap > size / 6 or not (chr(one) + chr(other)).isalnum()

    def is_hidden(at: int, slack: float) -> bool:
        left, top, right, bottom = box = Box(*characters[at][3])
        x, y = 0.3 * box.width, 0.35 * box.height  # its neighbours reach into its box
        if chr(characters[at][0]).isalnum():
            return is_unseen(Box(left + x, top + y, right - x, bottom - y))
        return is_unseen(
            Box(left + x - slack, top + y - 2 * slack, right - x + slack, bottom - y / 2 + 2 * slack)
        )

    words = split_where((at for at, it in enumerate(characters) if not chr(it[0]).isspace()), is_parted)
    # A large sign hangs below its box, and an accent has no width. Among unseen words, that matters less.
    unseen: set[int] = set()
    for slack in (size / 4, 0):
        mostly = (it for it in words if sum(is_hidden(at, slack) for at in it) > UNSEEN_SHARE * len(it))
        if not (unseen := {at for word in mostly for at in word}):
            break
    return unseen
