"""Chains runs into lines, and finds each line's spaces, subscripts and superscripts."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import TypeVar

from ingest_service.read.document import inline, latex
from ingest_service.read.document.pieces import Piece
from ingest_service.read.typeset.runs import SMALLER, Run, extent

T = TypeVar("T")

SPACE = 0.14
SPACE_AFTER_ITALIC = 0.2  # a formula leaves room for a letter's slant
SPACE_AMID_SPACED_LETTERS = 0.42
LETTER_SPACING = (0.03, 0.21)
GUTTER = 0.85  # a wider gap parts the cells of a table, or two columns
SAME_BASELINE = 0.35
SCRIPT_SHIFT, CENTRED_SCRIPT_SHIFT = 0.07, 0.2
MAX_SCRIPT_DEPTH = 6
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class TextLine:
    """Runs side by side."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        self.box = extent(runs)
        self.left, self.top, self.right, self.bottom = self.box
        main = max(
            runs, key=lambda run: (run.text[:1].isalnum() or run.is_latex, round(run.size), len(run.text))
        )
        self.baseline, self.size = main.baseline, main.size
        self.order = runs[0].order

    @cached_property
    def is_letter_spaced(self) -> bool:
        """Tell whether the letters of its words stand apart, as in a listing with fixed columns."""
        loose, (least, most) = 0, LETTER_SPACING
        for run, following in pairwise(self.runs):
            if (
                least * run.size < following.left - run.right < most * run.size
                and not following.follows_space
            ):
                is_word = (run.text[-1:] + following.text[:1]).isalpha() and run.font == following.font
                loose += is_word and not run.font.is_math and abs(run.baseline - following.baseline) < 0.01
        return loose >= 2 and loose > sum(len(run.text) - 1 for run in self.runs)

    @cached_property
    def pieces(self) -> list[Run]:
        """The runs on its baseline in reading order, each with its scripts."""
        pieces = with_scripts(self.runs, SPACE_AMID_SPACED_LETTERS if self.is_letter_spaced else SPACE)
        return _in_logical_order(pieces) if RIGHT_TO_LEFT.search(self.characters) else pieces

    @cached_property
    def characters(self) -> str:
        return "".join([run.text for run in self.runs])

    @cached_property
    def markdown(self) -> str:
        pieces: list[Piece] = [self.pieces[0]]
        for before, piece in pairwise(self.pieces):  # two formulas side by side are not one product
            is_apart = piece.left - before.right > GUTTER * self.size and not before.has_scripts
            if is_apart and not {before.text[-1:], piece.text[:1]} & latex.RELATIONS:
                pieces.append(Piece(" ", is_struck=piece.is_struck))
            pieces.append(piece)
        return inline.markdown_of(pieces)

    def is_level_with(self, other: "TextLine") -> bool:
        return abs(self.baseline - other.baseline) < SAME_BASELINE * max(self.size, other.size)


def joined(lines: Iterable[TextLine]) -> TextLine:
    return TextLine([run for line in lines for run in line.runs])


def split_where(items: Iterable[T], is_parted: Callable[[T, T], bool]) -> list[list[T]]:
    """Cut a sequence between each two neighbours that are parted."""
    groups: list[list[T]] = []
    for item in items:
        if not groups or is_parted(groups[-1][-1], item):
            groups.append([])
        groups[-1].append(item)
    return groups


def rows_of(lines: Iterable[TextLine]) -> list[list[TextLine]]:
    """Group the lines by baseline, from the top, and each row from the left."""
    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=lambda line: line.baseline):
        if not rows or abs(line.baseline - rows[-1][0].baseline) > SAME_BASELINE * min(
            line.size, rows[-1][0].size
        ):
            rows.append([])
        rows[-1].append(line)
    return [sorted(row, key=lambda line: line.left) for row in rows]


def lines_of(runs: Iterable[Run], gutter: float = GUTTER) -> list[TextLine]:
    """Chain the runs into lines that have no wide gap, in the order in which they were drawn."""
    chains: list[list[Run]] = []
    anchor, right = None, 0.0  # the line's latest run that is no script, and the line's end
    for run in runs:
        if anchor and _continues(anchor, chains[-1][-1], right, run, gutter):
            chains[-1].append(run)
            right = max(right, run.right)
            if run.size >= SMALLER * anchor.size or abs(run.baseline - anchor.baseline) < 0.01:
                anchor = run
        else:
            chains.append([run])
            anchor, right = run, run.right
    return _with_insertions([TextLine(chain) for chain in chains], gutter)


def _continues(anchor: Run, last: Run, right: float, run: Run, gutter: float) -> bool:
    size = max(anchor.size, run.size)
    if run.left - right > gutter * size or run.left < anchor.left - 0.1 * size:
        return False
    if abs(run.baseline - anchor.baseline) < SAME_BASELINE * size:
        return True
    is_script = min(anchor.size, run.size) < SMALLER * size or anchor.is_centred or run.is_centred
    is_close = run.left - right < _script_gap(anchor) * size and run.left > anchor.left + 0.1 * run.size
    return (
        is_script and is_close and any(run.top < it.bottom and it.top < run.bottom for it in (anchor, last))
    )


def _script_gap(base: Run) -> float:
    return 0.7 if base.text in latex.BIG_OPERATORS else 0.4  # an integral leans far to the right


def _with_insertions(lines: list[TextLine], gutter: float) -> list[TextLine]:
    """Join the parts of a line that were drawn out of turn, as formulas and right-to-left text are."""
    places = {line: at for at, line in enumerate(lines)}

    def is_parted(line: TextLine, following: TextLine) -> bool:
        return not -0.3 < (following.left - line.right) / min(line.size, following.size) < 0.7 * gutter

    groups = [group for row in rows_of(lines) for group in split_where(row, is_parted)]
    groups.sort(key=lambda group: min(map(places.__getitem__, group)))
    return [joined(group) if len(group) > 1 else group[0] for group in groups]


