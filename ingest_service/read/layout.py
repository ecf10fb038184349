"""What is where on a page. Positions are shares of its width and height, from the top left."""

from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height


class Line(NamedTuple):
    text: str
    box: Box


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
