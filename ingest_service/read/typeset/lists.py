"""Recognises the bullets and numbers that begin the items of a list."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ingest_service.read.document import latex
from ingest_service.read.document.characters import UNREADABLE
from ingest_service.read.document.layout import Box
from ingest_service.read.typeset.lines import TextLine, joined
from ingest_service.read.typeset.runs import Run

BULLETS = frozenset("•●○◦▪▫■□◼◻▶►▸▹▷‣⁃◆◇♦❖➢➤❑❏⚫∙")
DASHES = frozenset([*"-–—−*∗⋆★·", UNREADABLE])  # bullets only at the start of a line
NUMBER = re.compile(r"(?:[0-9]{1,2}|[a-z]|[ivx]{1,4})[.)]|\((?:[0-9]{1,2}|[a-z]|[ivx]{1,4})\)")
LINE_NUMBER = re.compile(r"[0-9]{1,3}:")
FARTHEST_TEXT = 4.0


class Item(NamedTuple):
    label: str  # its number, or empty for a bullet
    left: float  # of the marker
    text: TextLine


def is_marker(line: TextLine) -> bool:
    text = line.characters
    return text in BULLETS or text in DASHES or bool(NUMBER.fullmatch(text) or LINE_NUMBER.fullmatch(text))


def without_marker(row: list[TextLine]) -> list[TextLine]:
    return row[1:] if is_marker(row[0]) else row


def with_bullets_joined(lines: list[TextLine]) -> list[TextLine]:
    """Join each bullet to its text, so that it is not taken for a cell of a table."""
    result: list[TextLine] = []
    for line in lines:
        last = result[-1] if result else None
        if last and last.characters in BULLETS and line.characters not in BULLETS and is_text_of(last, line):
            result[-1] = joined([last, line])
        else:
            result.append(line)
    return result


def is_text_of(marker: TextLine, line: TextLine) -> bool:
    is_level = line.top < (marker.top + marker.bottom) / 2 < line.bottom
    return is_level and 0 <= line.left - marker.right < FARTHEST_TEXT * line.size


def in_columns(dots: Sequence[Box]) -> list[Box]:
    """Keep the dots that have their like straight above or below, as bullets do and arrowheads seldom."""
    heights = defaultdict(set)
    for dot in dots:
        heights[round(dot.left), round(dot.right)].add(round(dot.top))
    return [dot for dot in dots if len(heights[round(dot.left), round(dot.right)]) > 1]


def item_of(line: TextLine, dots: Sequence[Box]) -> Item | None:
    """Return the item that the line begins, if it has a marker, or one of the `dots` before it."""
    runs = line.runs
    count = next((at for at in range(1, min(len(runs), 6)) if _is_apart(runs[at - 1], runs[at])), 0)
    marker = "".join(run.text for run in runs[:count])
    first = runs[0]
    if first.text in BULLETS and len(runs) > 1:
        return Item("", line.left, TextLine(runs[1:]))
    if runs[-1].text in BULLETS and len(runs) > 1 and line.pieces[0].text in BULLETS:  # right to left
        return Item("", -line.right, TextLine(runs[:-1]))
    is_sign = (
        first.font.is_math and marker in ("−", "·", "∗") and runs[1].left - first.right < 0.35 * line.size
    )
    is_sign = is_sign or (marker[:1] == "(" and runs[count].text[:1] in {*latex.RELATIONS, *"+−·⋅×"})
    if count and not is_sign and (marker in DASHES or NUMBER.fullmatch(marker)):
        return Item("" if marker in DASHES else marker, line.left, TextLine(runs[count:]))
    for dot in dots:
        if line.top < (dot.top + dot.bottom) / 2 < line.baseline and dot.height < 1.3 * line.size:
            if marker.isdigit() and dot.left < first.middle < dot.right:  # a number on a ball
                return Item(f"{marker}.", dot.left, TextLine(runs[count:]))
            if 0 < line.left - dot.right < 1.2 * line.size and 0.2 < dot.height / line.size < 0.8:
                return Item("", dot.left, line)
    return None


def _is_apart(run: Run, following: Run) -> bool:
    is_dash = run.text in ("–", "—") and following.text[:1].isupper()
    return is_dash or following.left - run.right > 0.15 * following.size
