"""Turns the lines that OCR read into blocks."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, median
from typing import Any

from ingest_service.read.document import latex, parsing
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import Block, BlockKind, Box, PageLayout, View, around, on_page
from ingest_service.read.document.pieces import Font
from ingest_service.read.typeset.lines import GUTTER, SPACE, TextLine, formula_of, rows_of, split_where
from ingest_service.read.typeset.order import reading_order
from ingest_service.read.typeset.page import blocks_of_lines
from ingest_service.read.typeset.runs import ASCENT, DESCENT, Graphics, Run, formula_run

Reading = dict[str, Any]  # a line of OCR's answer, as the sidecar's contract describes it

LETTER_WIDTH = 0.5
BOX_HEIGHT = 1.3  # the detector leaves a margin around a line
HEIGHT = 100  # of the picture, in the units in which its font sizes are given
SCRIPT_SIZE = 0.7
SCRIPT_SHIFTS = {" ": 0, "^": -0.4, "_": 0.2}
TYPEWRITER = Font(is_monospaced=True)
LONG_LINE, UNEVEN, PITCH_SPREAD = 10, 0.75, 0.04
FORMULA = re.compile(r"[∑∏∫√∂∈∉⊆⊂∪∩≠]|[_^]\{|\\frac|[α-ω].{0,9}[=<>≤≥≈]|[=<>≤≥≈].{0,9}[α-ω]")
BADGE = re.compile(r"(?:\W*(?:CC|cc|BY|SA|NC|ND))+\W*")  # of a Creative Commons licence


@dataclass(frozen=True)
class Recognised:
    blocks: list[Block]
    is_partial: bool = False  # the picture has writing that could not be read
    has_formulas: bool = False  # which OCR often gets wrong, however sure it is


def recognised_in(output: bytes, view: View, layout: PageLayout) -> Recognised:
    """Read OCR's answer for a view of a page."""
    if not output:
        return Recognised([], is_partial=True)
    readings, area = json.loads(output), around(view.boxes)
    if readings and readings[0].get("is_markdown"):
        box = _on(area, Box(*readings[0]["box"]))
        written = parsing.blocks_in(readings[0]["text"], with_notes=True)
        return Recognised(
            [it._replace(lines=[line._replace(box=box) for line in it.lines]) for it in written]
        )
    known = [line.box for line in layout.lines] if view.with_text else []
    boxes = {at: box for at, it in enumerate(readings) if (box := Box(*it["box"])).width > 0 < box.height}
    new = {at: readings[at] for at, box in boxes.items() if not _is_within(_on(area, box), known)}
    legible = {at: it for at, it in new.items() if (text := clean(it["text"])) and not BADGE.fullmatch(text)}
    is_partial = any(not reading["text"] for reading in new.values())
    by_picture: dict[Box | None, dict[int, Reading]] = defaultdict(dict)
    smallest_first = sorted(view.boxes, key=lambda box: box.area)
    for at, reading in legible.items():
        holders = (it for it in smallest_first if _is_within(_on(area, boxes[at]), [it]))
        by_picture[next(holders, None)][at] = reading
    groups = [_blocks(own, boxes, area) for own in by_picture.values()]
    groups = [blocks for blocks in groups if blocks]
    blocks = [block for at in reading_order(groups) for block in groups[at]]
    lines = (line for block in blocks if block.kind is not BlockKind.CODE for line in block.lines)
    return Recognised(blocks, is_partial, any(FORMULA.search(line.text) for line in lines))


def _on(area: Box, box: Box) -> Box:
    """Turn shares of an area of the page into shares of the page."""
    left, right = (area.left + area.width * x for x in (box.left, box.right))
    top, bottom = (area.top + area.height * y for y in (box.top, box.bottom))
    return on_page((left, top, right, bottom))


def _is_within(box: Box, others: list[Box]) -> bool:
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    return any(it.left < x < it.right and it.top < y < it.bottom for it in others)


