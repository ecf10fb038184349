"""Pictures to lines of text, with RapidOCR's models.

RapidOCR's own pipeline cannot be stopped, pads every word to the width of a line, and guesses which
way is up for each line alone.
"""

import io
import json
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from inference_sidecar import cores
from inference_sidecar.batch import Batch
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
SURE, LEGIBLE = 0.9, 0.75
LINES_TRIED = 3
PICTURES_AT_ONCE = 2  # one is decoded and cut while the other is in a model; each takes 150 MB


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
        outlines = self._detect(picture, switch)
        crops = [get_rotate_crop_image(picture, outline) for outline in outlines]  # turns tall ones left
        read = self._read(crops, switch)
        if turns := self._turns(outlines, crops, read, switch):
            picture = np.ascontiguousarray(np.rot90(picture, turns))
            outlines = self._detect(picture, switch)
            crops = [get_rotate_crop_image(picture, outline) for outline in outlines]
            read = self._read(crops, switch)
        # Tall lines were turned left, but the label of an axis runs the other way.
        tall = [line for line, (width, height) in enumerate(_sides(outlines)) if height > 1.5 * width]
        turned = self._read([crops[line][::-1, ::-1] for line in tall], switch)
        for line, other in zip(tall, turned, strict=True):
            read[line] = max(read[line], other, key=lambda reading: _legible_characters([reading]))
        shares = _straightened(outlines) / picture.shape[1::-1] if len(outlines) else outlines
        return [
            {"text": text, "box": [round(float(edge), 3) for edge in (*box.min(axis=0), *box.max(axis=0))]}
            for box, (text, confidence) in zip(shares, read, strict=True)
            if confidence >= LEGIBLE and any(map(str.isalnum, text))
        ]

    def _detect(self, picture: Pixels, switch: Switch) -> Pixels:
        """Four corners for each line, clockwise from the top left."""
        height, width = picture.shape[:2]
        scale = max(DETECTION_SCALE, min(1, SMALLEST_DETECTION / min(height, width)))
        size = [DETECTION_STRIDE * max(1, round(side * scale / DETECTION_STRIDE)) for side in (width, height)]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        chances = self._detector.run(_normalised(small[None]), switch)
        outlines, _ = self._outline(chances, (height, width))
        return np.array(outlines, np.float32).reshape(-1, 4, 2)

    def _turns(
        self, outlines: Pixels, crops: list[Pixels], read: list[tuple[str, float]], switch: Switch
    ) -> int:
        """The quarter turns to the left after which the longest lines read best."""
        widths, heights = _sides(outlines).T
        sideways = heights[heights > 2 * widths].sum() > 2 * widths[widths > heights].sum()
        longest = np.argsort(-(heights if sideways else widths))[:LINES_TRIED]
        as_is = [read[line] for line in longest]
        if all(confidence >= SURE for _, confidence in as_is):
            return int(sideways)
        upside_down = self._read([crops[line][::-1, ::-1] for line in longest], switch)
        is_flipped = _legible_characters(upside_down) > 1.2 * _legible_characters(as_is) + 3
        return int(sideways) + 2 * is_flipped

    def _read(self, crops: list[Pixels], switch: Switch) -> list[tuple[str, float]]:
        """Read the lines side by side. Short ones of equal width share a run, and need no padding."""
        by_width = defaultdict(list)
        for line, crop in enumerate(crops):
            steps = max(2, round(NARROWING * crop.shape[1] * LINE_HEIGHT / crop.shape[0] / WIDTH_STEP))
            by_width[min(WIDEST_LINE, WIDTH_STEP * steps)].append(line)

        def read_together(width: int, lines: list[int]) -> dict[int, tuple[str, float]]:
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

    def _spell(self, probabilities: Pixels) -> tuple[str, float]:
        best = probabilities.argmax(axis=1)
        steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._characters[index] for index in best[steps]).strip()
        return text, float(probabilities[steps, best[steps]].mean()) if text else 0


def _normalised(pictures: Pixels) -> Pixels:
    return pictures.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 127.5 - 1


def _sides(outlines: Pixels) -> Pixels:
    return np.linalg.norm(outlines[:, [1, 3]] - outlines[:, :1], axis=2)


def _legible_characters(read: list[tuple[str, float]]) -> float:
    return sum(len(text) * confidence**4 for text, confidence in read)


def _straightened(outlines: Pixels) -> Pixels:
    """Without a scan's skew, so that the boxes of its lines and columns do not overlap."""
    run, rise = (outlines[:, 1] - outlines[:, 0]).sum(axis=0)
    cosine, sine = np.array([run, rise]) / np.hypot(run, rise)
    centre = outlines.mean(axis=(0, 1))
    return (outlines - centre) @ np.array([[cosine, -sine], [sine, cosine]]) + centre
