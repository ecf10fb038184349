"""PDF pages to layouts and pictures."""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pymupdf
from PIL import Image

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document import characters
from ingest_service.read.document.layout import Box, Line, PageLayout, Picture, View, around, on_page
from ingest_service.read.file import File, Limits
from ingest_service.read.formats.pdf_digest import Digests

HAS_PAGES = True
# Without the flag that preserves them, ligatures come out as plain letters.
TEXT_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP
MAX_DRAWINGS = 500
MAX_PATHS_READ = 20_000
TAIL_BYTES = 65_536
LETTER_HEIGHTS = (0.004, 0.15)
LETTER_SEGMENTS = 10  # boxes, arrowheads and dots have fewer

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
        problem = "does not open with this password. Check it." if file.password else "needs a password."
        raise IngestError(
            Reason.PDF_PASSWORD_REQUIRED, f"{problem} Give it with --password, or save a copy without one."
        )
    # MuPDF repairs a file that is cut off, and its lost pages would pass for blank ones.
    if document.is_repaired and not _ends_whole(file.path):
        raise ValueError("its end is missing")
    file.limits.check_pages(document.page_count)


def _ends_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        _, marker, after = file.read().rpartition(b"%%EOF")
    return bool(marker) and not re.search(rb"\d+ \d+ obj", after)


def length(file: File) -> int:
    with opened(file) as document:
        return document.page_count


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    """Of a page whose digest is `known`, only the label is read."""
    with opened(file) as document:
        labelled, digests = bool(document.get_page_labels()), Digests(document)
        for page in document.pages():
            digest, label = digests.of_page(page), characters.clean(page.get_label()) if labelled else ""
            yield replace(
                PageLayout([]) if digest in known else _layout(page, digests, file.limits),
                digest=digest,
                label=label,
            )


def _layout(page: pymupdf.Page, digests: Digests, limits: Limits) -> PageLayout:
    a, b, c, d, e, f = page.rotation_matrix * pymupdf.Matrix(1 / page.rect.width, 1 / page.rect.height)

    def box(rectangle: Sequence[float]) -> Box:
        x0, y0, x1, y1 = rectangle
        left, right = sorted((a * x0 + c * y0 + e, a * x1 + c * y1 + e))
        top, bottom = sorted((b * x0 + d * y0 + f, b * x1 + d * y1 + f))
        return on_page((left, top, right, bottom))

    blocks = page.get_text("dict", flags=TEXT_FLAGS)["blocks"]
    raw = [(number, line) for number, block in enumerate(blocks) for line in block["lines"]]
    texts = ["".join(span["text"] for span in line["spans"]) for _, line in raw]
    whole = "".join(texts)
    if characters.has_doubled_formulas(whole):
        texts = [characters.DOUBLED.sub(r"\1", text) for text in texts]
    lines = [
        Line(cleaned, box(line["bbox"]), max(round(span["size"]) for span in line["spans"]), block)
        for (block, line), text in zip(raw, texts, strict=True)
        if (cleaned := characters.clean_typeset(text))
    ]
    marks = page.get_bboxlog()
    kinds = {kind for kind, _ in marks}
    paths = [rectangle for kind, rectangle in marks if kind.endswith("-path")]
    lettering = _outlined_letters(page, box) if "fill-path" in kinds and len(paths) < MAX_PATHS_READ else []
    # A font may not say which characters it draws.
    if 2 * len(characters.NOT_TEXT.findall(whole)) > len("".join(whole.split())) > 0:
        lines, lettering = [], [box(line["bbox"]) for _, line in raw]
    # A scanner's OCR lies invisibly over its picture, which then need not be read again.
    is_read = sum(kind == "ignore-text" for kind, _ in marks) > sum(kind == "fill-text" for kind, _ in marks)
    placed = page.get_image_info() if any(kind.startswith("fill-im") for kind in kinds) else []
    for picture in placed:
        limits.check_picture(picture["width"], picture["height"])
    across = sum(len(text) for (_, line), text in zip(raw, texts, strict=True) if _runs_across(line, a, c))
    stacked = _with_columns_joined(lines)
    return PageLayout(
        lines=stacked,
        pictures=_pictures(page, placed, box, digests) if placed and not (is_read and lines) else [],
        drawings=[box(rectangle) for rectangle in paths[:MAX_DRAWINGS]],
        lettering=lettering if len(lettering) <= MAX_DRAWINGS else [around(lettering)] * MAX_DRAWINGS,
        navigation=[
            box(link["from"])
            for link in page.get_links()
            if link["kind"] in (pymupdf.LINK_GOTO, pymupdf.LINK_NAMED)
        ],
        runs_across=2 * across >= sum(map(len, texts)) and 2 * len(stacked) >= len(lines),
    )


def _pictures(
    page: pymupdf.Page, placed: list[dict[str, Any]], box: Callable[[Sequence[float]], Box], digests: Digests
) -> list[Picture]:
    """MuPDF would decode each picture to say which object it is, so they are paired by their size."""
    by_size = defaultdict(set)
    for number, _, width, height, *_ in page.get_images():
        by_size[width, height].add(digests.of_object(number))

    def identity(picture: dict[str, Any]) -> int:
        size = (picture["width"], picture["height"])
        return zlib.crc32(repr((size, picture["size"], sorted(by_size[size]))).encode())

    return [Picture(box(it["bbox"]), identity(it)) for it in placed[:MAX_DRAWINGS]]


def _runs_across(line: dict[str, Any], x_to_x: float, y_to_x: float) -> bool:
    x, y = line["dir"]
    return not line["wmode"] and x * x_to_x + y * y_to_x > abs(x_to_x + y_to_x) / 2


def _outlined_letters(page: pymupdf.Page, box: Callable[[Sequence[float]], Box]) -> list[Box]:
    """Small filled shapes with many corners. Plotting programs draw their labels so."""
    lowest, highest = LETTER_HEIGHTS
    shapes = (path for path in page.get_cdrawings() if path["type"] == "f")
    boxes = (box(path["rect"]) for path in shapes if len(path["items"]) >= LETTER_SEGMENTS)
    return [found for found in boxes if lowest < found.height < highest]


def _with_columns_joined(lines: list[Line]) -> list[Line]:
    """Vertical Chinese and Japanese can come out as one line for each character."""
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else None
        if (
            last
            and len(line.text) == 1
            and all(unicodedata.east_asian_width(mark) in "WF" for mark in (last.text[-1], line.text))
            and abs(line.box.left - last.box.left) < last.box.width / 2
        ):
            joined[-1] = last._replace(
                text=last.text + line.text, box=last.box._replace(bottom=line.box.bottom)
            )
        else:
            joined.append(line)
    return joined


@contextmanager
def painter(file: File) -> Iterator[Callable[[View], Image.Image]]:
    def paint(view: View) -> Image.Image:
        page = document[view.position]
        if not view.with_text:  # changes only this process's copy
            page.add_redact_annot(page.rect * page.derotation_matrix, cross_out=False)
            page.apply_redactions(pymupdf.PDF_REDACT_IMAGE_NONE, pymupdf.PDF_REDACT_LINE_ART_NONE)
        scale = view.pixels / max(page.rect.width, page.rect.height)
        rendered = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), alpha=False)
        return Image.frombytes("RGB", (rendered.width, rendered.height), rendered.samples_mv)

    with opened(file) as document:
        yield paint
