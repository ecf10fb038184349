"""Turns Office's formulas, which are in OMML, into LaTeX."""

import re
from collections.abc import Callable
from typing import Any

from ingest_service.read.document import latex
from ingest_service.read.document.characters import NOT_TEXT
from ingest_service.read.document.pieces import Font, Piece
from ingest_service.read.formats.office.archive import is_on, is_unseen, name_of, value_of

ONE_SYMBOL = re.compile(r".|\\[A-Za-z]+|\\[A-Za-z]+\{[^{}]*\}|[0-9.]+|\w+|.*[)\]|]|.*\\\}|.*\\end\{\w+\}")
ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}


def latex_of(element: Any) -> str:
    """Write a formula, or a part of one. An unknown element gives what it holds."""
    if element is None or is_unseen(element):
        return ""
    if write := WRITERS.get(name_of(element)):
        return write(element)
    return latex.joined(latex_of(child) for child in element if not name_of(child).endswith("Pr"))


def _part(element: Any, name: str) -> str:
    return latex_of(element.find(f"{{*}}{name}")).strip()


def _option(element: Any, name: str, default: str = "") -> str:
    return value_of(element, f"{{*}}{name_of(element)}Pr/{{*}}{name}", default)


def _run(run: Any) -> str:
    text = NOT_TEXT.sub("", "".join(it.text or "" for it in run.iterfind("{*}t")))
    style = value_of(run, "{*}rPr/{*}sty", "i")
    is_upright = style in ("p", "b") or is_on(run.find("{*}rPr/{*}nor"))
    font = Font(is_italic=not is_upright, is_math=True)
    words = [Piece(word, font, is_spaced=bool(at)) for at, word in enumerate(text.split())]
    written = latex.latex_of(words)
    bold = {"b": "mathbf", "bi": "boldsymbol"}.get(style) if text.isascii() and text.isalpha() else None
    alphabet = ALPHABETS.get(value_of(run, "{*}rPr/{*}scr"), bold)
    written = f"\\{alphabet}{{{written}}}" if alphabet and text.isascii() else written
    return " " * text.startswith(" ") + written + " " * text.endswith(" ")


def _scripts(element: Any) -> str:
    base, scripts = _part(element, "e"), latex.scripts(_part(element, "sub"), _part(element, "sup"))
    if name_of(element) == "sPre":
        return f"{{}}{scripts}{base}"
    return (base if ONE_SYMBOL.fullmatch(base) else f"{{{base}}}") + scripts


def _fraction(element: Any) -> str:
    upper, lower, kind = _part(element, "num"), _part(element, "den"), _option(element, "type")
    return latex.matrix([[upper], [lower]]) if kind == "noBar" else latex.fraction(upper, lower)


def _big_operator(element: Any) -> str:
    sign = latex.symbol(_option(element, "chr", "∫")[:1] or "∫")
    return f"{sign}{latex.scripts(_part(element, 'sub'), _part(element, 'sup'))} {_part(element, 'e')}"


def _delimited(element: Any) -> str:
    opening, closing = _option(element, "begChr", "("), _option(element, "endChr", ")")
    parts = element.findall("{*}e")
    inner = [child for part in parts for child in part if not name_of(child).endswith("Pr")]
    if len(inner) == 1 and (rows := _rows(inner[0])):
        return latex.matrix(rows, opening, closing)
    separator = [*map(latex.symbol, _option(element, "sepChr", "|"))]
    between = [text for part in parts for text in (*separator, latex_of(part))][len(separator) :]
    return latex.joined([*map(latex.symbol, opening), *between, *map(latex.symbol, closing)])


def _rows(element: Any) -> list[list[str]]:
    """Return the cells of a matrix or a stack, and none for anything else."""
    name = name_of(element)
    if name == "m":
        return [[latex_of(cell) for cell in row.iterfind("{*}e")] for row in element.iterfind("{*}mr")]
    if name == "eqArr":  # an ampersand in it marks where the rows align
        return [latex_of(row).split("\\&") for row in element.iterfind("{*}e")]
    is_stack = name == "f" and _option(element, "type") == "noBar"
    return [[_part(element, "num")], [_part(element, "den")]] if is_stack else []


def _function(element: Any) -> str:
    return f"{_part(element, 'fName')} {_part(element, 'e')}"


def _limit(element: Any) -> str:
    base, limit, is_low = _part(element, "e"), _part(element, "lim"), name_of(element) == "limLow"
    if base.removeprefix("\\") in latex.FUNCTIONS or base.startswith(("\\underbrace", "\\overbrace")):
        return base + (latex.scripts(limit, "") if is_low else latex.scripts("", limit))
    return f"\\{'underset' if is_low else 'overset'}{{{limit}}}{{{base}}}"


def _line(element: Any) -> str:
    side = "over" if _option(element, "pos") == "top" else "under"
    return f"\\{side}{'line' if name_of(element) == 'bar' else 'brace'}{{{_part(element, 'e')}}}"


def _grouped(element: Any) -> str:
    sign = _option(element, "chr", "⏟")
    if sign in ("⏟", "⏞", ""):
        return _line(element)
    side = "under" if _option(element, "pos") == "top" else "over"  # of the text, not of the sign
    return f"\\{side}set{{{_part(element, 'e')}}}{{{latex.symbol(sign[0])}}}"


def _phantom(element: Any) -> str:
    return "" if _option(element, "show", "1") in ("0", "off", "false") else _part(element, "e")


WRITERS: dict[str, Callable[[Any], str]] = {
    "r": _run,
    "f": _fraction,
    **dict.fromkeys(("sSub", "sSup", "sSubSup", "sPre"), _scripts),
    "rad": lambda element: latex.root(_part(element, "e"), _part(element, "deg")),
    "nary": _big_operator,
    "d": _delimited,
    **dict.fromkeys(("m", "eqArr"), lambda element: latex.matrix(_rows(element))),
    "func": _function,
    **dict.fromkeys(("limLow", "limUpp"), _limit),
    "acc": lambda element: latex.accented(_part(element, "e"), _option(element, "chr")[:1] or "\u0302"),
    "bar": _line,
    "groupChr": _grouped,
    "phant": _phantom,
}