def _blocks(readings: dict[int, Reading], boxes: dict[int, Box], area: Box) -> list[Block]:
    # The boxes are shares of the picture. The letters' usual shape gives its proportions.
    shapes = (len(it["text"]) * boxes[at].height / boxes[at].width for at, it in readings.items())
    width = HEIGHT * LETTER_WIDTH / BOX_HEIGHT * median(shapes)
    usual = median(boxes[at].height for at in readings)

    def place(box: Box) -> Box:
        return _on(area, Box(box.left / width, box.top / HEIGHT, box.right / width, box.bottom / HEIGHT))

    runs, pitch = {}, _fixed_pitch(readings, boxes)
    for at, reading in readings.items():
        box = boxes[at]
        height = usual if 0.7 < box.height / usual < 1.35 else box.height  # it varies with the letters
        size, level = HEIGHT * height / BOX_HEIGHT, HEIGHT * (box.top + box.bottom) / 2
        left, right, baseline = width * box.left, width * box.right, level + 0.3 * size
        if pitch and height == usual:
            runs[at] = list(_typed_words(reading, left, right, baseline, size, width * pitch))
        else:
            runs[at] = list(_words(reading, left, right, baseline, size))
    for at, reading in readings.items():
        if runs.get(at) and runs.get(below := reading.get("denominator", -1)):
            runs[at] = [_fraction(runs[at], runs.pop(below))]
    parts = (split_where(own, lambda a, b: b.left - a.right > 1.5 * GUTTER * a.size) for own in runs.values())
    lines = [line for row in rows_of(TextLine(part) for own in parts for part in own) for line in row]
    for order, line in enumerate(lines):
        line.order = order
    return blocks_of_lines(lines, Graphics(), place, is_drawn=False)


def _fixed_pitch(readings: dict[int, Reading], boxes: dict[int, Box]) -> float:
    """Return the distance between two characters if a picture is set in a typewriter font, and else 0."""
    long = {at: it["places"] for at, it in readings.items() if len(it.get("places", ())) >= LONG_LINE}
    pitches = []
    for at, places in long.items():
        step = (places[-1] - places[0]) / (len(places) - 1)
        written = (index for index, it in enumerate(readings[at]["text"]) if it != " ")
        if all(abs(places[index] - places[0] - index * step) < UNEVEN * step for index in written):
            pitches.append(step * boxes[at].width)
    usual = median(pitches or [0])
    agreeing = sum(abs(pitch - usual) < PITCH_SPREAD * usual for pitch in pitches)
    return usual if agreeing >= max(3, 0.6 * len(long)) else 0


def _typed_words(
    reading: Reading, left: float, right: float, baseline: float, size: float, pitch: float
) -> Iterator[Run]:
    """Place the words of a line of code."""
    end = float("-inf")
    for word in re.finditer(r"\S+", reading["text"]):
        middles = [left + (right - left) * it for it in reading["places"][word.start() : word.end()]]
        start = max(fmean(middles) - pitch * len(middles) / 2, end + 0.7 * pitch)
        end = start + pitch * len(middles)
        run = Run(
            word[0], TYPEWRITER, follows_space=True, left=start, right=end, baseline=baseline, size=size
        )
        run.top, run.bottom = baseline - ASCENT * size, baseline + DESCENT * size
        yield run


def _words(reading: Reading, left: float, right: float, baseline: float, size: float) -> Iterator[Run]:
    """Place a line's words, and their scripts, as a PDF would have them."""
    text = reading["text"]
    places = reading.get("places") or [(at + 0.5) / len(text) for at in range(len(text))]
    levels = reading.get("levels") or " " * len(text)
    end = float("-inf")
    for word in re.finditer(r"\S+", text):
        start = word.start()
        edge = max(left + (right - left) * places[start] - LETTER_WIDTH * size / 2, end + 2 * SPACE * size)
        end = max(
            left + (right - left) * places[word.end() - 1] + LETTER_WIDTH * size / 2, edge + SPACE * size
        )
        step = (end - edge) / len(word[0])
        for level, group in groupby(range(start, word.end()), levels.__getitem__):
            own = list(group)
            run = Run(text[own[0] : own[-1] + 1], follows_space=own[0] == start, left=edge)
            run.size, run.baseline = (
                size * (1 if level == " " else SCRIPT_SIZE),
                baseline + SCRIPT_SHIFTS[level] * size,
            )
            run.top, run.bottom = run.baseline - ASCENT * run.size, run.baseline + DESCENT * run.size
            run.right = edge = edge + step * len(own)
            yield run


def _fraction(numerator: list[Run], denominator: list[Run]) -> Run:
    text = latex.fraction(formula_of(numerator), formula_of(denominator))
    whole = formula_run(text, numerator + denominator, numerator[0])
    whole.centre_between(whole.top, whole.bottom)
    return whole
