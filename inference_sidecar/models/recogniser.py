"""Pictures to lines of text, with RapidOCR's models.

RapidOCR's own pipeline cannot be stopped, pads every word to the width of a line, and guesses which
way is up for each line alone.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from inference_sidecar import cores
from inference_sidecar.batch import Batch
from inference_sidecar.models import ink
from inference_sidecar.models.onnx import CORES, Session, Switch, for_each_row

Pixels = NDArray[Any]

FOLDER = Path(rapidocr.__file__).parent / "models"
DETECTION_SCALE = 0.55  # finding a line takes fewer pixels than reading it
DETECTION_STRIDE = 32
SMALLEST_DETECTION = 192
LINE_HEIGHT = 48
WIDTH_STEP = 16
NARROWING = 0.75  # letters read as well a little narrower, and the time goes with the width
WIDEST_LINE, RUN_WIDTH = 3200, 256
STEP_WIDTH = 8  # the model says one character, or none, for each
SMALL_PRINT, SMALL_PRINT_STRETCH = 33, 1.1
CROWDED, WIDENING = 0.66, 1.25
CERTAIN, SURE, LEGIBLE, HOPELESS = 0.98, 0.9, 0.8, 0.6
LONG_LINE = 5  # times its height
MANY_MARKS, MARKS_TRIED = 40, 8
MARK = re.compile(r"[\WoO0xX\u3000-\u9fff]*")
IDEOGRAPH = re.compile("[\u3040-\u9fff]")  # the model sees one in many a drawing
# It knows the Greek letters of formulas, but not those with accents, and takes others for Latin ones.
GREEK_WORD = re.compile(r"(?:[\u0370-\u03ff][a-z\xe0-\xff]{0,2}){3}")
LINES_TRIED = 3
PICTURES_AT_ONCE = 2  # one is decoded and cut while the other is in a model; each takes 150 MB


class Reading(NamedTuple):
    text: str
    confidence: float
    places: list[float]  # of each character's middle, as shares of the line's width


class Recogniser:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        cv2.setNumThreads(1)
        self._detector = Session(FOLDER / parameters["detector"], threads=max(1, CORES // PICTURES_AT_ONCE))
        self._reader = Session(FOLDER / parameters["reader"], threads=1)
        self._picture_threads = ThreadPoolExecutor(PICTURES_AT_ONCE)
        self._line_threads = ThreadPoolExecutor(CORES)
        self._characters = ["", *self._reader.metadata["character"].splitlines(), " "]
        self._outline = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        self._try_out()

    def _try_out(self) -> None:
        picture = Image.new("RGB", (320, 64), "white")
        ImageDraw.Draw(picture).text((10, 10), "A first text", "black", font_size=32)
        picture.save(jpeg := io.BytesIO(), "JPEG")
        self._lines(jpeg.getvalue(), None)

    def __call__(self, batch: Batch) -> dict[int, bytes]:
        with cores.reserved(batch):
            largest_first = sorted(batch.live(), key=lambda row: -len(batch.inputs[row]))
            read = for_each_row(batch, largest_first, self._lines, self._picture_threads)
        return {row: json.dumps(lines).encode() for row, lines in read.items()}

    def _lines(self, jpeg: bytes, switch: Switch) -> list[dict[str, Any]]:
        picture = np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB"))
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        outlines, crops, read = self._find(picture, switch)
        if turns := self._turns(outlines, crops, read, switch):
            picture = np.ascontiguousarray(np.rot90(picture, turns))
            outlines, crops, read = self._find(picture, switch)
        # Tall lines were turned left, but the label of an axis runs the other way.
        tall = [line for line, (width, height) in enumerate(_sides(outlines)) if height > 1.5 * width]
        turned = [np.ascontiguousarray(crops[line][::-1, ::-1]) for line in tall]
        for line, crop, other in zip(tall, turned, self._read(turned, switch), strict=True):
            if _legible_characters([other]) > _legible_characters([read[line]]):
                crops[line], read[line] = crop, other
        crowded = [line for line, reading in enumerate(read) if _is_crowded(reading, crops[line])]
        for line, wider in zip(
            crowded, self._read([crops[at] for at in crowded], switch, WIDENING), strict=True
        ):
            read[line] = wider
        return _answer(picture, outlines, crops, read)

    def _find(self, picture: Pixels, switch: Switch) -> tuple[Pixels, list[Pixels], list[Reading]]:
        """Return each line's corners, its pixels and its reading. A tall line is turned left."""
        outlines = self._detect(picture, switch)
        widths, heights = _sides(outlines).T
        marks = np.flatnonzero(np.maximum(widths, heights) < 2.2 * np.minimum(widths, heights))
        if len(marks) > MANY_MARKS:  # the points of a scatter plot, unless they are a table's digits
            tried = outlines[marks[:: len(marks) // MARKS_TRIED]]
            sample = self._read([get_rotate_crop_image(picture, outline) for outline in tried], switch)
            if 2 * sum(it.confidence >= SURE and not MARK.fullmatch(it.text) for it in sample) < len(sample):
                outlines = np.delete(outlines, marks, axis=0)
        crops = [get_rotate_crop_image(picture, outline) for outline in outlines]
        return outlines, crops, self._read(crops, switch)

    def _detect(self, picture: Pixels, switch: Switch) -> Pixels:
        """Four corners for each line, clockwise from the top left."""
        height, width = picture.shape[:2]
        scale = max(DETECTION_SCALE, min(1, SMALLEST_DETECTION / min(height, width)))
        size = [DETECTION_STRIDE * max(1, round(side * scale / DETECTION_STRIDE)) for side in (width, height)]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        chances = self._detector.run(_normalised(small[None]), switch)
        outlines, _ = self._outline(chances, (height, width))
        return np.array(outlines, np.float32).reshape(-1, 4, 2)

    def _turns(self, outlines: Pixels, crops: list[Pixels], read: list[Reading], switch: Switch) -> int:
        """The quarter turns to the left after which the longest lines read best."""
        widths, heights = _sides(outlines).T
        sideways = heights[heights > 2 * widths].sum() > 2 * widths[widths > heights].sum()
        longest = np.argsort(-(heights if sideways else widths))[:LINES_TRIED]
        as_is = [read[line] for line in longest]
        if all(it.confidence >= SURE for it in as_is):
            return int(sideways)
        upside_down = self._read([crops[line][::-1, ::-1] for line in longest], switch)
        is_flipped = _legible_characters(upside_down) > 1.2 * _legible_characters(as_is) + 3
        return int(sideways) + 2 * is_flipped

    def _read(self, crops: list[Pixels], switch: Switch, stretch: float = NARROWING) -> list[Reading]:
        """Read the lines side by side. Short ones of equal width share a run, and need no padding."""
        by_width = defaultdict(list)
        for line, crop in enumerate(crops):
            by_width[_width(crop, stretch)].append(line)

        def read_together(width: int, lines: list[int]) -> dict[int, Reading]:
            pixels = np.stack([cv2.resize(crops[line], (width, LINE_HEIGHT)) for line in lines])
            return dict(
                zip(lines, map(self._spell, self._reader.run(_normalised(pixels), switch)), strict=True)
            )

        runs = [
            self._line_threads.submit(read_together, width, lines[start : start + count])
            for width, lines in sorted(by_width.items(), reverse=True)
            for count in [max(1, RUN_WIDTH // width)]
            for start in range(0, len(lines), count)
        ]
        read = {line: reading for run in runs for line, reading in run.result().items()}
        return [read[line] for line in range(len(crops))]

    def _spell(self, probabilities: Pixels) -> Reading:
        best = probabilities.argmax(axis=1)
        steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        spelled = [(it, step) for step in steps.tolist() for it in self._characters[best[step]]]
        text = "".join(character for character, _ in spelled)
        start, text = len(text) - len(text.lstrip()), text.strip()
        places = [round((step + 0.5) / len(best), 3) for _, step in spelled[start : start + len(text)]]
        return Reading(text, float(probabilities[steps, best[steps]].mean()) if text else 0, places)


def _answer(
    picture: Pixels, outlines: Pixels, crops: list[Pixels], read: list[Reading]
) -> list[dict[str, Any]]:
    """Write the lines as the contract says. What is illegible and too short to be writing is left out."""
    is_long = [crop.shape[1] > LONG_LINE * crop.shape[0] for crop in crops]
    is_legible = [
        it.confidence >= LEGIBLE
        and not GREEK_WORD.search(it.text)
        and not ink.is_passed_over(crop, it.text, it.places)
        for it, crop in zip(read, crops, strict=True)
    ]
    lost = sum(long and not legible for long, legible in zip(is_long, is_legible, strict=True))
    least = (
        SURE if 2 * lost > sum(is_long) else 0
    )  # in a script that it does not know, the rest only looks right
    has_ideographs = any(len(IDEOGRAPH.findall(it.text)) > 1 and it.confidence >= SURE for it in read)
    shares = _straightened(outlines) / picture.shape[1::-1] if len(outlines) else outlines
    lines: dict[int, dict[str, Any]] = {}
    for at, (text, confidence, places) in enumerate(read):
        box = [round(float(edge), 3) for edge in (*shares[at].min(axis=0), *shares[at].max(axis=0))]
        if not is_legible[at] or confidence < least:
            lines |= {at: {"text": "", "box": box}} if is_long[at] else {}
        elif any(map(str.isalnum, text if has_ideographs else IDEOGRAPH.sub("", text))):
            levels = ink.levels_of(crops[at], text, places)
            lines[at] = {"text": text, "box": box, "places": places, "levels": levels}
    kept = list(lines)
    for upper, lower in ink.fractions_in(picture, outlines[kept]):
        lines[kept[upper]]["denominator"] = lower
    return list(lines.values())


def _is_crowded(reading: Reading, crop: Pixels) -> bool:
    """Tell whether the model had so few steps for each character that it may have merged two: 553 as 53."""
    steps = _width(crop, NARROWING) / STEP_WIDTH
    return len(reading.text) > max(2, CROWDED * steps) and HOPELESS < reading.confidence < CERTAIN


def _width(crop: Pixels, stretch: float) -> int:
    if crop.shape[0] < SMALL_PRINT:  # its margins are wide, so scaling leaves its letters narrow
        stretch = max(stretch, SMALL_PRINT_STRETCH)
    steps = max(2, round(stretch * crop.shape[1] * LINE_HEIGHT / crop.shape[0] / WIDTH_STEP))
    return min(WIDEST_LINE, WIDTH_STEP * steps)


def _normalised(pictures: Pixels) -> Pixels:
    return pictures.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 127.5 - 1


def _sides(outlines: Pixels) -> Pixels:
    return np.linalg.norm(outlines[:, [1, 3]] - outlines[:, :1], axis=2)


def _legible_characters(read: list[Reading]) -> float:
    return sum(len(it.text) * it.confidence**4 for it in read)


def _straightened(outlines: Pixels) -> Pixels:
    """Without a scan's skew, so that the boxes of its lines and columns do not overlap."""
    run, rise = (outlines[:, 1] - outlines[:, 0]).sum(axis=0)
    cosine, sine = np.array([run, rise]) / np.hypot(run, rise)
    centre = outlines.mean(axis=(0, 1))
    return (outlines - centre) @ np.array([[cosine, -sine], [sine, cosine]]) + centre
