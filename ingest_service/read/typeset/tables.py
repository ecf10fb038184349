"""Finds tables: by their rules and shaded cells, or else by rows whose cells line up."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from ingest_service.read.document import latex
from ingest_service.read.typeset import code, columns, lists
from ingest_service.read.typeset.columns import Grid
from ingest_service.read.typeset.lines import TextLine, rows_of, split_where
from ingest_service.read.typeset.runs import Graphics, Rule, joined_rules

TOUCHING = 2.0  # points
SAME_WIDTH = 4.0  # points
MAX_FRAMES = 40
MAX_SPANNING = 0.2
LEAST_FILLED = 0.25
ROW_DISTANCE = 3.0
SHORT_CELL = 24  # characters


class Table(NamedTuple):
    grid: Grid

    @property
    def lines(self) -> list[TextLine]:
        return [line for row in self.grid for cell in row for line in cell]


def ruled_tables(lines: list[TextLine], graphics: Graphics) -> tuple[list[Table], list[TextLine]]:
    """Return the tables that rules of one width mark out, and the lines outside them."""
    rules, uprights = list(graphics.rules), list(graphics.uprights)
    for left, top, right, bottom in graphics.rectangles:
        rules += [Rule(top, left, right), Rule(bottom, left, right)]
        uprights += [Rule(left, top, bottom), Rule(right, top, bottom)]
    # What crosses the whole page belongs to its template.
    rules = [it for it in joined_rules(rules, TOUCHING) if it.end - it.start < 0.99 * graphics.width]
    frames = [frame for frame in _of_one_width(rules) if len(frame) > 1]
    frames.sort(key=lambda frame: (-len(frame), frame[0].start - frame[0].end))
    uprights = joined_rules(uprights, TOUCHING) if frames else []
    tables = []
    for frame in frames[:MAX_FRAMES]:
        for table in _tables_in(frame, lines, uprights):
            taken = {run for line in table.lines for run in line.runs}
            lines = [line for line in lines if line.runs[0] not in taken]
            tables.append(table)
    return tables, lines


def _of_one_width(rules: list[Rule]) -> Iterator[list[Rule]]:
    by_start = sorted(rules, key=lambda rule: rule.start)
    for alike in split_where(by_start, lambda one, other: other.start - one.start > SAME_WIDTH):
        by_end = sorted(alike, key=lambda rule: rule.end)
        yield from map(sorted, split_where(by_end, lambda one, other: other.end - one.end > SAME_WIDTH))


def _tables_in(frame: list[Rule], lines: list[TextLine], uprights: list[Rule]) -> Iterator[Table]:
    left, right = frame[0].start - SAME_WIDTH, frame[0].end + SAME_WIDTH
    edges = [rule.position for rule in frame]
    inner = [it for it in uprights if left + 2 * SAME_WIDTH < it.position < right - 2 * SAME_WIDTH]
    inner = [it for it in inner if it.start < edges[-1] and it.end > edges[0]]
    # A band is what lies between two rules. The first and the last row may have none on their outside.
    bands: dict[int, list[TextLine]] = defaultdict(list)
    for line in lines:
        level = line.baseline - 0.3 * line.size
        if (
            line.left < right
            and line.right > left
            and edges[0] - 1.2 * line.size < level < edges[-1] + 1.2 * line.size
        ):
            bands[bisect_right(edges, level)].append(line)
    if len(bands) < 2:
        return
    is_grid = any(it.end - it.start > 0.9 * (edges[-1] - edges[0]) for it in inner) and len(edges) > 2
    stretches: list[list[list[list[TextLine]]]] = [[]]
    for at in range(len(edges) + 1):
        top, bottom = edges[max(at - 1, 0)], edges[min(at, len(edges) - 1)]
        borders = [it.position for it in inner if it.start < top + TOUCHING and it.end > bottom - TOUCHING]
        rows = rows_of(cell for line in bands[at] for cell in _cut(line, borders))
        if _is_band(rows, left, right, bottom - top, bool(borders) and top < bottom):
            stretches[-1].append(rows)
        elif rows or not stretches[-1] or bottom - top > 2 * ROW_DISTANCE * stretches[-1][-1][0][0].size:
            stretches.append([])
    for stretch in stretches:
        divided = [at for at, rows in enumerate(stretch) if _has_columns(rows)]
        if len(divided) > 1 and (
            table := _table(stretch[divided[0] : divided[-1] + 1], [it.position for it in inner], is_grid)
        ):
            yield table


def _has_columns(rows: list[list[TextLine]]) -> bool:
    lines = [line for row in rows for line in lists.without_marker(row)]
    return bool(lines) and max(line.left for line in lines) > min(line.right for line in lines)


def _cut(line: TextLine, borders: list[float]) -> list[TextLine]:
    if not (crossed := [x for x in borders if line.left < x < line.right]):
        return [line]
    parts = split_where(
        line.runs, lambda one, other: any(one.right - 1 <= x <= other.left + 1 for x in crossed)
    )
    return list(map(TextLine, parts))


def _is_band(rows: list[list[TextLine]], left: float, right: float, height: float, is_divided: bool) -> bool:
    if not rows or any(row[0].left < left or row[-1].right > right for row in rows):
        return False
    if is_divided:
        return True
    is_filled = height < (2 * len(rows) + 2) * rows[0][0].size
    is_prose = len(rows) > 1 and (
        all(len(row) == 1 for row in rows) or (code.is_listing(rows) and code.is_indented(rows))
    )
    return is_filled and not is_prose


def _table(
    bands: Sequence[list[list[TextLine]]], borders: Sequence[float] = (), is_grid: bool = False
) -> Table | None:
    rows = [row for band in bands for row in band]
    if columns.spanning_share(rows) > MAX_SPANNING or (code.is_listing(rows) and not is_grid):
        return None
    grid = columns.grid_of(rows, borders)
    if sum(map(len, rows)) < LEAST_FILLED * len(grid) * len(grid[0]):  # such as the labels of a plot
        return None
    orders = [[line.order for line in row] for row in rows]
    starts = set(accumulate(map(len, bands), initial=0))
    # A cell's lines are drawn before the next cell, so those of one row interleave.
    latest = list(accumulate(map(max, orders), max))
    earliest = list(accumulate(map(min, reversed(orders)), min))[::-1]
    interleaved = {at for at in range(1, len(rows)) if earliest[at] < latest[at - 1]}
    if interleaved & starts:  # it is not drawn row by row
        interleaved = set()
    merged: Grid = []
    for at, cells in enumerate(grid):
        if at not in starts and (at in interleaved or _goes_on(merged[-1], cells, len(bands) > 2)):
            merged[-1] = [above + below for above, below in zip(merged[-1], cells, strict=True)]
        else:
            merged.append(cells)
    return Table(merged) if len(merged) > 1 and len(merged[0]) > 1 else None


def _goes_on(above: list[list[TextLine]], row: list[list[TextLine]], is_ruled: bool) -> bool:
    """Tell whether a row of lines only continues the cells above it."""
    filled = [(over, cell) for over, cell in zip(above, row, strict=True) if cell]
    if is_ruled and (len(filled) == 1 or not any(over for over, _ in filled)):
        return True
    if not all(over for over, _ in filled):
        return False
    is_wrapped = all(
        " " in over[-1].markdown and re.search(r"[^\W\d]{2}", it[0].markdown) for over, it in filled
    )
    return is_wrapped and not row[0] and any(not cell[0].characters[0].isupper() for _, cell in filled)


def aligned_tables(lines: list[TextLine], is_drawn: bool) -> tuple[list[Table], list[TextLine]]:
    """Return the tables that have no rules, and the other lines.

    A table is drawn row by row, and columns of text one after the other. If the lines are not in the order
    in which they were drawn, only a column of short cells tells the two apart.
    """
    rows = split_where(
        lines, lambda one, other: not one.is_level_with(other) or other.left < one.right - one.size
    )
    tables, rest = [], []
    for stretch in split_where(rows, _are_apart):
        for candidate in _between_wide_rows(stretch):
            if _is_tabular(candidate, is_drawn) and (table := _table([candidate])):
                tables.append(table)
            else:
                rest += [line for row in candidate for line in row]
    return tables, rest


def _are_apart(row: list[TextLine], following: list[TextLine]) -> bool:
    size = max(row[0].size, following[0].size)
    is_below = 0 < following[0].baseline - row[0].baseline < ROW_DISTANCE * size
    return not is_below or following[0].left > row[-1].right or following[-1].right < row[0].left


def _between_wide_rows(rows: list[list[TextLine]]) -> Iterator[list[list[TextLine]]]:
    """Cut the rows around each stretch of divided ones. An undivided row may lie within one column."""
    divided = [at for at, row in enumerate(rows) if len(lists.without_marker(row)) > 1]

    def are_parted(at: int, following: int) -> bool:
        return following - at > 2 or (following - at == 2 and columns.spanning_share(rows[at : at + 3]) > 0)

    cuts = [edge for group in split_where(divided, are_parted) for edge in (group[0], group[-1] + 1)]
    return (rows[start:end] for start, end in pairwise([0, *cuts, len(rows)]) if start < end)


def _is_tabular(rows: list[list[TextLine]], is_drawn: bool) -> bool:
    divided = [row for row in rows if len(lists.without_marker(row)) > 1]
    if len(divided) < 2 or (len(divided) == 2 and min(map(len, divided)) < 3):
        return False
    equations = sum(
        any(line.runs[0].text[0] in latex.RELATIONS for line in row[:2])
        or latex.EQUATION_NUMBER.fullmatch(row[-1].characters) is not None
        for row in divided
    )
    if 2 * equations >= len(divided) or code.has_line_numbers(rows):
        return False
    grid = columns.grid_of(rows)
    if len(grid[0]) > max(map(len, rows)) + 1 or any(len(cell) > 1 for row in grid for cell in row):
        return False
    lengths = [[len(cell[0].characters) for cell in column if cell] for column in zip(*grid, strict=True)]
    is_full = 2 * sum(map(len, lengths)) > len(grid) * len(lengths)
    return is_full and (is_drawn or min(median(column) for column in lengths if column) < SHORT_CELL)
