"""Puts a page's lines in reading order: down each column, but along the rows of a table."""

from collections.abc import Callable, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from ingest_service.read.document.layout import Box, Line, around

MAX_BLOCKS = 300  # more are the labels of a map or a plot, which have no order
CELL_CHARACTERS = 24
SAME_ROW = 0.006


class Block(NamedTuple):
    position: int
    box: Box
    lines: list[Line]


def in_reading_order(lines: Sequence[Line]) -> list[Line]:
    groups = [list(group) for _, group in groupby(lines, lambda line: line.block)]
    if len(groups) > MAX_BLOCKS:
        return list(lines)
    blocks = [Block(at, around(line.box for line in group), group) for at, group in enumerate(groups)]
    return [line for block in _ordered(blocks) for line in block.lines]


def _ordered(blocks: list[Block]) -> list[Block]:
    parts = _columns(blocks) or _stretches(blocks)
    if len(parts) < 2:
        parts = _apart(blocks, _across)  # one row of a table
    if len(parts) < 2:  # they overlap, as the parts of a formula do
        return sorted(blocks)
    return [block for part in parts for block in _ordered(part)]


def _stretches(blocks: list[Block]) -> list[list[Block]]:
    """From top to bottom. Rows that share a gutter stay together, or their columns would be interleaved."""
    stretches: list[list[Block]] = []
    for row in _apart(blocks, _down):
        if stretches and all(len(_apart(part, _across)) > 1 for part in (stretches[-1], stretches[-1] + row)):
            stretches[-1] += row
        else:
            stretches.append(row)
    return [part for found in stretches for part in ([found] if _columns(found) else _apart(found, _down))]


def _columns(blocks: list[Block]) -> list[list[Block]]:
    """None unless some of them stand side by side, and are not the cells of a table."""
    columns, rows = _apart(blocks, _across), _apart(blocks, _down)
    full_rows = [row for row in rows if len(row) > 1]
    if len(columns) < 2 or not full_rows:
        return []
    in_line = [row for row in full_rows if _spread([block.box.top for block in row]) < SAME_ROW]
    narrowest = min(median(_characters(block) for block in column) for column in columns)
    is_table = len(in_line) >= max(2, 0.6 * len(rows)) and narrowest < CELL_CHARACTERS
    return [] if is_table else columns


def _apart(blocks: list[Block], extent: Callable[[Box], tuple[float, float]]) -> list[list[Block]]:
    """The groups with a clear gap between them."""
    groups: list[list[Block]] = []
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


def _characters(block: Block) -> int:
    return sum(len(line.text) for line in block.lines)


def _spread(values: list[float]) -> float:
    return max(values) - min(values)
