"""Writes a line as Markdown: finds where its formulas begin and end, and marks code and struck-out text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import groupby

from ingest_service.read.document import latex, markdown
from ingest_service.read.document.characters import clean_typeset
from ingest_service.read.document.pieces import Piece, plain_text

TOKEN = re.compile(r"\[\?\]|[A-Za-zÀ-ÖØ-öø-ɏ]+|[Α-ώ]{3,}|[0-9]+(?:[.,][0-9]+)*|:=|.", re.S)
OPENING, CLOSING = "([{⟨⌈⌊", ")]}⟩⌉⌋"
ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|ème|[ºª]")
SIGN = re.compile(r"[*∗⋆†‡§®©™]+|TM")  # raised by nature
NOTE_MARK = re.compile(r"[0-9]{1,3}(?:, ?[0-9]{1,3})*\)?|\[[0-9, –-]+\]")
RAISED = str.maketrans("0123456789)", "⁰¹²³⁴⁵⁶⁷⁸⁹⁾")
GREEK = re.compile("[Α-ωϑϕϵ]")


class Role(Enum):
    PROSE = auto()
    NAME = auto()  # part of a formula only if an operator or a bracket ties it to one
    VARIABLE = auto()
    NUMBER = auto()
    OPERATOR = auto()
    OPENING = auto()
    CLOSING = auto()
    PUNCTUATION = auto()


def markdown_of(pieces: Sequence[Piece]) -> str:
    """Write a line. What would begin a block, such as a `#`, is left to `markdown.paragraph_line`."""
    if not any(_is_styled(piece) for piece in pieces):
        return markdown.escaped(clean_typeset(plain_text(pieces)))
    pieces = latex.merged(it for piece in _with_marks_as_text(pieces) for it in piece)
    parts = []
    for is_struck, group in groupby(pieces, lambda piece: piece.is_struck):
        same = list(group)
        text = _unstruck(same)
        parts.append(" " * same[0].is_spaced + (f"~~{text}~~" if is_struck and text else text))
    return "".join(parts).strip()


def _is_styled(piece: Piece) -> bool:
    font = piece.font
    is_marked = piece.is_latex or piece.is_struck or piece.subscript or piece.superscript
    return bool(is_marked or font.is_math or font.is_monospaced or (font.is_italic and len(piece.text) < 3))


def _with_marks_as_text(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Take footnote marks, ordinal endings and trademark signs out of the superscripts."""
    for piece in latex.merged(pieces):
        raised = plain_text(piece.superscript)
        if not raised or piece.subscript or piece.is_latex or any(it.has_scripts for it in piece.superscript):
            yield [piece]
            continue
        is_text = not piece.font.is_math and not any(it.font.is_math for it in piece.superscript)
        word = re.search(r"(?:[^\W\d_]{2,}|[.,;:!?\"”“»]|^)$|^[^\W\d_]{4,}\)$", piece.text)
        is_prose = word and word[0] not in latex.FUNCTIONS and not piece.font.is_math
        if is_prose and piece.font.is_italic and word and word[0].isalpha():
            is_prose = len(word[0]) > 3  # else a product, such as mc²
        if (is_text and piece.text[-1:].isdigit() and ORDINAL.fullmatch(raised)) or (
            is_prose and SIGN.fullmatch(raised)
        ):
            mark = raised.replace("TM", "™")
        elif is_prose and NOTE_MARK.fullmatch(raised):
            mark = raised if raised[0] == "[" else raised.translate(RAISED)
        else:
            yield [piece]
            continue
        yield [replace(piece, superscript=()), Piece(mark, is_struck=piece.is_struck)]


def _unstruck(pieces: list[Piece]) -> str:
    parts: list[tuple[str, bool]] = []  # and whether it is prose, which needs escaping
    # In a bold line, a bold letter is no vector.
    marks_bold = not any(it.font.is_bold and not it.font.is_italic and len(it.text) > 3 for it in pieces)
    for is_code, group in groupby(pieces, lambda piece: piece.font.is_monospaced and not piece.has_scripts):
        same = list(group)
        if is_code:
            parts += [(" " * same[0].is_spaced, True), (markdown.code_span(plain_text(same)), False)]
        else:
            for tokens, is_formula in _stretches(_tokens(same)):
                text = f"${latex.latex_of(tokens, marks_bold)}$" if is_formula else plain_text(tokens)
                parts += [(" " * tokens[0].is_spaced, True), (text, not is_formula)]
    has_formula = any(text.startswith("$") for text, is_prose in parts if not is_prose)
    written = []
    for is_prose, alike in groupby(parts, lambda part: part[1] and bool(part[0])):
        text = "".join(text for text, _ in alike)
        if is_prose:
            inner = markdown.escaped(clean_typeset(text), has_formula)
            text = " " * text.startswith(" ") + inner + " " * (text.endswith(" ") and bool(inner))
        written.append(text)
    return "".join(written).strip()


def _tokens(pieces: list[Piece]) -> list[Piece]:
    """Split the pieces into words, numbers and single signs."""
    tokens = []
    for piece in pieces:
        texts = [piece.text] if piece.is_latex else TOKEN.findall(piece.text) or [""]
        own = [Piece(text, piece.font, is_latex=piece.is_latex) for text in texts]
        own[0].is_spaced = piece.is_spaced
        own[-1].subscript, own[-1].superscript = piece.subscript, piece.superscript
        tokens += own
    return tokens


