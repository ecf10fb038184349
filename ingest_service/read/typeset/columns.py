"""Sorts the cells of a table or a matrix into columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from ingest_service.read.typeset.lines import TextLine

Grid = list[list[list[TextLine]]]  # rows of cells, each with its lines
MAX_COLUMNS = 200


def grid_of(rows: Sequence[Sequence[TextLine]], borders: Sequence[float] = ()) -> Grid:
    """Put each line into its column. One that spans several goes into the first of them."""
    lefts, rights = _columns([line for row in rows for line in row])
    places = [[min(bisect_right(rights, line.left), len(rights) - 1) for line in row] for row in rows]
    filled: list[set[int]] = [set() for _ in lefts]
    for number, row_places in enumerate(places):
        for place in row_places:
            filled[place].add(number)
    # A heading on the left of its cell and numbers on the right are one column: no row has both.
    merged: list[int] = []
    taken: set[int] = set()
    for at, rows_filled in enumerate(filled):
        is_new = not at or bool(taken & rows_filled) or any(rights[at - 1] <= x <= lefts[at] for x in borders)
        merged.append(merged[-1] + is_new if merged else 0)
        taken = set(rows_filled) if is_new else taken | rows_filled
    grid: Grid = [[[] for _ in range(merged[-1] + 1)] for _ in rows]
    for cells, row, row_places in zip(grid, rows, places, strict=True):
        for line, place in zip(row, row_places, strict=True):
            cells[merged[place]].append(line)
    return grid


def spanning_share(rows: Sequence[Sequence[TextLine]]) -> float:
    """Return the share of the lines that reach over more than one column."""
    lines = [line for row in rows for line in row]
    lefts, rights = _columns(lines)
    return sum(bisect_left(lefts, it.right) - bisect_right(rights, it.left) > 1 for it in lines) / len(lines)


def _columns(lines: list[TextLine]) -> tuple[list[float], list[float]]:
    """Return the columns' left and right edges. Narrow lines come first, so wide ones hide no gutter."""
    lefts: list[float] = []
    rights: list[float] = []
    for line in sorted(lines, key=lambda line: line.right - line.left):
        first, end = bisect_right(rights, line.left), bisect_left(lefts, line.right)
        if first >= end and len(lefts) < MAX_COLUMNS:
            lefts.insert(first, line.left)
            rights.insert(first, line.right)
        elif end - first == 1:
            lefts[first], rights[first] = min(lefts[first], line.left), max(rights[first], line.right)
    return lefts, rights
