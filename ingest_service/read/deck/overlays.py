"""Recognises the pages that are steps of one slide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ingest_service.domain.lecture import NO_NUMBER, Page
from ingest_service.read.document.layout import Box, Picture


@dataclass(frozen=True)
class Step:
    page: Page
    title: str
    words: Counter[str]
    shapes: frozenset[Picture | Box]

    def is_part_of(self, other: "Step") -> bool:
        return self.words <= other.words and self.shapes <= other.shapes


def slides_in(steps: Sequence[Step]) -> list[list[int]]:
    """Runs of positions, one run for each slide."""
    slides: list[list[int]] = []
    for position, step in enumerate(steps):
        if position and _follows(steps[position - 1], step):
            slides[-1].append(position)
        else:
            slides.append([position])
    return slides


def _follows(earlier: Step, later: Step) -> bool:
    if not earlier.words:
        return False
    before, after = earlier.page, later.page
    same_number = before.display_number == after.display_number != NO_NUMBER
    same_label = before.label == after.label != ""
    if earlier.title == later.title and (same_number or same_label):
        return True
    # Presentation programs export an animation as pages that grow, and may count each of them.
    grows = earlier.is_part_of(later) and not later.is_part_of(earlier)
    return grows and (earlier.title == later.title or same_number or same_label)
