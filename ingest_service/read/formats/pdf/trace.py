"""What MuPDF's text trace leaves out: each span's font and clip, and the page's pictures."""

from typing import Any, NamedTuple

import pymupdf
from pymupdf import mupdf

from ingest_service.read.document.layout import Box

MAX_PICTURES = 2000


class Span(NamedTuple):
    traced: dict[str, Any]  # an entry of `Page.get_texttrace`
    font: Any
    clip: Box
    height: float  # of the font, or 0; the trace gives its width, which differs for what is stretched
    opacity: float  # with that of the groups that it lies in


class Trace(mupdf.FzDevice2):  # type: ignore[misc]
    """A device that the page is drawn on. MuPDF calls its methods in the order of the text trace."""

    def __init__(self, page: pymupdf.Page) -> None:
        super().__init__()
        self.pictures: list[Box] = []
        self.shadings: list[Box] = []
        self._found: list[tuple[Any, Box, float, float]] = []
        self._images: list[tuple[Box, int]] = []  # with the number of spans before each
        self._opacities = [1.0]
        self._fonts: dict[int, Any] = {}
        for call in (
            "fill_text",
            "stroke_text",
            "ignore_text",
            "fill_image",
            "fill_image_mask",
            "fill_shade",
            "begin_group",
            "end_group",
        ):
            getattr(self, f"use_virtual_{call}")()
        mupdf.fz_run_page(page.this, self, mupdf.FzMatrix(), mupdf.FzCookie())
        mupdf.fz_close_device(self)
        self.spans = [
            Span(traced, font, clip, height, opacity * traced["opacity"])
            for traced, (font, clip, height, opacity) in zip(page.get_texttrace(), self._found, strict=True)
        ]
        # The pictures and the shadings, each with a number that sorts it among the spans' `seqno`.
        self.images = [
            (box, self.spans[at - 1].traced["seqno"] + 0.5 if at else -1) for box, at in self._images
        ]

    def _clip(self) -> Box:
        clip = mupdf.ll_fz_device_current_scissor(self.m_internal)
        return Box(clip.x0, clip.y0, clip.x1, clip.y1)

    def _note(self, text: Any, matrix: Any, is_invisible: bool = False) -> None:
        span, clip = text.head, self._clip()
        while span:
            font = span.font
            if (address := int(font.this)) not in self._fonts:
                self._fonts[address] = mupdf.FzFont(mupdf.ll_fz_keep_font(font))
            both = mupdf.ll_fz_concat(span.trm, matrix) if is_invisible or span.len == 1 else None
            self._found.append(
                (self._fonts[address], clip, _height(both) if both else 0, self._opacities[-1])
            )
            span = span.next

    def fill_text(self, _: Any, text: Any, matrix: Any, *rest: Any) -> None:
        self._note(text, matrix)

    def stroke_text(self, _: Any, text: Any, stroke: Any, matrix: Any, *rest: Any) -> None:
        self._note(text, matrix)

    def ignore_text(self, _: Any, text: Any, matrix: Any) -> None:
        self._note(text, matrix, is_invisible=True)

    def fill_image(self, _: Any, image: Any, matrix: Any, *rest: Any) -> None:
        if len(self.pictures) < MAX_PICTURES:
            box = mupdf.ll_fz_transform_rect(mupdf.fz_unit_rect, matrix)
            self.pictures.append(Box(box.x0, box.y0, box.x1, box.y1))
            self._images.append((self.pictures[-1], len(self._found)))

    fill_image_mask = fill_image

    def fill_shade(self, *_: Any) -> None:
        if len(self.shadings) < MAX_PICTURES:
            self.shadings.append(self._clip())
            self._images.append((self.shadings[-1], len(self._found)))

    def begin_group(self, *arguments: Any) -> None:
        self._opacities.append(self._opacities[-1] * arguments[-1])

    def end_group(self, _: Any) -> None:
        del self._opacities[max(1, len(self._opacities) - 1) :]


def _height(matrix: Any) -> float:
    """Return the scale across the baseline, which a slant does not change."""
    return abs(matrix.a * matrix.d - matrix.b * matrix.c) / (abs(complex(matrix.a, matrix.b)) or 1)
