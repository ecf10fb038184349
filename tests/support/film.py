"""Generated lecture videos: a deck's pages as a recorder or a camera would show them."""

from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
import pymupdf

from tests.support.media import RATE

SPEAKER = 0
STYLES = ["plain", "compressed", "borders", "inset", "filmed", "cuts"]


@dataclass
class Studio:
    """Draws frames in one style. "cuts" changes between the others every half minute."""

    deck: bytes
    style: str
    seed: int = 0
    size: tuple = (1280, 720)

    def __post_init__(self):
        self.random = random = np.random.default_rng(self.seed)
        self.document, self.staged = pymupdf.open(stream=self.deck), (None, None)
        width, height = self.size
        self.room = cv2.resize(random.integers(30, 130, (9, 16, 3), np.uint8), self.size)
        for _ in range(40):  # furniture, so that a room has edges too
            corner = random.integers(0, self.size)
            far, shade = corner + random.integers(5, width // 6, 2), random.integers(20, 170, 3).tolist()
            cv2.rectangle(self.room, corner.tolist(), far.tolist(), shade, -1)
        sign = random.choice([-1, 1])
        slanted = [
            [0.2, 0.14 + sign * 0.07],
            [0.86, 0.14 - sign * 0.07],
            [0.84, 0.82 + sign * 0.08],
            [0.22, 0.82 - sign * 0.08],
        ]
        self.corners = np.float32((slanted + random.uniform(-0.03, 0.03, (4, 2))) * self.size)
        self.light = np.linspace(0.55, 0.8, width)[None, :, None] * np.float32([0.95, 0.92, 1.05])
        self.grain = [random.integers(0, 7, (height, width, 3), np.uint8) for _ in range(3)]

    def frame(self, page, time):
        style = ["inset", "filmed", "borders"][int(time // 30) % 3] if self.style == "cuts" else self.style
        if self.staged[0] != (page, style):
            self.staged = ((page, style), self._stage(page, style))
        frame, (width, height) = self.staged[1], self.size
        if page == SPEAKER:
            frame = self._person(frame.copy(), time, 0.5, 0.2)
        elif style == "inset":
            frame = frame.copy()
            inset = cv2.resize(self.room, (width // 4, height * 3 // 10))
            frame[-len(inset) :, -inset.shape[1] :] = self._person(inset, time, 0.5, 0.1)
        elif style == "filmed":
            frame = cv2.add(self._person(frame.copy(), time, 0.17, 0.1), self.grain[self.random.integers(3)])
        return frame

    def _stage(self, page, style):
        if page == SPEAKER:
            return self.room
        (width, height), sheet = self.size, self.document[page - 1]
        scale = min(width / sheet.rect.width, height / sheet.rect.height) * (
            0.72 if style == "borders" else 1
        )
        drawn = sheet.get_pixmap(matrix=pymupdf.Matrix(scale, scale))
        slide = np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width, 3)[:height, :width]
        high, wide = slide.shape[:2]
        if style == "filmed":
            corners = np.float32([[0, 0], [wide, 0], [wide, high], [0, high]])
            frame, slant = self.room.copy(), cv2.getPerspectiveTransform(corners, self.corners)
            cv2.warpPerspective(
                cv2.blur(slide, (2, 2)), slant, self.size, frame, borderMode=cv2.BORDER_TRANSPARENT
            )
            return (cv2.GaussianBlur(frame, (0, 0), width / 1100) * self.light + 30).astype(np.uint8)
        frame = np.full((height, width, 3), (20, 50, 110) if style == "borders" else 0, np.uint8)
        top, left = (
            (height // 9, width // 30) if style == "borders" else ((height - high) // 2, (width - wide) // 2)
        )
        frame[top : top + high, left : left + wide] = slide
        return frame

    @staticmethod
    def _person(frame, time, middle, sway):
        height, width = frame.shape[:2]
        x = int(width * (middle + sway * np.sin(time / 1.7)))
        cv2.ellipse(frame, (x, height), (height // 6, height // 2), 0, 0, 360, (40, 60, 90), -1)
        cv2.circle(
            frame, (x, int(height * (0.42 + 0.01 * np.sin(5 * time)))), height // 12, (215, 170, 140), -1
        )
        return frame


def film(file, studio, visits, samples=None, rate=5, container="mp4", **x264):
    """`visits` are pairs of a page and its seconds on screen."""
    quality = {"preset": "veryfast", "crf": "42" if studio.style == "compressed" else "30"}
    with av.open(file, "w", format=container) as output:
        width, height = studio.size
        pictures = output.add_stream("libx264", rate, quality | x264, width=width, height=height)
        if samples is not None:
            sound = output.add_stream("aac", rate=RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
            spoken = [*sound.encode(frame), *sound.encode(None)][::-1]
        ends = np.cumsum([seconds for _, seconds in visits])
        for number in range(round(ends[-1] * rate)):
            page, _ = visits[np.searchsorted(ends, number / rate, "right")]
            planes = cv2.cvtColor(studio.frame(page, number / rate), cv2.COLOR_RGB2YUV_I420)
            output.mux(pictures.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            while samples is not None and spoken and spoken[-1].pts <= RATE * (number + 1) / rate:
                output.mux(spoken.pop())
        output.mux(pictures.encode(None))
    return file


def tour(pages, seconds, seed):
    """Through a deck from some page on, with jumps back, skips, and stretches of only the speaker."""
    random = np.random.default_rng(seed)
    visits, page = [(SPEAKER, random.uniform(8, 20))], int(random.integers(1, max(2, pages // 2)))
    while sum(length for _, length in visits) < seconds:
        visits.append((page, random.uniform(8, 50)))
        chance = random.random()
        if chance < 0.15:
            visits += [
                (int(random.integers(1, page + 1)), random.uniform(4, 20)),
                (page, random.uniform(4, 15)),
            ]
        elif chance < 0.25:
            visits.append((SPEAKER, random.uniform(5, 30)))
        page = (page + (3 if chance > 0.9 else 0)) % pages + 1
    return visits


def page_at(visits, times):
    ends = np.cumsum([seconds for _, seconds in visits])
    return np.array([page for page, _ in visits])[np.searchsorted(ends[:-1], times, "right")]
