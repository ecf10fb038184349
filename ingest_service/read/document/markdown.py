"""Markdown's syntax: escapes, list items, table rows, and whole blocks."""

import re
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet

from ingest_service.read.document import paragraphs
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import WHOLE, Block, BlockKind, Box, block_of

# Only a pair of these marks means anything, so a lone one, or `a * b` and `snake_case`, stay as they are.
PAIRED = re.compile(
    r"\*(?=[^\s*][^*]{0,200}(?<!\s)\*)|(?<!\w)_+(?=[^\s_][^_]{0,200}(?<!\s)_+(?!\w))|~~(?=\S)"
)
BLOCK_START = re.compile(r"#{1,6}(?: |$)|>|~~~|\|")
FORMULA = re.compile(r"(?<![\\$])\$\$?(?!\s)(?:[^$\\]|\\.){1,4000}\$\$?")
CODE_OR_FORMULA = re.compile(rf"`[^`]+`|{FORMULA.pattern}")
BULLET = "-"


def escaped(text: str, has_formula: bool = False) -> str:
    """Escape what Markdown would take for a formula, code or emphasis."""
    if text.count("$") > 1 or has_formula:
        text = text.replace("$", "\\$")
    if text.count("`") > 1:
        text = text.replace("`", "\\`")
    return PAIRED.sub(lambda found: "".join(f"\\{mark}" for mark in found[0]), text)


def paragraph_line(text: str) -> str:
    """Escape a line's first character if it would begin a heading, a quotation, a fence or a table."""
    return f"\\{text}" if BLOCK_START.match(text) else text


def code_span(code: str) -> str:
    code = clean(code)
    if not code or re.match(r"https?://|www\.|[\w.-]+@[\w.-]+$", code):
        return code
    ticks = _ticks(code, 1)
    return f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`"


def _ticks(code: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(ticks) + 1 for ticks in re.findall("`+", code))])


def is_formula(text: str) -> bool:
    """Tell whether a line is formulas and nothing else, but for punctuation and an equation's number."""
    return "$" in text and bool(re.fullmatch(r"[\s.,;]*(?:\([0-9.]+\))?", FORMULA.sub("", text)))


class ListWriter:
    """Indents the items of a list so that each lies within the one above it."""

    def __init__(self) -> None:
        self._open: list[tuple[float, int]] = []  # each enclosing item's depth, and where its text begins

    def item(self, depth: float, label: str, text: str, tolerance: float = 0) -> str:
        """Write an item. `depth` grows with its level, and `label` is its number, or empty for a bullet."""
        while self._open and self._open[-1][0] >= depth - tolerance:
            self._open.pop()
        is_number = re.fullmatch(r"[0-9]{1,9}[.)]", label)
        marker = " " * (self._open[-1][1] if self._open else 0) + (label if is_number else BULLET)
        self._open.append((depth, len(marker) + 1))
        return " ".join(filter(None, (marker, "" if is_number else label, paragraph_line(text))))


def table_row(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {_in_cell(cell)} |" if cell else " |" for cell in cells)


def _in_cell(text: str) -> str:
    def without_bars(found: re.Match[str]) -> str:  # in a formula, `\|` would be a double bar
        is_code = found[0].startswith("`")
        return found[0] if is_code else found[0].replace("\\|", "\\Vert{}").replace("|", "\\vert{}")

    return CODE_OR_FORMULA.sub(without_bars, text).replace("|", "\\|") if "|" in text else text


def table_of(rows: Sequence[Sequence[str]], box: Box = WHOLE) -> list[Block]:
    """Make a table from cells of Markdown. There is none if all are empty."""
    rows = [row for row in rows if any(row)]
    if not rows:
        return []
    header = [*rows[0], *[""] * (max(map(len, rows)) - len(rows[0]))]  # cells beyond it would be dropped
    return [block_of(BlockKind.TABLE, map(table_row, [header, *rows[1:]]), box)]


def text_of(blocks: Iterable[Block], vocabulary: AbstractSet[str] = frozenset()) -> str:
    """Write the blocks. `vocabulary` decides whether a word broken at a line's end keeps its hyphen."""
    return "\n\n".join(filter(None, (_written(block, vocabulary) for block in blocks)))


def _written(block: Block, vocabulary: AbstractSet[str]) -> str:
    texts = [line.text for line in block.lines]
    if block.kind is BlockKind.CODE:
        fence = _ticks(code := "\n".join(texts), 3)
        return f"{fence}{block.language}\n{code}\n{fence}"
    if block.kind is BlockKind.TABLE:
        columns = len(re.findall(r"(?<!\\)\|", texts[0])) - 1
        return "\n".join([texts[0], "|" + "---|" * columns, *texts[1:]])
    text = paragraphs.joined(block.lines, vocabulary)
    return f"{'#' * block.level} {' '.join(text.splitlines())}" if block.kind is BlockKind.HEADING else text
