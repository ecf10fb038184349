"""Compares a picture of the screen with every page, tile by tile, so that an inset or a person in
front of the screen spoils only the tiles that it covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]

WIDTH, HEIGHT = 224, 140  # every page is stretched to this
ACROSS, DOWN = 16, 10
RIM = 2
NOISE = 1.5  # in grey levels


@dataclass(frozen=True)
class Likeness:
    scores: Pixels  # by page, up to 1
    presence: float  # how much of the best page is there, whatever else is

    @property
    def page(self) -> int:
        return int(self.scores.argmax())


class Pages:
    def __init__(self, pictures: Sequence[Pixels]) -> None:
        self._tiles = np.stack([_tiles(picture) for picture in pictures], axis=1)
        self._energy = np.einsum("tpd,tpd->tp", self._tiles, self._tiles)
        self._noise = NOISE**2 * self._tiles.shape[2] / 1.5

    def like(self, screen: Pixels) -> Likeness:
        tiles = _tiles(screen)
        shared = (self._tiles @ tiles[:, :, None])[:, :, 0]
        energy = np.einsum("td,td->t", tiles, tiles)[:, None]
        ink = np.log1p(self._energy / self._noise)
        agreement = shared / np.sqrt(energy * self._energy + 1)
        # A camera or a projector loses contrast. The page that agrees best shows how much.
        guess = int((ink * (agreement - 0.3)).sum(axis=0).argmax())
        trust = (ink[:, guess] * np.maximum(agreement[:, guess], 0) ** 4) / (self._energy[:, guess] + 1)
        gain = max(0.1, float(trust @ shared[:, guess] / (trust @ self._energy[:, guess] + 1e-6)))
        unrelated = energy + gain**2 * self._energy
        left_over = np.maximum(unrelated - 2 * gain * shared, 0)
        worst, actual = (np.sqrt(part + self._noise).sum(axis=0) for part in (unrelated, left_over))
        floor = len(tiles) * np.sqrt(self._noise)
        scores = 1 - (actual - floor) / (worst - floor + 1)
        best = int(scores.argmax())
        return Likeness(scores, float(ink[:, best] @ agreement[:, best] / (ink[:, best].sum() + 1)))


def _tiles(picture: Pixels) -> Pixels:
    """Fine detail only, which uneven light and a colour cast leave alone. Colour is at half the size."""
    colours = cv2.cvtColor(
        cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb
    )
    inner = colours[RIM:-RIM, RIM:-RIM]  # the rim may be the screen's frame
    values = cv2.copyMakeBorder(inner, RIM, RIM, RIM, RIM, cv2.BORDER_REPLICATE).astype(np.float32)
    detail = cv2.GaussianBlur(values, (3, 3), 0.7) - cv2.blur(values, (7, 7))
    chroma = 2 * cv2.resize(detail, (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA)[:, :, 1:]
    return np.hstack([_cut(detail[:, :, :1]), _cut(chroma)])


def _cut(plane: Pixels) -> Pixels:
    height, width, depth = plane.shape
    tiles = plane.reshape(DOWN, height // DOWN, ACROSS, width // ACROSS, depth)
    return tiles.swapaxes(1, 2).reshape(DOWN * ACROSS, -1)
