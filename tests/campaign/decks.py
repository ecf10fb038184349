"""Decks that change as a lecturer's do, and whose pages say which slide of which version they are."""

import itertools
import random
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from ingest_service.demo.sample import SampleSlide, deck

FEWEST_SLIDES, MOST_SLIDES = 3, 5


@dataclass(frozen=True)
class Slide:
    id: int
    lines: int = 1
    has_steps: bool = False  # a page for each line, or one for all
    edits: int = 0

    @property
    def pages(self):
        """The lines that each page is the first to show."""
        numbers = range(1, self.lines + 1)
        return [{line} for line in numbers] if self.has_steps else [set(numbers)]

    def drawn(self, version, last_line):
        chance = random.Random(self.id)
        bars = [chance.randrange(10, 90) for _ in range(5)]
        words = [[f"w{chance.randrange(10_000)}" for _ in range(6)] for _ in range(last_line)]
        words[0][-1] = f"edit{self.edits}"
        text = "\n".join(f"Line{number} {' '.join(own)}" for number, own in enumerate(words, 1))
        return SampleSlide(f"Topic s{self.id} v{version}", text, bars)


class Seen(NamedTuple):
    """What a page or a search's hit shows."""

    version: int
    slide: int
    last_line: int

    @classmethod
    def parse(cls, text):
        slide, version = map(int, re.search(r"Topic s(\d+) v(\d+)", text).groups())
        return cls(version, slide, max(map(int, re.findall(r"Line(\d)", text)), default=1))


def pages_of(slides):
    """Each page's slide, and the lines that it reveals."""
    return [(slide.id, lines) for slide in slides for lines in slide.pages]


def pdf_of(slides, version):
    return deck([slide.drawn(version, max(lines)) for slide in slides for lines in slide.pages])


def revisions(chance):
    """Yield version after version, each with a slide moved, edited, overlaid, added, removed or put back."""
    fresh = (Slide(id, chance.choice([1, 2, 3]), chance.random() < 0.4) for id in itertools.count(1))
    slides, removed = list(itertools.islice(fresh, FEWEST_SLIDES)), []
    while True:
        yield tuple(slides)
        slide = slides.pop(chance.randrange(len(slides)))
        match chance.choice(["move", "edit", "overlay", "add", "remove"]):
            case "edit":
                slide = replace(slide, edits=slide.edits + 1)
            case "overlay":
                slide = replace(slide, has_steps=not slide.has_steps)
            case "add" if len(slides) + 1 < MOST_SLIDES:
                added = removed.pop() if removed and chance.random() < 0.5 else next(fresh)
                slides.insert(chance.randint(0, len(slides)), added)
            case "remove" if len(slides) >= FEWEST_SLIDES:
                removed.append(slide)
                continue
        slides.insert(chance.randint(0, len(slides)), slide)