def _role(token: Piece, before: Piece | None, after: Piece | None) -> Role:
    text, font = token.text, token.font
    if token.is_latex or not text:
        return Role.VARIABLE
    if text[0].isdecimal():
        return Role.NUMBER
    if text.isalpha():
        if len(text) == 1 and (font.is_math or font.is_italic or token.has_scripts):
            return Role.VARIABLE
        is_suffix = before and before.text == "-" and not token.is_spaced and len(text) > 2  # k-means
        is_called = after and after.text in ("(", "[") and not after.is_spaced
        is_short = (len(text) == 1 and (text.isascii() or GREEK.match(text))) or font.is_italic
        is_argument = before and before.text == "(" and not before.is_spaced and not token.is_spaced
        is_name = text in latex.FUNCTIONS or is_called or is_argument or (is_short and not is_suffix)
        return Role.NAME if is_name or token.has_scripts else Role.PROSE
    if text in OPENING or text in CLOSING:
        return Role.OPENING if text in OPENING else Role.CLOSING
    if text in "∞∅∂∇…⋯" or text == "[?]":
        return Role.VARIABLE if font.is_math else Role.NAME
    if text in "-*/·′‖:=◦" or unicodedata.category(text[0]) == "Sm":
        return Role.PUNCTUATION if text == ":" and not token.is_spaced else Role.OPERATOR
    return Role.PUNCTUATION if text in ".,;!'%°" or font.is_math or token.has_scripts else Role.PROSE


def _stretches(tokens: list[Piece]) -> Iterator[tuple[list[Piece], bool]]:
    """Yield all the tokens in stretches, each with whether it is a formula."""
    roles = list(map(_role, tokens, [None, *tokens], [*tokens[1:], None]))
    start = depth = 0
    for end in range(1, len(tokens) + 1):
        role = roles[end - 1]
        depth = max(0, depth + (role is Role.OPENING) - (role is Role.CLOSING))
        if end < len(tokens) and _is_tied(tokens[end - 1], role, tokens[end], roles[end], depth > 0):
            continue
        first, last = _trimmed(tokens, roles, start, end)
        if not _is_formula(tokens[first:last], roles[first:last]):
            first = last = end
        for left, right, is_formula in ((start, first, False), (first, last, True), (last, end, False)):
            if left < right:
                yield tokens[left:right], is_formula
        start, depth = end, 0


def _is_tied(token: Piece, role: Role, following: Piece, next_role: Role, in_brackets: bool) -> bool:
    roles = (role, next_role)
    if Role.PROSE in roles:
        return False
    if not following.is_spaced or Role.OPERATOR in roles or role is Role.OPENING or next_role is Role.CLOSING:
        return True
    if role is Role.PUNCTUATION:
        is_listed = token.text == "," and token.font.is_math
        return in_brackets or is_listed or following.text == "." or (token.text + following.text == ".,")
    if token.text in latex.FUNCTIONS or following.text in latex.FUNCTIONS:
        return True
    if next_role is Role.PUNCTUATION or (next_role is Role.NUMBER and not following.has_scripts):
        return in_brackets or token.is_latex
    if next_role is Role.OPENING:
        return token.is_latex or following.font.is_math
    return all(
        it is not Role.NAME or piece.has_scripts for it, piece in ((role, token), (next_role, following))
    )


def _trimmed(tokens: list[Piece], roles: list[Role], start: int, end: int) -> tuple[int, int]:
    """Leave to the sentence its punctuation, its dashes and the brackets that reach beyond the formula."""
    unclosed = roles[start:end].count(Role.OPENING) - roles[start:end].count(Role.CLOSING)
    while start < end:
        first, last = tokens[start], tokens[end - 1]
        is_joint = (
            first.text == "-" and start > 0 and not first.is_spaced and not first.font.is_math
        )  # rank-k
        is_dash = first.text in ("-", "*") and end - start > 1 and tokens[start + 1].is_spaced
        is_dotted = end - start > 2 and plain_text(tokens[end - 3 : end]).replace(" ", "") == "..."
        if (first.text in (".", ",", ";", ":", "/", ")") or is_dash or is_joint) and not first.has_scripts:
            unclosed, start = unclosed + (first.text == ")"), start + 1
        elif last.text in (".", ",", ";", ":", "-", "/", "(") and not (last.has_scripts or is_dotted):
            unclosed, end = unclosed - (last.text == "("), end - 1
        elif last.text == ")" and unclosed < 0 and not last.has_scripts:
            unclosed, end = unclosed + 1, end - 1
        elif first.text == "(" and unclosed > 0 and not first.has_scripts:
            unclosed, start = unclosed - 1, start + 1
        else:
            break
    return start, end


def _is_formula(tokens: list[Piece], roles: list[Role]) -> bool:
    if any(token.is_latex or token.has_scripts for token in tokens):
        return True
    variables = [token for token, role in zip(tokens, roles, strict=True) if role is Role.VARIABLE]
    if any(token.font.is_math and token.text not in "…⋯" for token in variables):
        return True
    signs = [token for token, role in zip(tokens, roles, strict=True) if role is Role.OPERATOR]
    if any(sign.font.is_math for sign in signs):  # an arrow between words is better left as it is
        return bool(variables) or (Role.NUMBER in roles and roles[0] is not Role.OPERATOR)
    # Many themes take a formula's letters from the text's italic, and its signs from the upright font.
    is_upright = any(not it.font.is_italic and it.text in ("=", "+", "<", ">", "(") for it in tokens[1:])
    return bool(variables) and (is_upright or any(sign.text in "≤≥≠≈∈∉⊆⊂≡" for sign in signs))
