"""Draws a PDF's page, or a part of it."""

import pymupdf
from PIL import Image
from pymupdf import mupdf

from ingest_service.read.document.layout import Box, View, around


def drawn(page: pymupdf.Page, scale: float, part: Box, with_text: bool = True) -> pymupdf.Pixmap:
    """Draw a part of the page, which is given in points."""
    matrix = pymupdf.Matrix(scale, scale)
    edges = mupdf.FzIrect(*(pymupdf.Rect(part) * matrix).irect)
    # PyMuPDF's own constructor adds separations, with which every colour passes through CMYK.
    pixels = pymupdf.Pixmap(
        "raw", mupdf.fz_new_pixmap_with_bbox(mupdf.fz_device_rgb(), edges, mupdf.FzSeparations(), 0)
    )
    pixels.clear_with(255)
    device = mupdf.fz_new_draw_device(mupdf.fz_scale(scale, scale), pixels.this)
    if not with_text:  # MuPDF skips what a device has no function for
        device.m_internal.fill_text = device.m_internal.stroke_text = None
    mupdf.fz_run_page(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)
    return pixels


def painted(page: pymupdf.Page, view: View) -> Image.Image:
    """Return the whole page. Where the view does not look, it may be left white."""
    whole = Box(*page.rect)
    scale = view.pixels / max(whole.width, whole.height)
    part = whole
    if view.only_boxes:
        left, top, right, bottom = around(view.boxes)
        part = Box(left * whole.width, top * whole.height, right * whole.width + 1, bottom * whole.height + 1)
    pixels = drawn(page, scale, part, view.with_text)
    picture = Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples_mv)
    if part is whole:
        return picture
    size = (page.rect * pymupdf.Matrix(scale, scale)).irect
    canvas = Image.new("RGB", (size.width, size.height), "white")
    canvas.paste(picture, (pixels.x, pixels.y))
    return canvas
