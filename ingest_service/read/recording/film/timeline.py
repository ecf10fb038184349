"""Looks at the keyframes, then at the seconds between those that differ. Runs in a parser process."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

import av
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ingest_service.domain.lecture import NO_PAGE
from ingest_service.read.document.layout import View
from ingest_service.read.file import File
from ingest_service.read.formats.base import format_named
from ingest_service.read.recording.film import screen
from ingest_service.read.recording.film.frames import Frames
from ingest_service.read.recording.film.likeness import HEIGHT, WIDTH, Likeness, Pages, Pixels
from ingest_service.read.recording.sequence import posteriors

FRAME_PIXELS = 640
# Of a page's presence: enough to call it shown, and enough to look no further.
SHOWN, WELL_PLACED = 0.55, 0.8
LEAST_SCORE = 0.12
PLACEMENTS_KEPT = 6
SEARCH_PAUSES = (3.0, 48.0)
LONGEST_UNSEEN_SECONDS = 12.5
SHARPNESS = 300
MOVES, JUMP = {0: 0.9, 1: 0.07, 2: 0.01, -1: 0.01}, 0.01


def timeline(film: File, deck: File, format: str) -> Iterator[float | list[tuple[float, int]]]:
    """The seconds looked at so far, and at last the times at which each page came on screen."""
    cv2.setNumThreads(1)
    frames, seen = Frames(film), dict[float, Likeness | None]()
    reader = format_named(format)
    with threadpool_limits(1), reader.painter(deck) as paint:

        def picture(page: int) -> Pixels:
            return np.asarray(paint(View(page, screen.PAGE_PIXELS, [])))

        small = []
        for page in range(reader.length(deck)):
            small.append(cv2.resize(picture(page), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
            yield 0.0
        viewer = Viewer(small, picture)
        for time, frame in frames.keyframes():
            seen[time] = viewer.look(time, frame)
            yield time / 2
        if any(found is None and time < viewer.placed_at for time, found in seen.items()):
            for time, frame in frames.keyframes():  # with the placements that were found later
                seen[time] = seen.get(time) or viewer.look(time, frame, search=False)
                yield frames.seconds / 2
        viewer.rewind()
        for time, frame in frames.within(_uncertain(seen, frames)):
            seen[time] = viewer.look(time, frame)
            yield (frames.seconds + time) / 2
    yield _changes(seen)


class Viewer:
    """Remembers where in the frame the screen has been."""

    def __init__(self, pages: list[Pixels], picture: Callable[[int], Pixels]) -> None:
        self._pictures, self._pages = pages, Pages(pages)
        self._finder = screen.Finder(len(pages), picture)
        height, width = picture(0).shape[:2]
        self._aspect = width / height
        self._placements: list[Pixels] = []
        self.placed_at = 0.0
        self.rewind()

    def rewind(self) -> None:
        self._search_at, self._pause = 0.0, SEARCH_PAUSES[0]

    def look(self, time: float, frame: av.VideoFrame, search: bool = True) -> Likeness | None:
        pixels = _pixels(frame, FRAME_PIXELS)
        known = self._placements or screen.usual_placements(self._aspect, pixels.shape[1] / pixels.shape[0])
        best, placement = self._best(pixels, iter(known))
        if best.presence < WELL_PLACED and search and time >= self._search_at:
            found, moved = self._best(pixels, self._new_placements(frame, pixels, best, placement))
            if found.presence >= SHOWN and found.scores.max() > best.scores.max() + 0.03:
                best, placement, self.placed_at, self._pause = found, moved, time, SEARCH_PAUSES[0]
            else:  # a speaker, or a hard slide: both last a while
                self._search_at, self._pause = time + self._pause, min(2 * self._pause, SEARCH_PAUSES[1])
        if best.presence < SHOWN or best.scores.max() < LEAST_SCORE:
            return None
        self._placements = [placement, *(other for other in known if other is not placement)][
            :PLACEMENTS_KEPT
        ]
        return best

    def _best(self, pixels: Pixels, placements: Iterator[Pixels]) -> tuple[Likeness, Pixels]:
        tried = []
        for placement in placements:
            tried.append((self._pages.like(screen.screen_in(pixels, placement)), placement))
            if tried[-1][0].presence >= WELL_PLACED:
                break
        return max(tried, key=lambda pair: pair[0].scores.max())

    def _new_placements(
        self, frame: av.VideoFrame, pixels: Pixels, best: Likeness, placement: Pixels
    ) -> Iterator[Pixels]:
        yield screen.adjusted(pixels, placement, self._pictures[best.page])  # the camera may have drifted
        for page, found in self._finder.placements(_pixels(frame, screen.FRAME_PIXELS)):
            yield screen.adjusted(pixels, found, self._pictures[page])
            yield found


def _pixels(frame: av.VideoFrame, width: int) -> Pixels:
    height = min(2 * width, max(2, round(width * frame.height / frame.width)))
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))  # as a phone was held


def _uncertain(seen: dict[float, Likeness | None], frames: Frames) -> list[tuple[float, float]]:
    """The stretches between keyframes in which the screen may have changed."""
    pages = {time: found and found.page for time, found in seen.items()}
    times = sorted({-1.0, *seen, frames.seconds + 1})
    with_spike = {bisect_right(times, time) - 1 for time in frames.spikes}
    return [
        (start, end)
        for position, (start, end) in enumerate(pairwise(times))
        if pages.get(start, -1) != pages.get(end, -1)
        or position in with_spike
        or end - start > LONGEST_UNSEEN_SECONDS
    ]


def _changes(seen: dict[float, Likeness | None]) -> list[tuple[float, int]]:
    times = sorted(seen)
    matched = {time: found for time in times if (found := seen[time])}
    if not matched:
        return []
    evidence = SHARPNESS * np.stack([found.scores for found in matched.values()])
    likeliest = dict(
        zip(matched, (posteriors(evidence, MOVES, JUMP).argmax(axis=1) + 1).tolist(), strict=True)
    )
    # A change lies between two frames. A screen recording has no frames while nothing moves.
    starts = [0.0, *(max((before + time) / 2, time - 0.6) for before, time in pairwise(times))]
    shown = ((start, likeliest.get(time, NO_PAGE)) for start, time in zip(starts, times, strict=True))
    return [next(run) for _, run in groupby(shown, lambda change: change[1])]
