"""Finds the slide within a frame: full size, between borders, or filmed at an angle.

A *placement* is the homography from a page's unit square to the frame's.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ingest_service.read.recording.film.likeness import HEIGHT, WIDTH, Pixels

PAGE_PIXELS, FRAME_PIXELS = 640, 960
PAGE_FEATURES, FRAME_FEATURES = 400, 1000
PAGES_INDEXED = 120  # any slide among them gives the placement of all
PAGES_TRIED = 3
INLIERS = 10
SMALLEST_SCREEN = 0.04
CORNERS = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], np.float64)


def usual_placements(page_aspect: float, frame_aspect: float) -> list[Pixels]:
    """Stretched over the frame, and fitted into its middle."""
    width, height = min(1, page_aspect / frame_aspect), min(1, frame_aspect / page_aspect)
    fitted = np.array([[width, 0, (1 - width) / 2], [0, height, (1 - height) / 2], [0, 0, 1]])
    return [np.eye(3)] if width * height > 0.99 else [fitted, np.eye(3)]


def screen_in(frame: Pixels, placement: Pixels) -> Pixels:
    size = (2 * WIDTH, 2 * HEIGHT)
    mapping = _to_pixels(frame.shape[1::-1]) @ placement @ np.linalg.inv(_to_pixels(size))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(frame, mapping, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def adjusted(frame: Pixels, placement: Pixels, page: Pixels) -> Pixels:
    """Moved so that the frame's detail lies exactly on the page's."""
    wanted, found = _detail(page), _detail(screen_in(frame, placement))
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    try:
        _, shift = cv2.findTransformECC(
            wanted, found, np.eye(3, dtype=np.float32), cv2.MOTION_HOMOGRAPHY, stop
        )
    except cv2.error:  # they have nothing in common
        return placement
    scale = _to_pixels((WIDTH, HEIGHT))
    moved = placement @ np.linalg.inv(scale) @ shift @ scale
    return moved if _is_plausible(moved) else placement


class Finder:
    """Matches a frame's distinctive points with the pages'."""

    def __init__(self, page_count: int, paint: Callable[[int], Pixels]) -> None:
        self._pages = np.unique(np.linspace(0, page_count - 1, PAGES_INDEXED).round().astype(int)).tolist()
        self._paint = paint

    @cached_property
    def _known(self) -> list[tuple[int, Pixels, Pixels]]:
        found = ((page, *_features(self._paint(page), PAGE_FEATURES)) for page in self._pages)
        return [entry for entry in found if len(entry[1]) >= INLIERS]

    @cached_property
    def _index(self) -> Any:
        cv2.setRNGSeed(0)
        index = cv2.FlannBasedMatcher({"algorithm": 1, "trees": 2}, {"checks": 24})
        index.add([descriptors for _, _, descriptors in self._known])
        index.train()
        return index

    def placements(self, frame: Pixels) -> Iterator[tuple[int, Pixels]]:
        """Each with the page that suggests it."""
        points, descriptors = _features(frame, FRAME_FEATURES)
        if len(points) < INLIERS or not self._known:
            return
        votes = np.zeros(len(self._known))
        for neighbours in self._index.knnMatch(descriptors, k=6):
            for near in neighbours:  # a letter that every page has counts for little
                votes[near.imgIdx] += (1 - near.distance / (neighbours[-1].distance + 1)) ** 2
        for page, page_points, page_descriptors in (
            self._known[at] for at in np.argsort(-votes)[:PAGES_TRIED]
        ):
            pairs = cv2.BFMatcher().knnMatch(page_descriptors, descriptors, k=2)
            clear = [best for best, second in pairs if best.distance < 0.85 * second.distance]
            if len(clear) >= INLIERS:
                ours, theirs = (
                    page_points[[it.queryIdx for it in clear]],
                    points[[it.trainIdx for it in clear]],
                )
                placement, inliers = cv2.findHomography(ours, theirs, cv2.RANSAC, 0.004, maxIters=1000)
                if placement is not None and inliers.sum() >= INLIERS and _is_plausible(placement):
                    yield page, placement


def _features(picture: Pixels, count: int) -> tuple[Pixels, Pixels]:
    grey = cv2.normalize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    points, descriptors = cv2.SIFT.create(count).detectAndCompute(grey, None)  # type: ignore[call-overload]
    return (np.array([point.pt for point in points]).reshape(-1, 2) + 0.25) / grey.shape[::-1], descriptors


def _detail(picture: Pixels) -> Pixels:
    small = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, (11, 11))


def _to_pixels(size: tuple[int, ...]) -> Pixels:
    width, height = size
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def _is_plausible(placement: Pixels) -> bool:
    outline = cv2.perspectiveTransform(CORNERS, placement).astype(np.float32)
    is_near = np.abs(outline - 0.5).max() < 1.2
    return bool(is_near and cv2.isContourConvex(outline) and cv2.contourArea(outline, True) > SMALLEST_SCREEN)
