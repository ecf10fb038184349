"""Reads one page of a PDF."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import pymupdf

from ingest_service.read.document.characters import UNREADABLE
from ingest_service.read.document.layout import Block, Box, PageLayout, Picture, around, on_page
from ingest_service.read.file import Limits
from ingest_service.read.formats.pdf import paths, visibility
from ingest_service.read.formats.pdf.digest import Digests
from ingest_service.read.formats.pdf.encodings import UNKNOWN
from ingest_service.read.formats.pdf.fonts import Character
from ingest_service.read.formats.pdf.glyphs import DEGREES_APART, Glyphs, turned
from ingest_service.read.formats.pdf.trace import Span, Trace
from ingest_service.read.typeset.handouts import slides_on
from ingest_service.read.typeset.page import Place, blocks_of
from ingest_service.read.typeset.runs import Graphics, Run

MAX_DRAWINGS = 500
MAX_PATHS_READ = 5000
LETTER_HEIGHTS = (0.004, 0.15)
LETTER_SEGMENTS = 10  # boxes, arrowheads and dots have fewer
UNSEEN_LETTERS = 4  # fewer are not worth a warning
# Indic and South-East Asian scripts draw their glyphs in another order than that of the characters.
REORDERED = re.compile("[\u0900-\u109f\u1780-\u17ff]")


def layout_of(page: pymupdf.Page, digests: Digests, limits: Limits) -> PageLayout:
    place = _placer(page)
    links = [it["from"] for it in page.get_links() if it["kind"] in (pymupdf.LINK_GOTO, pymupdf.LINK_NAMED)]
    if rotation := page.rotation:  # MuPDF's traces are of the unturned page
        page.set_rotation(0)
    whole, (trace, drawn, unseen) = Box(*page.rect), traced(page)
    is_read = visibility.is_scan(trace, whole)  # its picture need not be read again
    removed = _remove(unseen, trace.spans, whole)
    glyphs = Glyphs(trace.spans, whole)
    if sum(map(len, removed)) < UNSEEN_LETTERS:  # MuPDF's own text would bring them back
        _resolve_clusters(page, glyphs.runs[0])
    drawn = paths.take_signs(drawn, glyphs.runs[0])
    has_unknown = any(UNKNOWN in run.text for runs in glyphs.runs.values() for run in runs)
    blocks = _blocks(glyphs, trace, drawn, whole, place, rotation)
    placed = page.get_image_info() if trace.pictures else []
    for picture in placed:
        limits.check_picture(picture["width"], picture["height"])
    ink = [place(Box(*it.rect)) for it in page.annots([pymupdf.PDF_ANNOT_INK])] if page.first_annot else []
    layout = PageLayout(
        blocks,
        pictures=_pictures(page, placed, place, digests) if placed and not (is_read and blocks) else [],
        drawings=[place(Box(*path["rect"])) for path in drawn[:MAX_DRAWINGS]],
        lettering=_bounded(_outlined_letters(drawn, place) + ink if len(drawn) < MAX_PATHS_READ else ink),
        navigation=[place(Box(*link)) for link in links],
        garbled=_bounded(list(map(place, glyphs.garbled))),
        has_unknown_glyphs=has_unknown and any(UNREADABLE in line.text for it in blocks for line in it.lines),
        has_handwriting=bool(ink),
        has_unseen_text=_loses_words(removed, trace.spans),
    )
    if rotation:
        page.set_rotation(rotation)
    return layout


def traced(page: pymupdf.Page) -> tuple[Trace, list[paths.Path], dict[int, set[int]]]:
    """Return what an unturned page draws, and which characters of which spans cannot be seen."""
    trace, drawn = Trace(page), list[paths.Path]()
    page.get_cdrawings(callback=lambda path: drawn.append(path) if len(drawn) < MAX_PATHS_READ else None)
    return trace, drawn, visibility.unseen_in(page, trace, drawn, has_all=len(drawn) < MAX_PATHS_READ)


def _remove(unseen: dict[int, set[int]], spans: list[Span], page: Box) -> list[str]:
    """Take the unseen characters out of their spans. Return the letters that each span on the page lost."""
    removed = []
    for at, positions in unseen.items():
        own = spans[at].traced
        if (
            page.top < own["bbox"][1] < page.bottom
            and page.left < own["bbox"][2]
            and own["bbox"][0] < page.right
        ):
            removed.append(_letters(own["chars"][position] for position in sorted(positions)))
        own["chars"] = [it for position, it in enumerate(own["chars"]) if position not in positions]
    return removed


def _loses_words(removed: list[str], spans: list[Span]) -> bool:
    """Tell whether any of them is not also to be seen. PowerPoint draws each link twice, once transparent."""
    seen = _letters(it for span in spans for it in span.traced["chars"]) if any(removed) else ""
    return sum(len(letters) for letters in removed if letters not in seen) >= UNSEEN_LETTERS


def _letters(characters: Iterable[Character]) -> str:
    return "".join(filter(str.isalnum, (chr(it[0]) for it in characters)))


def _placer(page: pymupdf.Page) -> Place:
    """Return the function from points on the unturned page to shares of the page as it is shown."""
    a, b, c, d, e, f = page.rotation_matrix * pymupdf.Matrix(1 / page.rect.width, 1 / page.rect.height)

    def place(box: Box) -> Box:
        x0, y0, x1, y1 = box
        left, right = sorted((a * x0 + c * y0 + e, a * x1 + c * y1 + e))
        top, bottom = sorted((b * x0 + d * y0 + f, b * x1 + d * y1 + f))
        return on_page((left, top, right, bottom))

    return place


def _blocks(
    glyphs: Glyphs, trace: Trace, drawn: list[paths.Path], whole: Box, place: Place, rotation: int
) -> list[Block]:
    """Read the text of each direction apart, beginning with the one that has most."""
    blocks: list[Block] = []
    for angle, runs in sorted(glyphs.runs.items(), key=lambda it: -sum(len(run.text) for run in it[1])):
        if not runs:
            continue
        for run in runs:
            run.text = run.text.replace(UNKNOWN, UNREADABLE)
        is_turned = DEGREES_APART < (angle + rotation) % 360 < 360 - DEGREES_APART
        is_main = not blocks and angle % 90 == 0
        graphics = (
            paths.graphics_of(drawn, trace.pictures + trace.shadings, whole, angle) if is_main else Graphics()
        )
        frames = [
            *graphics.rectangles,
            *(turned(clip, -angle) for clip in {span.clip for span in trace.spans}),
        ]
        for slide in slides_on(runs, frames, whole.area) if is_main else [runs]:
            blocks += blocks_of(slide, graphics, partial(_place_turned, angle=angle, place=place), is_turned)
    return blocks


def _place_turned(box: Box, angle: int, place: Place) -> Box:
    return place(turned(box, angle))


def _resolve_clusters(page: pymupdf.Page, runs: list[Run]) -> None:
    """Take MuPDF's own text for the lines whose characters the PDF gives only for groups of glyphs."""
    doubtful = [it for it in runs if not it.text.isascii() and not it.font.is_math]
    doubtful = [it for it in doubtful if UNKNOWN in it.text or REORDERED.search(it.text)]
    if not doubtful:
        return
    lines = (line for block in page.get_text("dict", flags=0)["blocks"] for line in block["lines"])
    for line in list(lines)[:MAX_DRAWINGS]:
        text, (left, top, right, bottom) = "".join(span["text"] for span in line["spans"]), line["bbox"]
        baseline = line["spans"][0]["origin"][1]
        own = [
            it
            for it in runs
            if left <= it.middle <= right and abs(it.baseline - baseline) < (bottom - top) / 3
        ]
        if UNKNOWN not in text and text.strip() and not set(own).isdisjoint(doubtful):
            own[0].text, own[0].left, own[0].right = text.strip(), left, right
            replaced = set(own[1:])
            runs[:] = [run for run in runs if run not in replaced]


