"""Beamer's speaker notes, which lie beside each slide for a second screen, or on pages of their own."""

import re

import pymupdf

from ingest_service.read.document.layout import Block

POINTS_PER_MM = 72 / 25.4
# Beamer's paper sizes, in millimetres.
PAPERS = [(128, 96), (160, 90), (160, 100), (140, 90), (148.5, 105), (125, 100), (135, 90), (203.2, 114.3)]
TWO_SLIDES_WIDE = (2.45, 3.65)
HEADER = 0.25  # of a note page: the date, the section, and a small copy of the slide
DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _maker(page: pymupdf.Page) -> str:
    metadata = page.parent.metadata or {}
    return f"{metadata.get('creator')} {metadata.get('producer')}".lower()


def _is_beamer_paper(width: float, height: float) -> bool:
    return any(abs(width / POINTS_PER_MM - x) + abs(height / POINTS_PER_MM - y) < 1 for x, y in PAPERS)


def halves_of(page: pymupdf.Page) -> tuple[pymupdf.Rect, pymupdf.Rect] | None:
    """Return the crop boxes of the slide and of its notes, if the page is made for two screens."""
    left, top, right, bottom = box = page.cropbox
    if page.rotation or box.is_empty:
        return None
    is_beamer, (least, most) = "beamer" in _maker(page), TWO_SLIDES_WIDE
    x, y = (left + right) / 2, (top + bottom) / 2
    is_wide = _is_beamer_paper(x - left, box.height) or (is_beamer and least < box.width / box.height < most)
    if is_wide:
        halves = pymupdf.Rect(left, top, x, bottom), pymupdf.Rect(x, top, right, bottom)
    elif _is_beamer_paper(box.width, y - top):
        halves = pymupdf.Rect(left, top, right, y), pymupdf.Rect(left, y, right, bottom)
    else:
        return None
    # The slide is drawn first, on whichever side it lies, and it begins with its background.
    drawn = (pymupdf.Rect(edges) for _, edges in page.get_bboxlog())
    first = next(
        (it for it in drawn if it.intersects(page.rect) and abs(it) < 0.6 * abs(box)), pymupdf.Rect()
    )
    if not (is_wide or is_beamer or 0.499 < abs(first) / abs(box) < 0.501):
        return None  # some books have the paper of two slides
    return halves[::-1] if box.tl + (first.tl + first.br) / 2 in halves[1] else halves


def is_note_page(page: pymupdf.Page) -> bool:
    """Tell by the date that runs up the top left corner of Beamer's note page."""
    if "tex" not in _maker(page):
        return False
    corner = pymupdf.Rect(0, 0, 0.1 * page.rect.width, HEADER * page.rect.height)
    lines = (
        line for block in page.get_text("dict", clip=corner, flags=0)["blocks"] for line in block["lines"]
    )
    return any(
        it["dir"][1] < -0.9 and DATE.search("".join(span["text"] for span in it["spans"])) for it in lines
    )


def has_date(blocks: list[Block]) -> bool:
    """Tell cheaply whether these can be the blocks of a note page."""
    return any(it.box.bottom < HEADER and DATE.search(it.text) for block in blocks for it in block.lines)


def without_header(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.box.bottom > HEADER] if has_date(blocks) else blocks
