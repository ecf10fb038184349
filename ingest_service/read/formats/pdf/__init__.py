"""PDF pages to layouts and pictures."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pymupdf
from PIL import Image

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document import characters, markdown
from ingest_service.read.document.layout import PageLayout, View
from ingest_service.read.file import File
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.pdf import notes
from ingest_service.read.formats.pdf.digest import Digests
from ingest_service.read.formats.pdf.drawing import painted
from ingest_service.read.formats.pdf.page import layout_of

HAS_PAGES = True
TAIL_BYTES = 65_536

pymupdf.TOOLS.mupdf_display_errors(False)


@contextmanager
def opened(file: File) -> Iterator[pymupdf.Document]:
    try:
        with pymupdf.open(file.path, filetype="pdf") as document:
            _check(document, file)
            yield document
    except (RuntimeError, ValueError, TypeError, LookupError, pymupdf.mupdf.FzErrorBase) as error:
        cause = str(error).replace(str(file.path), "it")
        raise IngestError(
            Reason.PDF_DAMAGED, f"is damaged or cut off ({cause}). Export or copy it again."
        ) from error


def _check(document: pymupdf.Document, file: File) -> None:
    if document.needs_pass and not document.authenticate(file.password):
        problem = "does not open with this password. Check" if file.password else "needs a password. Give"
        raise IngestError(Reason.PDF_PASSWORD_REQUIRED, f"{problem} it, or save a copy without one.")
    # MuPDF repairs a file that is cut off, and its lost pages would pass for blank ones.
    if document.is_repaired and not _ends_whole(file.path):
        raise ValueError("its end is missing")
    file.limits.check_pages(document.page_count)


def _ends_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        _, marker, after = file.read().rpartition(b"%%EOF")
    return bool(marker) and not re.search(rb"\d+ \d+ obj", after)


def is_locked(file: File) -> bool:
    with pymupdf.open(file.path, filetype="pdf") as document:
        return bool(document.needs_pass)


def draws(file: File) -> Draws:
    return Draws.PAGES


def length(file: File) -> int:
    with opened(file) as document:
        for number in range(document.page_count):
            # A page's resources are quick to list, but may name pictures that it does not show.
            if any(
                it[2] * it[3] > file.limits.max_megapixels * 1e6 for it in document.get_page_images(number)
            ):
                for picture in document[number].get_image_info():
                    file.limits.check_picture(picture["width"], picture["height"])
        return document.page_count


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    """Read each page. Of one whose digest is `known`, only the label is read."""
    with opened(file) as document:
        labelled, digests = bool(document.get_page_labels()), Digests(document)
        for page in document.pages():
            digest = digests.of_page(page) + " with notes" * file.with_notes
            label = characters.clean(page.get_label()) if labelled else ""
            layout = PageLayout([]) if digest in known else _slide_on(page, digests, file)
            yield replace(layout, digest=digest, label=label)


def _slide_on(page: pymupdf.Page, digests: Digests, file: File) -> PageLayout:
    """Read the page, but for Beamer's speaker notes unless they are asked for."""

    def part(box: pymupdf.Rect) -> PageLayout:
        page.set_cropbox(box)  # changes only this process's copy
        return layout_of(page, digests, file.limits)

    if halves := notes.halves_of(page):
        slide, spoken = part(halves[0]), part(halves[1]).blocks if file.with_notes else []
    elif notes.has_date((slide := layout_of(page, digests, file.limits)).blocks) and notes.is_note_page(page):
        slide, spoken = PageLayout([], is_hidden=not file.with_notes), slide.blocks * file.with_notes
    else:
        return slide
    return replace(slide, notes=markdown.text_of(notes.without_header(spoken)))


@contextmanager
def painter(file: File) -> Iterator[Paint]:
    def paint(view: View) -> Image.Image:
        page = document[view.position]
        if view.position not in cropped and (halves := notes.halves_of(page)):
            page.set_cropbox(halves[0])
            cropped.add(view.position)
        picture = painted(page, view)
        is_notes = not view.only_boxes and notes.is_note_page(page)  # and OCR is never shown one
        return Image.new("RGB", picture.size, "white") if is_notes else picture

    cropped: set[int] = set()
    with opened(file) as document:
        yield paint
