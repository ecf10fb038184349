"""Pictures to lines of text, with RapidOCR's models.

RapidOCR's own pipeline cannot be stopped, pads every word to the width of a line, and guesses which
way is up for each line alone.
"""

import io
import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from inference_sidecar.batch import Batch
from inference_sidecar.models.onnx import Session

Pixels = NDArray[Any]

FOLDER = Path(rapidocr.__file__).parent / "models"
DETECTION_SCALE = 0.55  # finding a line takes fewer pixels than reading it
DETECTION_STRIDE = 32
SMALLEST_DETECTION = 192
LINE_HEIGHT = 48
WIDTH_STEP = 16
WIDTH_AT_ONCE = 2400
WIDEST_LINE = 3200
SURE, LEGIBLE = 0.9, 0.75
LINES_TRIED = 3


class Recogniser:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        cv2.setNumThreads(1)
        self._detector = Session(FOLDER / parameters["detector"])
        self._reader = Session(FOLDER / parameters["reader"])
        self._characters = ["", *self._reader.metadata["character"].splitlines(), " "]
        self._outline = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)

    def __call__(self, batch: Batch) -> dict[int, bytes]:
        read = {
            row: batch.attempt([row], lambda rows: self._lines(batch.inputs[rows[0]])) for row in batch.live()
        }
        return {row: json.dumps(lines).encode() for row, lines in read.items() if lines is not None}

    def _lines(self, jpeg: bytes) -> list[dict[str, Any]]:
        picture = np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB"))
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        outlines = self._detect(picture)
        if turns := self._turns(picture, outlines):
            picture = np.ascontiguousarray(np.rot90(picture, turns))
            outlines = self._detect(picture)
        crops = [get_rotate_crop_image(picture, outline) for outline in outlines]
        read = self._read(crops)
        # Tall lines were turned left, but the label of an axis runs the other way.
        tall = [line for line, (width, height) in enumerate(_sides(outlines)) if height > 1.5 * width]
        for line, other in zip(tall, self._read([crops[line][::-1, ::-1] for line in tall]), strict=True):
            read[line] = max(read[line], other, key=lambda reading: _legible_characters([reading]))
        shares = _straightened(outlines) / picture.shape[1::-1] if len(outlines) else outlines
        return [
            {"text": text, "box": [round(float(edge), 3) for edge in (*box.min(axis=0), *box.max(axis=0))]}
            for box, (text, confidence) in zip(shares, read, strict=True)
            if confidence >= LEGIBLE and any(map(str.isalnum, text))
        ]

    def _detect(self, picture: Pixels) -> Pixels:
        """Four corners for each line, clockwise from the top left."""
        height, width = picture.shape[:2]
        scale = max(DETECTION_SCALE, min(1, SMALLEST_DETECTION / min(height, width)))
        size = [DETECTION_STRIDE * max(1, round(side * scale / DETECTION_STRIDE)) for side in (width, height)]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        outlines, _ = self._outline(self._detector(_normalised(small[None])), (height, width))
        return np.array(outlines, np.float32).reshape(-1, 4, 2)

    def _turns(self, picture: Pixels, outlines: Pixels) -> int:
        """The quarter turns to the left after which the longest lines read best."""
        widths, heights = _sides(outlines).T
        sideways = heights[heights > 2 * widths].sum() > 2 * widths[widths > heights].sum()
        longest = np.argsort(-(heights if sideways else widths))[:LINES_TRIED]
        crops = [get_rotate_crop_image(picture, outlines[line]) for line in longest]  # turns tall ones left
        as_is = self._read(crops)
        if all(confidence >= SURE for _, confidence in as_is):
            return int(sideways)
        upside_down = self._read([crop[::-1, ::-1] for crop in crops])
        is_flipped = _legible_characters(upside_down) > 1.2 * _legible_characters(as_is) + 3
        return int(sideways) + 2 * is_flipped

    def _read(self, crops: list[Pixels]) -> list[tuple[str, float]]:
        """Lines of equal width share a run, so nothing is padded."""

        def width_of(line: int) -> int:
            height, width = crops[line].shape[:2]
            steps = max(2, round(width * LINE_HEIGHT / height / WIDTH_STEP))
            return min(WIDEST_LINE, WIDTH_STEP * steps)

        read: dict[int, tuple[str, float]] = {}
        for width, group in groupby(sorted(range(len(crops)), key=width_of), width_of):
            lines, step = list(group), max(1, WIDTH_AT_ONCE // width)
            for some in (lines[start : start + step] for start in range(0, len(lines), step)):
                pixels = np.stack([cv2.resize(crops[line], (width, LINE_HEIGHT)) for line in some])
                read |= dict(zip(some, map(self._spell, self._reader(_normalised(pixels))), strict=True))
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