def _pictures(
    page: pymupdf.Page, placed: list[dict[str, Any]], place: Place, digests: Digests
) -> list[Picture]:
    """MuPDF would decode each picture to say which object it is, so they are paired by their size."""
    by_size = defaultdict(set)
    for number, _, width, height, *_ in page.get_images():
        by_size[width, height].add(digests.of_object(number))

    def identity(picture: dict[str, Any]) -> int:
        size = (picture["width"], picture["height"])
        return zlib.crc32(repr((size, picture["size"], sorted(by_size[size]))).encode())

    return [Picture(place(Box(*it["bbox"])), identity(it)) for it in placed[:MAX_DRAWINGS]]


def _outlined_letters(drawn: Iterable[paths.Path], place: Place) -> list[Box]:
    """Find small filled shapes with many corners. Plotting programs draw their labels so."""
    lowest, highest = LETTER_HEIGHTS
    shapes = (path for path in drawn if path["type"] == "f" and len(path["items"]) >= LETTER_SEGMENTS)
    return [box for path in shapes if lowest < (box := place(Box(*path["rect"]))).height < highest]


def _bounded(boxes: list[Box]) -> list[Box]:
    return boxes if len(boxes) <= MAX_DRAWINGS else [around(boxes)] * MAX_DRAWINGS
