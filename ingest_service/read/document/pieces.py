"""A line as its source styles it, before it is written as Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MONOSPACED_NAME = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|code(?!2)(?<!unicode)|typewriter|^[a-z]{2,3}tt[0-9]*$", re.I
)


class Font(NamedTuple):
    is_italic: bool = False
    is_bold: bool = False
    is_monospaced: bool = False
    is_math: bool = False


PLAIN, MATH = Font(), Font(is_math=True)


@dataclass(slots=True, eq=False)
class Piece:
    """Characters of one style with no space between them, or a finished part of a formula."""

    text: str
    font: Font = PLAIN
    is_spaced: bool = False  # a space stands before it
    is_struck: bool = False
    is_latex: bool = False
    subscript: Sequence["Piece"] = ()
    superscript: Sequence["Piece"] = ()

    @property
    def has_scripts(self) -> bool:
        return bool(self.subscript or self.superscript)


def plain_text(pieces: Iterable[Piece]) -> str:
    """Join the pieces' own characters, without their scripts."""
    return "".join([" " + piece.text if piece.is_spaced else piece.text for piece in pieces]).lstrip()
