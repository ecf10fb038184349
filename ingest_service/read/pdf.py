"""PDF pages to layouts and pictures. Runs in a parser process; messages follow the file's name."""

import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pymupdf
from PIL import Image

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.layout import Box, Line, PageLayout, Picture
from ingest_service.read.processes import Limits

# Without the flag that preserves them, ligatures come out as plain letters.
TEXT_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP
NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\ud800-\uf8ff\ufeff\ufffd-\uffff]")
# Older LaTeX fonts draw an accent as a character of its own, before its letter.
ACCENTS = {"\u00a8": "\u0308", "\u00b4": "\u0301", "\u02c6": "\u0302", "\u02dc": "\u0303"}
SPLIT_ACCENT = re.compile(f"([{''.join(ACCENTS)}]) ?([aeiouAEIOU\u0131]|(?<=\u02dc)[nN])")
MAX_DRAWINGS = 500
TAIL_BYTES = 65_536

pymupdf.TOOLS.mupdf_display_errors(False)


@contextmanager
def opened(path: Path, limits: Limits) -> Iterator[pymupdf.Document]:
    try:
        with pymupdf.open(path, filetype="pdf") as document:
            _check(document, path, limits)
            yield document
    except (RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase) as error:
        cause = str(error).replace(str(path), "it")
        raise IngestError(
            Reason.PDF_DAMAGED, f"is damaged or cut off ({cause}). Export or copy it again."
        ) from error


def _check(document: pymupdf.Document, path: Path, limits: Limits) -> None:
    if document.needs_pass:
        raise IngestError(
            Reason.PDF_PASSWORD_REQUIRED,
            "needs a password. Save a copy without one, and send that.",
        )
    # MuPDF repairs a file that is cut off, and its lost pages would pass for blank ones.
    if document.is_repaired and not _ends_whole(path):
        raise ValueError("its end is missing")
    if not document.page_count:
        raise IngestError(Reason.NO_INGESTIBLE_CONTENT, "has no pages. Export it again.")
    if document.page_count > limits.max_pages:
        raise IngestError(
            Reason.LIMIT_EXCEEDED,
            f"has {document.page_count} pages, and the limit is {limits.max_pages}. "
            "Split it, or raise LECTURE_INGEST_MAX_PAGES.",
        )


def _ends_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        _, marker, after = file.read().rpartition(b"%%EOF")
    return bool(marker) and not re.search(rb"\d+ \d+ obj", after)


def layouts(path: Path, limits: Limits) -> Iterator[PageLayout]:
    with opened(path, limits) as document:
        labelled = bool(document.get_page_labels())
        for number in range(document.page_count):
            yield _layout(document[number], labelled)


def _layout(page: pymupdf.Page, labelled: bool) -> PageLayout:
    to_shares = page.rotation_matrix * pymupdf.Matrix(1 / page.rect.width, 1 / page.rect.height)

    def box(rectangle: Sequence[float]) -> Box:
        shares = pymupdf.Rect(rectangle) * to_shares
        return Box(*(round(min(max(share, 0), 1), 3) for share in shares))

    lines = [
        Line(text, box(line["bbox"]), max(round(span["size"]) for span in line["spans"]))
        for block in page.get_text("dict", flags=TEXT_FLAGS)["blocks"]
        for line in block["lines"]
        if (text := _clean("".join(span["text"] for span in line["spans"])))
    ]
    marks = page.get_bboxlog()
    has_pictures = any(kind.startswith("fill-im") for kind, _ in marks)
    paths = [rectangle for kind, rectangle in marks if kind.endswith("-path")]
    return PageLayout(
        label=_clean(page.get_label()) if labelled else "",
        lines=_with_columns_joined(lines),
        pictures=[
            Picture(box(picture["bbox"]), picture["size"])
            for picture in (page.get_image_info()[:MAX_DRAWINGS] if has_pictures else [])
        ],
        drawings=[box(rectangle) for rectangle in paths[:MAX_DRAWINGS]],
        navigation=[
            box(link["from"])
            for link in page.get_links()
            if link["kind"] in (pymupdf.LINK_GOTO, pymupdf.LINK_NAMED)
        ],
    )


def _clean(text: str) -> str:
    text = SPLIT_ACCENT.sub(lambda found: found[2].replace("\u0131", "i") + ACCENTS[found[1]], text)
    return " ".join(unicodedata.normalize("NFC", NOT_TEXT.sub("", text)).split())


def _with_columns_joined(lines: list[Line]) -> list[Line]:
    """Vertical Chinese and Japanese can come out as one line for each character."""
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else None
        if (
            last
            and len(line.text) == 1
            and all(unicodedata.east_asian_width(mark) in "WF" for mark in (last.text[-1], line.text))
            and abs(line.box.left - last.box.left) < (last.box.right - last.box.left) / 2
        ):
            joined[-1] = last._replace(
                text=last.text + line.text, box=last.box._replace(bottom=line.box.bottom)
            )
        else:
            joined.append(line)
    return joined


def pictures(
    path: Path, limits: Limits, blanked: Mapping[int, list[Box]], pixels: int
) -> Iterator[tuple[int, bytes]]:
    """A JPEG for each page in `blanked`, with the longer side `pixels` long whatever the page's size."""
    with opened(path, limits) as document:
        for number, boxes in blanked.items():
            page = document[number - 1]
            scale = pixels / max(page.rect.width, page.rect.height)
            rendered = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), alpha=False)
            width, height = rendered.width, rendered.height
            image = Image.frombytes("RGB", (width, height), rendered.samples)
            for left, top, right, bottom in boxes:
                # One more pixel all round, for what anti-aliasing spills.
                corner = (int(left * width) - 1, int(top * height) - 1)
                image.paste("white", (*corner, math.ceil(right * width) + 1, math.ceil(bottom * height) + 1))
            jpeg = io.BytesIO()
            image.save(jpeg, "JPEG", quality=90)
            yield number, jpeg.getvalue()
