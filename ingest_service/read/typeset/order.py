"""Puts a page's blocks in reading order: down each column, but along the rows of a grid of labels."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ingest_service.read.document.layout import Block, Box, around

MAX_BLOCKS = 300  # more are the labels of a map or a plot, which have no order
CELL_CHARACTERS = 24
SAME_ROW = 0.006


class _Placed(NamedTuple):
    position: int
    box: Box
    characters: int


def reading_order(groups: Sequence[Sequence[Block]], is_drawn: bool = False) -> list[int]:
    """Return the groups' positions in the order in which they are read. Each is in order within.

    With `is_drawn`, they are given as their author's program drew them, which settles doubtful cases.
    """
    if len(groups) > MAX_BLOCKS:
        return list(range(len(groups)))
    lines = ([line for block in group for line in block.lines] for group in groups)
    placed = [
        _Placed(at, around(it.box for it in own), sum(len(it.text) for it in own))
        for at, own in enumerate(lines)
    ]
    # The columns of a header or a footer say nothing about those of the page.
    bands = _by_margin(placed)
    return [block.position for band in bands for block in _ordered(band, is_drawn)]


def _by_margin(blocks: list[_Placed]) -> list[list[_Placed]]:
    body = [it for it in blocks if not it.box.is_small_print]
    top, bottom = min((it.box.top for it in body), default=0), max((it.box.bottom for it in body), default=1)
    header = [it for it in blocks if it.box.is_small_print and it.box.bottom <= top]
    footer = [it for it in blocks if it.box.is_small_print and it.box.top >= bottom]
    return [header, [it for it in blocks if it not in header and it not in footer], footer]


def _ordered(blocks: list[_Placed], is_drawn: bool) -> list[_Placed]:
    # Such as a centred formula between two short lines. Columns would be drawn with a step back up.
    if len(blocks) < 2 or (
        is_drawn
        and all(
            b.box.top - a.box.top > SAME_ROW and b.box.bottom > a.box.bottom
            for a, b in pairwise(sorted(blocks))
        )
    ):
        return sorted(blocks)
    parts = _columns(blocks) or _stretches(blocks)
    if len(parts) < 2:
        parts = _apart(blocks, _across)  # one row of a table
    if len(parts) < 2:  # they overlap, as the parts of a formula do
        return sorted(blocks)
    return [block for part in parts for block in _ordered(part, is_drawn)]


def _stretches(blocks: list[_Placed]) -> list[list[_Placed]]:
    """From top to bottom. Rows that share a gutter stay together, or their columns would be interleaved."""
    stretches: list[list[_Placed]] = []
    for row in _apart(blocks, _down):
        if stretches and all(len(_apart(part, _across)) > 1 for part in (stretches[-1], stretches[-1] + row)):
            stretches[-1] += row
        else:
            stretches.append(row)
    return [part for found in stretches for part in ([found] if _columns(found) else _apart(found, _down))]


def _columns(blocks: list[_Placed]) -> list[list[_Placed]]:
    """None unless some of them stand side by side, and are not the cells of a table."""
    columns, rows = _apart(blocks, _across), _apart(blocks, _down)
    full_rows = [row for row in rows if len(row) > 1]
    if len(columns) < 2 or not full_rows:
        return []
    in_line = [row for row in full_rows if _spread([block.box.top for block in row]) < SAME_ROW]
    narrowest = min(median(block.characters for block in column) for column in columns)
    is_table = len(in_line) >= max(2, 0.6 * len(rows)) and narrowest < CELL_CHARACTERS
    return [] if is_table else columns


def _apart(blocks: list[_Placed], extent: Callable[[Box], tuple[float, float]]) -> list[list[_Placed]]:
    """The groups with a clear gap between them."""
    groups: list[list[_Placed]] = []
    reached = float("-inf")
    for block in sorted(blocks, key=lambda block: extent(block.box)):
        start, end = extent(block.box)
        if start > reached:
            groups.append([])
        groups[-1].append(block)
        reached = max(reached, end)
    return groups


def _across(box: Box) -> tuple[float, float]:
    return box.left, box.right


def _down(box: Box) -> tuple[float, float]:
    overlap = min(box.height / 4, 0.012)  # the boxes of neighbouring lines touch
    return box.top + overlap, box.bottom - overlap


def _spread(values: list[float]) -> float:
    return max(values) - min(values)
