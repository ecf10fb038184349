"""Joins what the layout broke apart: the cells of a row, and words hyphenated at a line's end."""

import re
from collections.abc import Iterable
from collections.abc import Set as AbstractSet

from ingest_service.read.document.characters import SOFT_HYPHEN
from ingest_service.read.document.layout import Line

BROKEN = re.compile(rf"(?<![^\W\d_])([^\W\d_]+)([-\u2010{SOFT_HYPHEN}])$")
FIRST_WORD = re.compile(r"[^\W\d_]+")
WORDS = re.compile(r"(?<![^\W\d_])[^\W\d_]+(?:-[^\W\d_]+)*")
# After these the hyphen stands for a shared ending, as in "Ein- und Ausgabe".
CONJUNCTIONS = {"und", "oder", "bzw", "sowie", "and", "or"}
WORD_LETTERS = 3


def vocabulary(pages: Iterable[Iterable[Line]]) -> set[str]:
    """Collect the words that the deck writes unbroken somewhere."""
    known: set[str] = set()
    for lines in pages:
        is_broken = False
        for line in lines:
            words = WORDS.findall(line.text.lower())[is_broken:]
            is_broken = bool(BROKEN.search(line.text))
            known.update(words[:-1] if is_broken else words)
    return known


def joined(lines: Iterable[Line], known: AbstractSet[str]) -> str:
    """Join the lines of a block. `known` decides whether a broken word keeps its hyphen."""
    pieces: list[str] = []
    last = None
    for line in lines:
        if last and _is_beside(last, line):
            pieces.append(" ")
        elif last and (broken := BROKEN.search(last.text)) and (rest := _continuation(last, line)):
            pieces[-1] = last.text[:-1] + _joint(broken[1].lower(), broken[2], rest, known)
        elif last:
            pieces.append("\n")
        pieces.append(line.text)
        last = line
    return "".join(pieces).replace(SOFT_HYPHEN, "-")


def goes_on(last: Line, line: Line) -> bool:
    """Tell whether `line` stands beside `last`, or ends the word that `last` breaks."""
    return _is_beside(last, line) or bool(BROKEN.search(last.text) and _continuation(last, line))


def _is_beside(last: Line, line: Line) -> bool:
    overlap = min(last.box.bottom, line.box.bottom) - max(last.box.top, line.box.top)
    return (
        line.font_size > 0  # else the box is not the line's own
        and line.box.left >= last.box.right - 0.005
        and overlap > max(last.box.height, line.box.height) / 2
    )


def _continuation(last: Line, line: Line) -> str:
    """Return the first word of `line`, if it is set as the next line of the same paragraph."""
    word = FIRST_WORD.match(line.text)
    is_below = 0 < line.box.top - last.box.top < 2 * last.box.height and line.box.left < last.box.right
    tops_next_column = line.box.top < last.box.top and line.box.left > last.box.right
    return word[0] if word and (is_below or (tops_next_column and word[0].islower())) else ""


def _joint(start: str, hyphen: str, rest: str, known: AbstractSet[str]) -> str:
    if rest in CONJUNCTIONS and start + rest not in known:
        return "- "
    if start + rest.lower() in known:
        return ""
    is_compound = (
        not rest.islower()
        or len(start) == 1
        or f"{start}-{rest}" in known
        or all(len(word) >= WORD_LETTERS and word in known for word in (start, rest))
    )
    return "-" if is_compound and (hyphen != SOFT_HYPHEN or not rest.islower()) else ""
