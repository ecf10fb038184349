"""What a page draws: runs of characters, and rules. Positions are in points, and y grows downwards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ingest_service.read.document.layout import Box
from ingest_service.read.document.pieces import MATH, Piece

# Distances here and in the rest of this package are in ems, which are multiples of the font's size.
ASCENT, DESCENT = 0.72, 0.2
AXIS = 0.25  # above the baseline; fraction bars, big operators and tall brackets are centred on it
SMALLER = 0.9  # a script is at most this share of its base's size


@dataclass(slots=True, eq=False)
class Run(Piece):
    """A piece in its place."""

    left: float = 0
    right: float = 0
    top: float = 0
    bottom: float = 0
    baseline: float = 0
    size: float = 0
    order: int = 0  # when it is drawn
    follows_space: bool = False  # the file has a space character before it
    is_centred: bool = False  # on the axis, so its baseline is an estimate

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def level(self) -> float:
        """Halfway between top and bottom."""
        return (self.top + self.bottom) / 2

    def centre_between(self, top: float, bottom: float) -> None:
        self.top, self.bottom, self.is_centred = top, bottom, True
        self.baseline = self.level + AXIS * self.size


class Rule(NamedTuple):
    """A straight line along x or along y."""

    position: float  # on the other axis
    start: float
    end: float
    order: int = 0


@dataclass
class Graphics:
    rules: list[Rule] = field(default_factory=list)  # horizontal
    uprights: list[Rule] = field(default_factory=list)
    rectangles: list[Box] = field(default_factory=list)  # their sides may border a table's cells
    dots: list[Box] = field(default_factory=list)  # small shapes and pictures, which may be bullets
    width: float = float("inf")  # of the page


def extent(runs: Iterable[Run]) -> Box:
    lefts, tops, rights, bottoms = zip(*[(it.left, it.top, it.right, it.bottom) for it in runs], strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def formula_run(text: str, parts: Sequence[Run], like: Run) -> Run:
    """Make one run of LaTeX that takes the place of `parts`, with the baseline and the size of `like`."""
    left, top, right, bottom = extent(parts)
    first = min(parts, key=lambda run: run.left)
    run = Run(text, MATH, is_latex=True, left=left, right=right, top=top, bottom=bottom)
    run.baseline, run.size, run.is_centred = like.baseline, like.size, like.is_centred
    run.order, run.follows_space = min(part.order for part in parts), first.follows_space
    return run


def joined_rules(rules: Iterable[Rule], tolerance: float) -> list[Rule]:
    """Join the rules that continue each other."""
    tracks: list[list[Rule]] = []
    for rule in sorted(rules):
        if not tracks or rule.position - tracks[-1][0].position > tolerance:
            tracks.append([])
        tracks[-1].append(rule)
    result: list[Rule] = []
    for track in tracks:
        for at, rule in enumerate(sorted(track, key=lambda rule: rule.start)):
            if at and rule.start <= result[-1].end + tolerance:
                result[-1] = result[-1]._replace(end=max(rule.end, result[-1].end))
            else:
                result.append(rule)
    return result
