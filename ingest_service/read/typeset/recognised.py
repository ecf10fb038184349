"""Turns the lines that OCR read into blocks."""

import json
import re
from dataclasses import dataclass
from statistics import median

from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import Block, Box, PageLayout, View, around, on_page
from ingest_service.read.typeset.lines import TextLine, rows_of
from ingest_service.read.typeset.page import blocks_of_lines
from ingest_service.read.typeset.runs import ASCENT, DESCENT, Graphics, Run

LETTER_WIDTH = 0.5
BOX_HEIGHT = 1.3  # the detector leaves a margin around a line
HEIGHT = 100  # of the picture, in the units in which its font sizes are given
# What a script that OCR does not know comes out as: words that mix Latin with Greek or Cyrillic letters.
MIXED_WORD = re.compile(r"[a-zA-Zà-ÿ][\u0370-\u04ff]+[a-zà-ÿ]|[\u0370-\u04ff][a-zà-ÿ]+[\u0370-\u04ff]")
BADGE = re.compile(r"(?:\W*(?:CC|cc|BY|SA|NC|ND))+\W*")  # of a Creative Commons licence


@dataclass(frozen=True)
class Recognised:
    blocks: list[Block]
    is_partial: bool = False  # the picture has writing that could not be read


def recognised_in(output: bytes, view: View, layout: PageLayout) -> Recognised:
    """Read OCR's answer for a view of a page."""
    if not output:
        return Recognised([], is_partial=True)
    found = [(text, Box(*line["box"])) for line in json.loads(output) if (text := clean(line["text"]))]
    found = [(text, box) for text, box in found if box.width > 0 and box.height > 0]
    area = around(view.boxes)
    known = [line.box for line in layout.lines] if view.with_text else []
    found = [
        (text, box)
        for text, box in found
        if not _is_within(_on(area, box), known) and not BADGE.fullmatch(text)
    ]
    mixed = sum(bool(MIXED_WORD.search(text)) for text, _ in found)
    is_foreign = 3 * mixed >= len(found) > 0  # then the other lines only look right
    legible = [] if is_foreign else [(text, box) for text, box in found if not MIXED_WORD.search(text)]
    return Recognised(_blocks(legible, area) if legible else [], is_partial=bool(mixed))


def _on(area: Box, box: Box) -> Box:
    """Turn shares of an area of the page into shares of the page."""
    left, right = (area.left + area.width * x for x in (box.left, box.right))
    top, bottom = (area.top + area.height * y for y in (box.top, box.bottom))
    return on_page((left, top, right, bottom))


def _is_within(box: Box, others: list[Box]) -> bool:
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    return any(it.left < x < it.right and it.top < y < it.bottom for it in others)


def _blocks(found: list[tuple[str, Box]], area: Box) -> list[Block]:
    # The boxes are shares of the picture. The letters' usual shape gives its proportions.
    width = HEIGHT * median(
        LETTER_WIDTH * len(text) * box.height / BOX_HEIGHT / box.width for text, box in found
    )
    usual = median(box.height for _, box in found)

    def place(box: Box) -> Box:
        return _on(area, Box(box.left / width, box.top / HEIGHT, box.right / width, box.bottom / HEIGHT))

    lines = []
    for text, box in found:
        height = usual if 0.7 < box.height / usual < 1.35 else box.height  # it varies with the letters
        size, level = HEIGHT * height / BOX_HEIGHT, HEIGHT * (box.top + box.bottom) / 2
        lines.append(TextLine(_words(text, width * box.left, width * box.right, level + 0.3 * size, size)))
    lines = [line for row in rows_of(lines) for line in row]
    for order, line in enumerate(lines):
        line.order = order
    return blocks_of_lines(lines, Graphics(), place, is_drawn=False)


def _words(text: str, left: float, right: float, baseline: float, size: float) -> list[Run]:
    step, top, bottom = (right - left) / len(text), baseline - ASCENT * size, baseline + DESCENT * size
    return [
        Run(
            word[0],
            follows_space=True,
            left=left + step * word.start(),
            right=left + step * word.end(),
            top=top,
            bottom=bottom,
            baseline=baseline,
            size=size,
        )
        for word in re.finditer(r"\S+", text)
    ]
