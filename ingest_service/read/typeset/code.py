"""Recognises listings and pseudocode, and spells them with their indentation."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from ingest_service.read.document import latex
from ingest_service.read.document.characters import typed
from ingest_service.read.document.pieces import Piece, plain_text
from ingest_service.read.typeset import lists
from ingest_service.read.typeset.lines import TextLine, split_where

LINE_NUMBER = re.compile(r"([0-9]{1,4})[.:]?")
COMMENT = re.compile(r"//|#|/\*|--|%|▷")
OPENS_BLOCK = re.compile(
    r"(?i:for|foreach|while|if|else|elif|repeat|loop|do|def|class|function|procedure|begin|switch|try"
    r"|für|solange|wenn|falls|sonst|wiederhole)\b.*|.*(?:[{(\[,]|\):|\bdo|\bthen)"
)
STATEMENT = re.compile(
    r"^(?i:for|while|if|else|repeat|until|end|return|def|do|für|solange|wenn|sonst|bis)\b|[;{}]$|←|=|\w\(.*\)"
)
INDENT = 4  # spaces for each level, where the font has no fixed pitch
SAME_INDENT = 0.35
MAX_SPACES = 200
# Typewriter fonts draw these where the program has the plain character.
AS_TYPED = str.maketrans("‘’“”−∗˜ˆ␣∼", "''\"\"-*~^ ~")


def is_code(line: TextLine) -> bool:
    """Tell whether a line is set as listings are, up to its comment."""
    runs = line.runs[1:] if len(line.runs) > 1 and line.runs[0].text.isdigit() else line.runs
    if not runs[0].font.is_monospaced:
        return line.is_letter_spaced and not line.characters.isupper()
    fixed = sum(len(run.text) for run in runs if run.font.is_monospaced)
    return fixed > 0.85 * sum(len(run.text) for run in runs) or any(COMMENT.match(it.text) for it in runs)


def is_listing(rows: Sequence[Sequence[TextLine]]) -> bool:
    """Tell whether rows that line up are code all the same, such as statements and their comments."""
    lines = [line for row in rows for line in row if not line.characters.isdigit()]
    is_spaced = 3 * sum(line.is_letter_spaced and is_code(line) for line in lines) > len(lines)
    has_comment = any(row[-1].characters[:2] == "//" for row in rows)
    return 4 * sum(map(is_code, lines)) >= 3 * len(lines) or is_spaced or has_comment


def is_indented(rows: Sequence[Sequence[TextLine]]) -> bool:
    """Tell whether the rows begin in different places, and not because they are centred or flush right."""
    lines = [row[0] for row in rows]
    edges = zip(*((line.left, (line.left + line.right) / 2, line.right) for line in lines), strict=True)
    return all(max(edge) - min(edge) > SAME_INDENT * lines[0].size for edge in edges)


def has_line_numbers(rows: Sequence[Sequence[TextLine]]) -> bool:
    """Tell whether the rows' first cells count up in a smaller font, or beside indented lines."""
    if not _count_up([row[0].characters for row in rows]):
        return False
    texts = [row[1:] for row in rows if row[1:]]
    return bool(texts) and (rows[0][0].size < 0.9 * texts[0][0].size or is_indented(texts))


def _count_up(texts: Sequence[str]) -> bool:
    numbers = [int(found[1]) for text in texts if (found := LINE_NUMBER.fullmatch(text))]
    is_numbered = len(numbers) >= max(2, 0.7 * len(texts))
    return is_numbered and all(0 < later - number <= 3 for number, later in pairwise(numbers))


def without_line_numbers(lines: Sequence[TextLine]) -> list[TextLine]:
    parts = [
        split_where(it.runs, lambda one, other: other.left - one.right > 0.25 * other.size) for it in lines
    ]
    firsts = ["".join(run.text for run in words[0]) for words in parts]
    if not _count_up(firsts):
        return list(lines)
    rests = (
        line.runs[len(words[0]) :] if LINE_NUMBER.fullmatch(first) else line.runs
        for line, words, first in zip(lines, parts, firsts, strict=True)
    )
    return [TextLine(runs) for runs in rests if runs] or list(lines)