def formula_of(runs: Sequence[Run]) -> str:
    """Write runs that are known to be one formula."""
    return latex.latex_of(with_scripts(runs, depth=1))


def with_scripts(runs: Sequence[Run], space: float = SPACE, depth: int = 0) -> list[Run]:
    """Return the runs on the baseline. Each gets its scripts, and is told whether a space precedes it."""
    if len(runs) > 1 and _shift(runs[1], runs[0]) > 0 and not runs[0].is_centred and not runs[1].is_centred:
        # A footnote's mark, or the mass of an isotope, has nothing before it.
        runs = [replace(runs[1], text="", left=runs[0].left, right=runs[0].left, is_latex=False), *runs]
    bases: list[Run] = []
    scripts: dict[int, tuple[list[Run], list[Run]]] = {}
    side: list[Run] = []  # where the run before this one went, if it is a script
    right = 0.0
    for run in runs:
        gap = run.left - right
        if bases and depth < MAX_SCRIPT_DEPTH and gap < _script_gap(bases[-1]) * bases[-1].size:
            if side and _is_within(side, run):
                side.append(run)
            elif shift := _shift(bases[-1], run, in_formula=depth > 0):
                side = scripts.setdefault(len(bases) - 1, ([], []))[shift > 0]
                side.append(run)
            else:
                side = []
        else:
            side = []
        if not side:
            run.is_spaced = bool(bases) and _is_space(bases[-1], run, gap, space)
            bases.append(run)
        right = max(right, run.right) if len(bases) > 1 or side else run.right
    for at, (lower, upper) in scripts.items():
        base = bases[at] = replace(bases[at])
        base.subscript = [*base.subscript, *with_scripts(lower, space, depth + 1)]
        base.superscript = [*base.superscript, *with_scripts(upper, space, depth + 1)]
    return bases


def _shift(base: Run, run: Run, in_formula: bool = False) -> float:
    """Return how far `run` is raised, or 0 if it is no script of `base`."""
    shift, is_centred = base.baseline - run.baseline, base.is_centred or run.is_centred
    if run.size < SMALLER * base.size:
        least = CENTRED_SCRIPT_SHIFT if is_centred else SCRIPT_SHIFT
    elif in_formula and run.size < 1.01 * base.size and not run.is_centred:  # tiny scripts shrink no further
        least = 2 * (CENTRED_SCRIPT_SHIFT if is_centred else SCRIPT_SHIFT)
    else:
        return 0
    return shift if abs(shift) > least * base.size else 0


def _is_within(script: list[Run], run: Run) -> bool:
    """Tell whether `run` is a script within this script, and so may lie anywhere about the baseline."""
    first = script[0]
    is_next = run.size < 1.01 * first.size and 0 < first.baseline - run.baseline < 0.45 * first.size
    return run.left > first.middle and (run.size < 0.95 * first.size or (is_next and run.text == "′"))


def _is_space(before: Run, run: Run, gap: float, space: float) -> bool:
    if space == SPACE_AMID_SPACED_LETTERS and any(map(_is_narrow_sign, (before, run))):
        space += 0.15  # a narrow sign has more room around it
    elif (
        before.font.is_italic
        and len(before.text) == 1
        and run.text[:1] in ("(", "[")
        and not run.font.is_italic
    ):
        space = max(space, 1.4 * SPACE_AFTER_ITALIC)  # f(x)
    elif (before.font.is_italic or before.font.is_math) and not run.text[:2].isalpha():
        space = max(space, SPACE_AFTER_ITALIC)
    elif before.font.is_monospaced and run.font.is_monospaced:
        space = max(space, 2 * SPACE)
    return gap > (0.02 if run.follows_space else space) * min(before.size, run.size)


def _is_narrow_sign(run: Run) -> bool:
    return not run.text.isalnum() and run.right - run.left < 0.4 * run.size


def _in_logical_order(pieces: list[Run]) -> list[Run]:
    """Reverse what is written from right to left. Numbers and Latin words within it keep their order."""
    items: list[Run | None] = []  # None is a space
    for piece in pieces:
        items += [None, piece] if piece.is_spaced else [piece]
    ways = [_direction(item.text) if item else "" for item in items]
    main = (
        "R"
        if sum(len(it.text) for it, way in zip(items, ways, strict=True) if it and way == "L")
        < 2 * ways.count("R")
        else "L"
    )
    known = [at for at, way in enumerate(ways) if way]
    for start, end in pairwise(known):  # spaces and signs go with their neighbours if those agree
        sides = {ways[start], ways[end]} - ({"N"} if main == "L" else set())
        ways[start + 1 : end] = [sides.pop() if len(sides) == 1 else main] * (end - start - 1)
    marked = zip(((way or main) == "R" for way in ways), items, strict=True)
    stretches = [
        [item for _, item in group][:: -1 if is_reversed else 1]
        for is_reversed, group in groupby(marked, lambda pair: pair[0])
    ]
    ordered = [item for stretch in stretches[:: -1 if main == "R" else 1] for item in stretch]
    return [replace(it, is_spaced=not last) for last, it in pairwise([pieces[0], *ordered]) if it]


def _direction(text: str) -> str:
    classes = set(map(unicodedata.bidirectional, text))
    return "R" if classes & {"R", "AL"} else "L" if "L" in classes else "N" if classes & {"EN", "AN"} else ""
