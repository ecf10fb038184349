"""Slides made with reveal.js, as Quarto's and Pandoc's are. Their pictures are plain renderings."""

import re
import textwrap
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pymupdf
from bs4 import Tag
from PIL import Image

from ingest_service.read.document import markdown
from ingest_service.read.document.layout import Block, BlockKind, Box, PageLayout, Picture, View
from ingest_service.read.file import File
from ingest_service.read.formats import html, markup, pictures
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.decoding import decoded
from ingest_service.read.formats.office import sketch
from ingest_service.read.formats.pdf.drawing import painted

HAS_PAGES = True
WIDTH, HEIGHT, MARGIN = 960, 540, 30
TITLE_SIZE, TEXT_SIZE = 32, 20
PICTURES = Box(0.5, 0.14, 0.98, 0.84)  # beside the text
SEPARATOR = re.compile(r"^-{2,4}[ \t]*$", re.M)
NOTES = re.compile(r"^\s*notes?:", re.M | re.I)


class _Slide(NamedTuple):
    text: str  # Markdown
    notes: str = ""
    is_hidden: bool = False


def draws(file: File) -> Draws:
    return Draws.PICTURES


def length(file: File) -> int:
    return len(_slides(file))


def _slides(file: File) -> list[_Slide]:
    sections = html.parsed(decoded(file)).select(".reveal .slides > section")
    slides = [slide for section in sections for slide in _slides_in(section, file)]
    file.limits.check_pages(len(slides))
    return slides


def _slides_in(section: Tag, file: File) -> Iterator[_Slide]:
    """Yield the slide, or those that lie below each other in it."""
    stack = section.find_all("section", recursive=False)
    if section.get("data-visibility") == "hidden":
        yield from [_Slide("", is_hidden=True)] * max(1, len(stack))
    elif stack:
        with html.not_too_deep():
            yield from (slide for inner in stack for slide in _slides_in(inner, file))
    elif section.has_attr("data-markdown") and not section.has_attr("data-markdown-parsed"):
        source = section.find(["textarea", "script"]) or section
        for text in SEPARATOR.split(textwrap.dedent(source.string or source.get_text())):
            shown, *spoken = NOTES.split(text)
            yield _Slide(shown, "".join(spoken))
    else:
        notes = [html.markdown_of(it, True) for it in section.find_all(html.is_notes)]
        yield _Slide(
            html.markdown_of(section, False), "\n\n".join([str(section.get("data-notes", "")), *notes])
        )


def _content(slide: _Slide, file: File) -> tuple[list[Block], list[tuple[bytes, Box]]]:
    """Return a slide's blocks, and its pictures with the places where they are drawn."""
    items = list(markup.blocks_of(slide.text, file))
    contents = [it for it in items if isinstance(it, bytes) and len(it) >= pictures.SMALLEST]
    for picture in contents:
        pictures.check(picture, file.limits)
    height = PICTURES.height / max(1, len(contents))
    tops = (PICTURES.top + at * height for at in range(len(contents)))
    boxes = (PICTURES._replace(top=top, bottom=top + height) for top in tops)
    return [it for it in items if not isinstance(it, bytes)], list(zip(contents, boxes, strict=True))


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    for slide in _slides(file):
        blocks, placed = _content(slide, file)
        yield PageLayout(
            blocks,
            notes=markdown.text_of(_content(_Slide(slide.notes.strip()), file)[0]) if file.with_notes else "",
            pictures=[Picture(box, zlib.crc32(picture)) for picture, box in placed],
            is_hidden=slide.is_hidden,
        )


@contextmanager
def painter(file: File) -> Iterator[Paint]:
    def paint(view: View) -> Image.Image:
        blocks, placed = _content(slides[view.position], file)
        with pymupdf.open() as document:
            page = document.new_page(width=WIDTH, height=HEIGHT)
            area = pymupdf.Rect(
                MARGIN, MARGIN, PICTURES.left * WIDTH if placed else WIDTH - MARGIN, HEIGHT - MARGIN
            )
            sizes = ((it, TITLE_SIZE if it.kind is BlockKind.HEADING else TEXT_SIZE) for it in blocks)
            sketch.write(
                page, area, [(line.text, size, 0, 0) for block, size in sizes for line in block.lines]
            )
            canvas = painted(page, view)
        for picture, box in placed:
            drawn = pictures.on_white(pictures.decoded(picture), view.pixels)
            drawn.thumbnail((max(1, box.width * canvas.width), max(1, box.height * canvas.height)))
            canvas.paste(drawn, (int(box.left * canvas.width), int(box.top * canvas.height)))
        return canvas

    slides = _slides(file)
    yield paint
