"""What is where on a page. Positions are shares of its width and height, from the top left."""

from dataclasses import dataclass
from typing import NamedTuple

HEADER, FOOTER = 0.13, 0.85
SMALL_PRINT = 0.04


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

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
        return (self.right - self.left) * self.height


class Line(NamedTuple):
    text: str
    box: Box
    font_size: float


class Picture(NamedTuple):
    box: Box
    stored_bytes: int  # tells two pictures in the same place apart


@dataclass(frozen=True)
class PageLayout:
    label: str
    lines: list[Line]
    pictures: list[Picture]
    drawings: list[Box]
    navigation: list[Box]  # links to other pages of the deck
