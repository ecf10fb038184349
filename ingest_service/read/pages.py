"""Layouts and pictures from a deck or document of any format. Runs in a parser process."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from PIL import Image

from ingest_service.read.document.layout import Box, PageLayout, View, around
from ingest_service.read.file import File
from ingest_service.read.formats.base import format_named


def conversions(file: File, format: str) -> Iterator[dict[str, bytes]]:
    yield cast(Any, format_named(format)).conversions(file)


def layouts(file: File, format: str, known: Mapping[str, int] | None = None) -> Iterator[PageLayout]:
    """Read each page. `known` gives, by digest, the size of the pages that the caller has already."""
    size = 0
    for layout in format_named(format).layouts(file, known or ()):
        size += (known or {}).get(layout.digest, layout.text_size)
        file.limits.check_text(size)
        yield layout


def pictures(file: File, format: str, views: Sequence[View]) -> Iterator[tuple[int, bytes]]:
    """Draw a JPEG for each view, by position. It is empty if the view shows nothing."""
    with format_named(format).painter(file) as paint:
        for view in views:
            picture = _only(paint(view), view.boxes) if view.only_boxes else _all_but(paint(view), view.boxes)
            yield view.position, b"" if picture.getcolors(1) else _jpeg(picture, quality=90)


def previews(file: File, format: str, positions: Sequence[int], pixels: int) -> Iterator[bytes]:
    """Draw whole pages, for people."""
    with format_named(format).painter(file) as paint:
        for position in positions:
            yield _jpeg(paint(View(position, pixels, [])), quality=80)


def _jpeg(picture: Image.Image, quality: int) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def _all_but(picture: Image.Image, boxes: list[Box]) -> Image.Image:
    for box in boxes:
        left, top, right, bottom = _in_pixels(box, picture)
        picture.paste("white", (left - 1, top - 1, right + 1, bottom + 1))  # anti-aliasing spills a pixel
    return picture


def _only(picture: Image.Image, boxes: list[Box]) -> Image.Image:
    left, top, right, bottom = _in_pixels(around(boxes), picture)
    cut = Image.new("RGB", (max(1, right - left), max(1, bottom - top)), "white")
    for edges in (_in_pixels(box, picture) for box in boxes):
        cut.paste(picture.crop(edges), (edges[0] - left, edges[1] - top))
    return cut


def _in_pixels(box: Box, picture: Image.Image) -> tuple[int, int, int, int]:
    width, height = picture.size
    return (
        int(box.left * width),
        int(box.top * height),
        math.ceil(box.right * width),
        math.ceil(box.bottom * height),
    )


def timeline(film: File, deck: File, format: str) -> Iterator[float | list[tuple[float, int]]]:
    from ingest_service.read.recording.film import timeline  # only this process loads OpenCV

    return timeline.timeline(film, deck, format)