def is_pseudocode(lines: Sequence[TextLine]) -> bool:
    """Tell whether lines in any font are a program: they have statements, and indent what those govern."""
    if len(lines) < 3:
        return False
    lines = without_line_numbers(lines)
    if not is_indented([[line] for line in lines]):
        return False
    texts = [plain_text(line.pieces) for line in lines]
    governs = any(
        following.left - line.left > SAME_INDENT * line.size and OPENS_BLOCK.fullmatch(text)
        for (line, following), text in zip(pairwise(lines), texts, strict=False)
    )
    is_list = any(text[:1] in lists.BULLETS or text[:2] in ("- ", "– ") for text in texts)
    return governs and not is_list and 3 * sum(bool(STATEMENT.search(text)) for text in texts) >= len(lines)


def spelled(lines: Sequence[TextLine]) -> list[tuple[str, TextLine]]:
    """Return the text of each line, and of the blank lines before it."""
    lines = [TextLine(line.runs) for line in without_line_numbers(lines)]
    if any(line.is_letter_spaced for line in lines):  # a short line does not show that by itself
        for line in lines:
            line.is_letter_spaced = True
    pitch, margin = _pitch(lines), min(line.left for line in lines)
    lefts = sorted(line.left for line in lines)
    levels = [group[-1] for group in split_where(lefts, lambda a, b: b - a > SAME_INDENT * lines[0].size)]
    leading = min((below.baseline - above.baseline for above, below in pairwise(lines)), default=0)
    result = []
    for above, line in pairwise([lines[0], *lines]):
        if line.baseline - above.baseline > 1.7 * max(leading, line.size):
            result.append(("", line))
        indent = round((line.left - margin) / pitch) if pitch else INDENT * sum(x < line.left for x in levels)
        result.append((" " * min(indent, MAX_SPACES) + _spelled(line, pitch), line))
    return result


def _pitch(lines: Sequence[TextLine]) -> float:
    """Return the distance between two characters, or 0 if the font is proportional."""
    fixed = [run for line in lines for run in line.runs if run.font.is_monospaced and run.text]
    if 2 * len(fixed) < sum(len(line.runs) for line in lines):
        return 0
    steps = [
        following.left - run.left
        for line in lines
        if line.is_letter_spaced
        for run, following in pairwise(line.runs)
        if len(run.text) == 1 and following.left - run.right < 0.3 * run.size
    ]
    width = median((run.right - run.left) / len(run.text) for run in fixed)
    # A listing with fixed columns spreads each word over as many columns as it has letters.
    return max(width, *([median(steps) * 1.03] if steps else [0]))


def _spelled(line: TextLine, pitch: float) -> str:
    if not pitch and any(piece.is_latex or piece.has_scripts for piece in line.pieces):
        return line.markdown
    parts = []
    for before, piece in pairwise([line.pieces[0], *line.pieces]):
        if piece.is_spaced:
            columns = (
                int((piece.left - before.right) / pitch + 0.4) if pitch and not before.has_scripts else 1
            )
            parts.append(" " * min(max(columns, 1), MAX_SPACES))
        parts.append(_with_scripts(piece))
    return typed("".join(parts).translate(AS_TYPED)).rstrip()


def _with_scripts(piece: Piece) -> str:
    if piece.has_scripts and not piece.is_latex and plain_text(piece.superscript) in ("′", "∗"):
        return (
            piece.text
            + latex.scripts(latex.latex_of(piece.subscript), "")
            + latex.latex_of(piece.superscript)
        )
    return f"${latex.latex_of([piece])}$" if piece.is_latex or piece.has_scripts else piece.text
