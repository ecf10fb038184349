"""The typed document: pages of blocks. Positions are shares of a page's sides, from its top left."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

HEADER, FOOTER = 0.13, 0.85
SMALL_PRINT = 0.04
SHORTEST_LINE = 20  # a line takes memory however little it says


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def in_margin(self) -> bool:
        return self.bottom < HEADER or self.top > FOOTER

    @property
    def is_small_print(self) -> bool:
        """In a margin, and not a title, which is set larger than a running header."""
        return self.top > FOOTER or (self.in_margin and self.height < SMALL_PRINT)

    @property
    def area(self) -> float:
        return self.width * self.height


WHOLE = Box(0, 0, 1, 1)


def on_page(edges: Iterable[float]) -> Box:
    return Box(*(round(min(max(edge, 0), 1), 3) for edge in edges))


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


class Line(NamedTuple):
    text: str  # Markdown, with its list marker or a table's bars; in code, the characters as they are
    box: Box = WHOLE
    font_size: float = 0  # 0 if the format does not set lines, and `box` is that of the whole block


class BlockKind(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    LIST = auto()
    CODE = auto()
    FORMULA = auto()
    TABLE = auto()  # its first line is the header
    FIGURE = auto()  # the words in a picture


class Block(NamedTuple):
    kind: BlockKind
    lines: list[Line]  # at least one
    level: int = 1  # of a heading
    language: str = ""  # of code

    @property
    def box(self) -> Box:
        return around(line.box for line in self.lines)


def block_of(kind: BlockKind, texts: Iterable[str], box: Box = WHOLE) -> Block:
    """Make a block whose lines have no places of their own."""
    return Block(kind, [Line(text, box) for text in texts])


class Picture(NamedTuple):
    box: Box
    identity: int  # tells two pictures in the same place apart


@dataclass(frozen=True)
class PageLayout:
    """A page of a deck, or a section of a document."""

    blocks: list[Block]  # in reading order
    label: str = ""
    title: str = ""  # of a section: the nearest headings, one on each line
    anchor: str = ""  # of a section: names its heading, and no other in the document
    notes: str = ""
    pictures: list[Picture] = field(default_factory=list)
    drawings: list[Box] = field(default_factory=list)
    lettering: list[Box] = field(default_factory=list)  # may be text, though not in the text layer
    navigation: list[Box] = field(default_factory=list)  # links to other pages of the deck
    garbled: list[Box] = field(default_factory=list)  # text whose font does not say what it draws
    has_unknown_glyphs: bool = False  # single ones, each with a marker in its place
    has_handwriting: bool = False
    is_sketched: bool = False  # LibreOffice failed to draw it
    has_unseen_text: bool = False  # which was left out
    digest: str = ""  # pages with the same one look the same
    is_hidden: bool = False  # from the slide show

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def text_size(self) -> int:
        return len(self.notes) + sum(max(len(line.text), SHORTEST_LINE) for line in self.lines)


@dataclass(frozen=True)
class View:
    """A picture to make of a page: only `boxes`, or all but those."""

    position: int  # in the list of layouts
    pixels: int  # of the whole page's longer side
    boxes: list[Box]
    only_boxes: bool = False
    with_text: bool = True
