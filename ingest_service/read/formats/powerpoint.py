"""PPTX, PPT and ODP slides to layouts. Their text is the file's own. The rest comes from a PDF of them."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

import pptx
import pymupdf
from PIL import Image
from pptx.enum.shapes import PP_PLACEHOLDER

from ingest_service.domain.errors import IngestError
from ingest_service.read.document import markdown
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import Block, BlockKind, Box, PageLayout, View, block_of
from ingest_service.read.file import File
from ingest_service.read.formats.base import Draws, Paint, only_blank_pages
from ingest_service.read.formats.office import archive, libreoffice, shapes, sketch
from ingest_service.read.formats.office.paragraphs import blocks_of, table_of
from ingest_service.read.formats.office.slide_styles import look_of, paragraphs_in
from ingest_service.read.formats.office.unseen import erase_unseen
from ingest_service.read.formats.pdf.digest import Digests
from ingest_service.read.formats.pdf.drawing import painted
from ingest_service.read.formats.pdf.page import layout_of, traced
from ingest_service.read.typeset.order import reading_order

HAS_PAGES = True
# Anything on a slide but its empty placeholders.
CONTENT = (
    ".//*[local-name()='t'][text()] | .//a:blip | .//p:graphicFrame | .//p:sp[not(.//p:ph)] | .//p:cxnSp"
)
TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
NUMBER_FIELD = ".//{*}fld[@type='slidenum']/{*}t"
NOTES_FURNITURE = ("sldNum", "hdr", "ftr", "dt")
WORD = re.compile(r"[^\W_]+")
FILTER = "Impress MS PowerPoint 2007 XML"


@contextmanager
def opened(file: File) -> Iterator[Any]:
    with archive.unpacked(file, "pptx") as stream:
        deck = pptx.Presentation(stream)
        file.limits.check_pages(len(deck.slides))
        yield deck


def draws(file: File) -> Draws:
    return Draws.PAGES if libreoffice.program(file.limits) else Draws.PICTURES


def length(file: File) -> int:
    with opened(file) as deck:
        shown = [slide for slide in deck.slides if not shapes.is_hidden(slide)]
        if not any(
            slide.element.xpath(CONTENT) or (file.with_notes and slide.has_notes_slide) for slide in shown
        ):
            raise only_blank_pages()
        for slide in shown:
            for fill in slide.element.iterfind(".//{*}spTree//{*}blipFill"):
                archive.picture_in(fill, slide.part, file.limits)
        return len(deck.slides)


def conversions(file: File) -> dict[str, bytes]:
    file = replace(file, conversions={"pptx": archive.conversion(file, "pptx")})
    with opened(file) as deck:
        return {**file.conversions, "pdf": _as_pdf(deck, file)}


def _as_pdf(deck: Any, file: File) -> bytes:
    """Draw the slides that are not hidden."""
    if "pdf" in file.conversions:
        return file.conversions["pdf"]
    if libreoffice.program(file.limits) and (shown := sum(not shapes.is_hidden(it) for it in deck.slides)):
        source = archive.import_filter(file, "pptx") or FILTER
        with suppress(IngestError, pymupdf.FileDataError):
            content = libreoffice.converted(file.path.read_bytes(), source, "pdf", file.limits, shown)
            if pymupdf.open(stream=content, filetype="pdf").page_count == shown:
                return content
    return sketch.sketch_of(deck, file.limits)


@contextmanager
def _drawn(file: File) -> Iterator[tuple[Any, pymupdf.Document, list[int | None]]]:
    """Open the deck and its PDF, and say where each slide is in that."""
    with opened(file) as deck, pymupdf.open(stream=_as_pdf(deck, file) or None, filetype="pdf") as document:
        shown = [not shapes.is_hidden(slide) for slide in deck.slides]
        yield (
            deck,
            document,
            [count - 1 if it else None for it, count in zip(shown, accumulate(shown), strict=True)],
        )


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    with _drawn(file) as (deck, document, positions):
        first, digests = int(deck.element.get("firstSlideNum", 1)), Digests(document)
        is_sketch = (document.metadata or {}).get("creator") == sketch.MAKER
        for number, (slide, at) in enumerate(zip(deck.slides, positions, strict=True), first):
            if at is None:
                yield PageLayout([], is_hidden=True)
                continue
            layout = _layout(deck, slide, number, document[at], digests, file)
            # A sketch's boxes and grounds are no diagram.
            yield (
                replace(layout, drawings=[], is_sketched=draws(file) is Draws.PAGES) if is_sketch else layout
            )


def _layout(
    deck: Any, slide: Any, number: int, page: pymupdf.Page, digests: Digests, file: File
) -> PageLayout:
    placed = list(shapes.placed(deck, [*shapes.own_shapes(slide), *_inherited_numbers(slide)]))
    (trace, _, unseen), height = traced(page), page.rect.height
    letters = [
        (chr(character[0]), position not in unseen.get(at, ()), character[2][1] / height)
        for at, span in enumerate(trace.spans)
        for position, character in enumerate(span.traced["chars"])
    ]
    has_unseen, drawn = erase_unseen(deck, slide, placed, letters), layout_of(page, digests, file.limits)
    texts: list[list[Block]] = []  # of each shape
    has_title = False
    for shape, box in placed:
        for field in shape.element.iterfind(NUMBER_FIELD):
            field.text = str(number)
        is_title = not has_title and shape.is_placeholder and shape.placeholder_format.type in TITLES
        if is_title and (title := " ".join(line for it in paragraphs_in(shape.element) for line in it.lines)):
            texts.append([block_of(BlockKind.HEADING, [title], box)])
            has_title = True
        elif own := list(_blocks(shape, slide.slide_layout, box)):
            texts.append(own)
        archive.picture_in(shape.element, shape.part, file.limits)  # refuses one that is too large
    texts += _embedded_texts(placed, drawn.blocks, [block for own in texts for block in own])
    return PageLayout(
        [block for at in reading_order(texts) for block in texts[at]],
        notes=_notes(slide.notes_slide) if file.with_notes and slide.has_notes_slide else "",
        pictures=drawn.pictures,
        drawings=drawn.drawings,
        lettering=drawn.lettering,
        has_unseen_text=has_unseen,
    )


def _embedded_texts(
    placed: list[tuple[Any, Box]], drawn: list[Block], native: list[Block]
) -> list[list[Block]]:
    """Find the text that only the PDF has: that of vector pictures and of objects, such as old equations."""
    frames = [box for shape, box in placed if shape.element.find(".//{*}blip") is not None]
    known = set(WORD.findall(markdown.text_of(native))) if frames else set()

    def is_embedded(block: Block) -> bool:
        left, top, right, bottom = block.box
        x, y = (left + right) / 2, (top + bottom) / 2
        is_inside = any(it.left < x < it.right and it.top < y < it.bottom for it in frames)
        return is_inside and not known.issuperset(WORD.findall(markdown.text_of([block])))

    return [[block] for block in drawn if is_embedded(block)]


def _inherited_numbers(slide: Any) -> Iterator[Any]:
    for template in (slide.slide_layout, slide.slide_layout.slide_master):
        for shape in template.shapes:
            if not shape.is_placeholder and shape.element.find(NUMBER_FIELD) is not None:
                yield shape


def _blocks(shape: Any, layout: Any, box: Box) -> Iterator[Block]:
    element = shape.element
    if (table := element.find(".//{*}tbl")) is not None:
        yield from table_of(table, look_of, box)
        return
    yield from blocks_of(paragraphs_in(element, layout), box)
    for tag, attribute in (("chart", "id"), ("relIds", "dm")):  # charts and SmartArt lie elsewhere
        if link := archive.value_of(element, f".//{{*}}graphicData/{{*}}{tag}", attribute=attribute):
            for part in archive.side_parts(shape.part, link=link):
                yield from blocks_of(paragraphs_in(part), box)
                if series := [
                    markdown.escaped(text) for it in part.iterfind(".//{*}ser") if (text := _series(it))
                ]:
                    yield block_of(BlockKind.FIGURE, map(markdown.paragraph_line, series), box)


def _series(series: Any) -> str:
    def points(tag: str) -> dict[str, str]:
        return {
            point.get("idx"): point.findtext("{*}v", "") for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")
        }

    values = points("val")
    pairs = ", ".join(f"{name} {values.get(index, '')}" for index, name in points("cat").items())
    return clean(f"{' '.join(points('tx').values())}: {pairs}").strip(": ")


def _notes(page: Any) -> str:
    own = (
        shape.element
        for shape in page.shapes
        if not any(mark.get("type") in NOTES_FURNITURE for mark in shape.element.iterfind(".//{*}ph"))
    )
    return markdown.text_of(block for element in own for block in blocks_of(paragraphs_in(element)))


@contextmanager
def painter(file: File) -> Iterator[Paint]:
    def paint(view: View) -> Image.Image:
        if (at := positions[view.position]) is None:
            width, height = document[0].rect.br if document.page_count else (16, 9)
            return painted(pymupdf.open().new_page(width=width, height=height), view)
        return painted(document[at], view)

    with _drawn(file) as (_, document, positions):
        yield paint
