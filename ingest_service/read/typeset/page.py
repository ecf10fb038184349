"""Turns what a page draws into blocks in reading order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ingest_service.read.document import latex, markdown, paragraphs
from ingest_service.read.document.layout import Block, BlockKind, Box, Line, around
from ingest_service.read.typeset import code, formulas, lists, overprints, tables
from ingest_service.read.typeset.lines import TextLine, joined, lines_of, rows_of, split_where
from ingest_service.read.typeset.order import reading_order
from ingest_service.read.typeset.runs import Graphics, Run, joined_rules

Place = Callable[[Box], Box]  # from points to shares of the page

LINE_GAP = 0.7  # more parts two paragraphs
RECOGNISED_LINE_GAP = 0.9  # OCR only estimates sizes
CODE_GAP = 3.0
WIDE_SPACE = 1.6
OPEN_STACKS = 12
MAX_DOTS = 200
ROOM_ABOVE, ROOM_BELOW = 0.22, 0.05  # for accents and descenders


class _Part(NamedTuple):
    """A block, or one item of a list."""

    block: Block
    order: int
    item: lists.Item | None = None


def blocks_of(runs: list[Run], graphics: Graphics, place: Place, keeps_order: bool = False) -> list[Block]:
    """Read runs that are in the order in which they were drawn. With `keeps_order`, the blocks stay in it."""
    runs = overprints.composed(overprints.without_shadows(runs))
    runs, rules = formulas.with_formulas(runs, joined_rules(graphics.rules, 0.2))
    for order, run in enumerate(runs):
        run.order = order
    lines = lists.with_bullets_joined(_with_vertical_text(lines_of(runs)))
    return blocks_of_lines(lines, replace(graphics, rules=rules), place, keeps_order=keeps_order)


def blocks_of_lines(
    lines: list[TextLine], graphics: Graphics, place: Place, is_drawn: bool = True, keeps_order: bool = False
) -> list[Block]:
    """Read lines that are in the order in which they were drawn, or else row by row."""
    ruled, lines = tables.ruled_tables(lines, graphics)
    aligned, lines = tables.aligned_tables(lines, is_drawn)
    stacks = _stacks(_with_gaps_closed(lines, is_drawn), is_drawn)
    dots = lists.in_columns(graphics.dots[:MAX_DOTS])
    groups = [[_table(table)] for table in ruled + aligned]
    groups += (parts for stack in stacks if (parts := list(_parts(stack, dots))))
    groups.sort(key=lambda parts: parts[0].order)
    if not keeps_order:
        placed = [[_placed(part.block, place) for part in parts] for parts in groups]
        groups = [groups[at] for at in reading_order(placed, is_drawn)]
    return [_placed(block, place) for block in _gathered([part for parts in groups for part in parts])]


def _placed(block: Block, place: Place) -> Block:
    return block._replace(lines=[Line(text, place(box), size) for text, box, size in block.lines])


def _line(text: str, line: TextLine) -> Line:
    box = Box(line.left, line.top - ROOM_ABOVE * line.size, line.right, line.bottom + ROOM_BELOW * line.size)
    return Line(text, box, max(1, round(line.size)))


def _with_vertical_text(lines: list[TextLine]) -> list[TextLine]:
    """Join Chinese and Japanese characters that were placed one below the other."""

    def is_parted(above: TextLine, line: TextLine) -> bool:
        is_ideographs = all(
            len(it.characters) == 1 and "\u3000" <= it.characters <= "\u9fff" for it in (above, line)
        )
        return not (
            is_ideographs
            and abs(line.left - above.left) < line.size / 2
            and 0 < line.top - above.top < 2 * line.size
        )

    result = []
    for first, *rest in split_where(lines, is_parted):
        if rest:
            first.runs[0].text += "".join(line.characters for line in rest)
            first.runs[0].bottom = rest[-1].bottom
        result.append(TextLine(first.runs) if rest else first)
    return result


def _table(table: tables.Table) -> _Part:
    def text(cell: list[TextLine]) -> str:
        lines = [_line(row.markdown, row) for row in map(joined, rows_of(cell))] if len(cell) > 1 else []
        return paragraphs.joined(lines or [_line(it.markdown, it) for it in cell], set()).replace("\n", " ")

    rows = []
    for cells in table.grid:
        box = around(_line("", line).box for cell in cells for line in cell)
        rows.append(Line(markdown.table_row(map(text, cells)), box))
    return _Part(Block(BlockKind.TABLE, rows), min(line.order for line in table.lines))


def _with_gaps_closed(lines: list[TextLine], is_drawn: bool) -> list[TextLine]:
    """Join what a gap parted though it is no table: a number and its item, an equation, a line of code."""

    def is_parted(line: TextLine, following: TextLine) -> bool:
        gap = (following.left - line.right) / max(line.size, following.size)
        if gap < -0.3 or not line.is_level_with(following):
            return True
        is_number = line.characters.isdigit() and (
            code.is_code(following) or line.size < 0.9 * following.size
        )
        if (lists.is_marker(line) or is_number) and gap < 4 * lists.FARTHEST_TEXT:
            return False
        if not is_drawn:
            return gap > 1
        if latex.EQUATION_NUMBER.fullmatch(following.characters) or following.characters.startswith(
            ("//", "▷")
        ):
            return False
        is_listing = code.is_code(line) and (
            code.is_code(following) or code.COMMENT.match(following.characters)
        )
        return gap > WIDE_SPACE and not is_listing

    return [joined(group) if len(group) > 1 else group[0] for group in split_where(lines, is_parted)]


def _stacks(lines: list[TextLine], is_drawn: bool) -> list[list[TextLine]]:
    """Group the lines that follow each other down the page."""
    stacks: list[list[TextLine]] = []
    look_back, gap = (2, LINE_GAP) if is_drawn else (OPEN_STACKS, RECOGNISED_LINE_GAP)
    for line in lines:
        stack = next((it for it in stacks[: -look_back - 1 : -1] if _is_below(it, line, gap)), None)
        if stack:
            stack.append(line)
        else:
            stacks.append([line])
    return stacks


def _is_below(stack: list[TextLine], line: TextLine, gap: float) -> bool:
    last = stack[-1]
    size = max(last.size, line.size)
    if line.baseline - last.baseline < size / 2 or line.top - last.bottom > CODE_GAP * size:
        return False
    recent = stack[-4:]
    if (
        line.left > max(it.right for it in recent) + 2 * size
        or line.right < min(it.left for it in recent) - 4 * size
    ):
        return False
    if code.is_code(last) and code.is_code(line):
        return True
    is_alike = (
        min(last.size, line.size) > 0.87 * size or last.characters.isdigit() or line.characters.isdigit()
    )
    return is_alike and line.top - last.bottom < gap * size


def _parts(stack: list[TextLine], dots: Sequence[Box]) -> Iterator[_Part]:
    marks = list(map(code.is_code, stack))
    for at, line in enumerate(stack):  # a comment, a brace or a short line may be in another font
        is_near = (at and marks[at - 1]) or any(marks[at + 1 : at + 2])
        is_inside = any(marks[at + 1 : at + 3]) or line.left > stack[0].left + line.size
        is_amid = (
            at
            and marks[at - 1]
            and is_inside
            and any(it.is_letter_spaced for it in stack[max(0, at - 3) : at])
        )
        is_slight = code.COMMENT.match(line.characters) or all(len(run.text) <= 2 for run in line.runs)
        marks[at] = bool(
            marks[at] or is_amid or (is_near and is_slight and line.runs[0].text not in lists.BULLETS)
        )
    if sum(marks) < 2 and code.is_pseudocode(stack):
        marks = [True] * len(stack)
    prose: list[TextLine] = []
    for is_code, group in groupby(zip(marks, stack, strict=True), lambda pair: pair[0]):
        lines = [line for _, line in group]
        if is_code and len(lines) > 1:
            yield from _prose(prose, dots)
            prose = []
            yield _Part(Block(BlockKind.CODE, [_line(*it) for it in code.spelled(lines)]), lines[0].order)
        else:
            prose += lines
    yield from _prose(prose, dots)


def _prose(lines: list[TextLine], dots: Sequence[Box]) -> list[_Part]:
    parts: list[_Part] = []
    for line in lines:
        item = lists.item_of(line, dots)
        text = item.text.markdown if item else markdown.paragraph_line(line.markdown)
        if not any(map(str.isalnum, text)) and (not text or set(text) <= {*lists.BULLETS, *"-–—_=.·*\\ "}):
            continue  # an ornament, or the bullet of an empty item
        last = parts[-1] if parts else None
        if item:
            parts.append(_Part(Block(BlockKind.LIST, [_line(text, line)]), line.order, item))
        elif last and not (last.item and 0 <= line.left < last.item.text.left - line.size / 2):
            last.block.lines.append(_line(text, line))
        else:
            parts.append(_Part(Block(BlockKind.PARAGRAPH, [_line(text, line)]), line.order))
    return parts


def _gathered(parts: list[_Part]) -> list[Block]:
    """Make lists of the items, and one paragraph of the labels in a row."""
    blocks: list[Block] = []
    writer = markdown.ListWriter()
    for block, _, item in parts:
        last = blocks[-1] if blocks else None
        first, *rest = block.lines
        if item:
            is_same_list = (
                last
                and last.kind is BlockKind.LIST
                and last.lines[-1].box.top + first.box.height / 3 < first.box.top
            )
            writer = writer if is_same_list else markdown.ListWriter()
            text = writer.item(item.left, item.label, first.text, tolerance=0.6 * item.text.size)
            if not is_same_list:
                blocks.append(Block(BlockKind.LIST, []))
            blocks[-1].lines.extend([first._replace(text=text), *rest])
        elif block.kind is not BlockKind.PARAGRAPH:
            blocks.append(block)
        elif (
            last
            and last.kind in (BlockKind.PARAGRAPH, BlockKind.FORMULA)
            and paragraphs.goes_on(last.lines[-1], first)
        ):
            last.lines.extend(block.lines)
        else:
            is_formula = all(markdown.is_formula(line.text) for line in block.lines)
            blocks.append(block._replace(kind=BlockKind.FORMULA) if is_formula else block)
    return blocks
