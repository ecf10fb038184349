"""Turns Office's paragraphs and tables into blocks."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ingest_service.read.document import inline, markdown, symbol_fonts
from ingest_service.read.document.characters import typed
from ingest_service.read.document.layout import WHOLE, Block, BlockKind, Box, block_of
from ingest_service.read.document.pieces import MATH, MONOSPACED_NAME, Font, Piece
from ingest_service.read.formats.office import omml
from ingest_service.read.formats.office.archive import is_unseen, name_of, value_of

MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
INDENT = 4
MAX_SPAN = 64
ROMAN = {
    "m": 1000,
    "cm": 900,
    "d": 500,
    "cd": 400,
    "c": 100,
    "xc": 90,
    "l": 50,
    "xl": 40,
    "x": 10,
    "ix": 9,
    "v": 5,
    "iv": 4,
    "i": 1,
}


class Look(NamedTuple):
    """How a run is set."""

    typeface: str = ""
    is_italic: bool = False
    is_struck: bool = False
    raised: int = 0  # below 0 if lowered
    symbol_typeface: str = ""  # for characters of the private use area
    is_unseen: bool = False


LookOf = Callable[[Any], Look]  # of a run


@dataclass
class Paragraph:
    runs: list[tuple[str, Look | None]] = field(default_factory=list)  # a formula's LaTeX has no look
    label: str | None = None  # of a list's item: its number, or empty for a bullet
    level: int = 0  # of its indentation

    @property
    def is_code(self) -> bool:
        looks = [look for text, look in self.runs if text.strip()]
        is_fixed = all(look and not look.raised and MONOSPACED_NAME.search(look.typeface) for look in looks)
        return bool(looks) and is_fixed and self.label is None

    @property
    def code(self) -> list[str]:
        lines = typed("".join(text for text, _ in self.runs)).replace("\xa0", " ").split("\n")
        return [(" " * INDENT * self.level + line.expandtabs(INDENT)).rstrip() for line in lines]

    @property
    def lines(self) -> list[str]:
        """Its Markdown, without empty lines."""
        return [text for pieces in _pieces(self.runs) if (text := inline.markdown_of(pieces))]


def paragraph_of(element: Any, look_of: LookOf) -> Paragraph:
    """Read a paragraph with its fields, links, tracked insertions, text boxes and formulas."""

    def runs(node: Any, look: Look) -> Iterator[tuple[str, Look | None]]:
        name = name_of(node)
        if is_unseen(node) or name in ("pPr", "rPr"):
            return
        if name == "oMath":
            yield " ".join(omml.latex_of(node).split()), None
            yield ("\n" if name_of(node.getparent()) == "oMathPara" else ""), look
        elif name == "t":
            yield _characters(node.text or "", look), look
        elif name == "sym" and re.fullmatch(
            "[0-9A-Fa-f]{2,4}", code := value_of(node, ".", attribute="char")
        ):
            look = look._replace(typeface=value_of(node, ".", attribute="font"))
            yield _characters(chr(int(code, 16)), look), look
        elif name in MARKS:
            yield MARKS[name], look
        else:
            own = look_of(node) if name in ("r", "fld") else look
            if own.is_unseen:
                return
            is_nested = name == "p" and node is not element
            yield from [("\n", look)] * is_nested
            for child in node:
                yield from runs(child, own)
            yield from [("\n", look)] * is_nested

    return Paragraph([run for run in runs(element, Look()) if run[0]])


def _characters(text: str, look: Look) -> str:
    def character(code: int) -> str:
        font = (look.symbol_typeface if code > 0xFF else "") or look.typeface
        is_symbolic = symbol_fonts.is_symbol_font(font) or symbol_fonts.is_dingbat_font(font)
        return symbol_fonts.character_in(font, code) if is_symbolic else chr(code)

    is_plain = text.isascii() and character(ord("a")) == "a"
    return text if is_plain else "".join(character(ord(it)) for it in text)


def _pieces(runs: Iterable[tuple[str, Look | None]]) -> list[list[Piece]]:
    """Return the pieces of each line."""
    lines: list[list[Piece]] = [[]]
    is_spaced = False
    for text, look in runs:
        if not look:
            lines[-1].append(Piece(text, MATH, is_spaced, is_latex=True))
            is_spaced = False
            continue
        is_math = symbol_fonts.is_symbol_font(look.typeface) or look.typeface == "Cambria Math"
        font = Font(look.is_italic, False, bool(MONOSPACED_NAME.search(look.typeface)), is_math)
        for word in re.findall(r"\n|[^\S\n]+|\S+", text):
            if word == "\n":
                lines.append([])
            elif not word.isspace():
                _add(lines[-1], Piece(word, font, is_spaced, look.is_struck), look.raised)
            is_spaced = word.isspace()
    return lines


def _add(line: list[Piece], piece: Piece, raised: int) -> None:
    if not raised:
        line.append(piece)
        return
    if not line or (piece.is_spaced and not line[-1].has_scripts):
        line.append(Piece("", is_spaced=piece.is_spaced, is_struck=piece.is_struck))
    base = line[-1]
    script = base.superscript if raised > 0 else base.subscript
    script = script if isinstance(script, list) else []
    script.append(piece)
    base.superscript, base.subscript = (script, base.subscript) if raised > 0 else (base.superscript, script)


def blocks_of(paragraphs: Iterable[Paragraph], box: Box = WHOLE) -> list[Block]:
    """Make listings and lists of the paragraphs that belong together, and a block of each other one."""
    kind = BlockKind.PARAGRAPH

    def kind_of(paragraph: Paragraph) -> BlockKind:
        nonlocal kind
        if any(text.strip() for text, _ in paragraph.runs):  # an empty one goes with those before it
            is_item = paragraph.label is not None
            kind = BlockKind.CODE if paragraph.is_code else BlockKind.LIST if is_item else BlockKind.PARAGRAPH
        return kind

    blocks = []
    for shared, group in groupby(paragraphs, kind_of):
        if shared is BlockKind.CODE:
            code = "\n".join(line for paragraph in group for line in paragraph.code).strip("\n")
            blocks.append(block_of(shared, code.split("\n") if code else [], box))
        elif shared is BlockKind.LIST:
            blocks.append(block_of(shared, _items(group), box))
        else:
            for lines in (paragraph.lines for paragraph in group):
                own = BlockKind.FORMULA if all(map(markdown.is_formula, lines)) else shared
                blocks.append(block_of(own, map(markdown.paragraph_line, lines), box))
    return [block for block in blocks if block.lines]


def _items(paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    writer = markdown.ListWriter()
    for paragraph in paragraphs:
        if lines := paragraph.lines:
            yield writer.item(paragraph.level, paragraph.label or "", lines[0])
            yield from map(markdown.paragraph_line, lines[1:])


def numeral(number: int, style: str) -> str:
    """Write an item's number. `style` is Word's or PowerPoint's name for it, such as `lowerRoman`."""
    style, text = style.lower(), ""
    if not 0 < number < 4000 or not re.search("roman|letter|alpha", style):
        return str(number)
    if "roman" in style:
        for digits, value in ROMAN.items():
            count, number = divmod(number, value)
            text += digits * count
    else:
        text = chr(ord("a") + (number - 1) % 26) * (1 + (number - 1) // 26)
    return text.upper() if re.search("upper|uc", style) else text


def table_of(table: Any, look_of: LookOf, box: Box = WHOLE) -> list[Block]:
    """Read a table. A merged cell's text is in its first column, and its other columns are empty."""

    def blanks(element: Any, path: str) -> list[str]:
        count = value_of(element, path)
        return [""] * min(int(count) if count.isdecimal() else 0, MAX_SPAN)

    rows = []
    for row in _children(table, "tr"):
        cells = blanks(row, "{*}trPr/{*}gridBefore")
        for cell in _children(row, "tc"):
            cells += [" ".join(paragraph_of(cell, look_of).lines), *blanks(cell, "{*}tcPr/{*}gridSpan")[1:]]
        rows.append(cells)
    return markdown.table_of(rows, box)


def _children(parent: Any, name: str) -> Iterator[Any]:
    for child in parent:
        if name_of(child) == name:
            yield child
        elif name_of(child) in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, name)
