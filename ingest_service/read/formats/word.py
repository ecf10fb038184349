"""A DOCX to sections: the text under each heading, and each picture by itself."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import docx
from docx.oxml.ns import qn
from PIL import Image

from ingest_service.read.document.layout import WHOLE, PageLayout, Picture, View
from ingest_service.read.file import File
from ingest_service.read.formats import office
from ingest_service.read.formats.outline import Outline

HAS_PAGES = False
WRAPPERS = {"sdt", "sdtContent", "customXml", "ins", "moveTo"}
BODY_TEXT_LEVEL = 9
SMALLEST_PICTURE = 2000  # bytes; below lie icons and bullets


@contextmanager
def opened(file: File) -> Iterator[Any]:
    with office.unpacked(file) as stream:
        yield docx.Document(stream)


def length(file: File) -> int:
    return sum(1 for _ in layouts(file))


def layouts(file: File) -> Iterator[PageLayout]:
    with opened(file) as document:
        yield from (layout for layout, _ in _sections(document, file))


def _sections(document: Any, file: File) -> Iterator[tuple[PageLayout, Any]]:
    """Each with its drawing, if it is one."""
    outline, levels = Outline(), _heading_levels(document)
    for block in _blocks(document.element.body):
        text = office.text_in(block)
        if office.name_of(block) == "tbl":
            outline.add(*office.table_rows(block))
        elif text and (level := _level(block, levels)) < BODY_TEXT_LEVEL:
            yield from ((section, None) for section in outline.heading(level, text))
        else:
            outline.add(text)
        for drawing in block.iter(qn("w:drawing")):
            content = office.picture_in(drawing, document.part, file.limits)
            if len(content) >= SMALLEST_PICTURE and _is_seen(drawing):
                yield from ((section, None) for section in outline.finish())
                yield (
                    PageLayout([], title=outline.title, pictures=[Picture(WHOLE, zlib.crc32(content))]),
                    drawing,
                )
    outline.add(*_footnotes(document))
    yield from ((section, None) for section in outline.finish())


def _blocks(parent: Any) -> Iterator[Any]:
    for child in parent:
        if office.name_of(child) in WRAPPERS:
            yield from _blocks(child)
        elif office.name_of(child) in ("p", "tbl"):
            yield child


def _heading_levels(document: Any) -> dict[str, int]:
    """By style id. The ids are translated, but the names in the file are English."""
    levels = {}
    for style in document.styles.element.iterfind("{*}style"):
        name = _value(style, "{*}name").lower()
        numbered = re.fullmatch("heading ([1-9])", name)
        level = str(int(numbered[1]) - 1) if numbered else _value(style, "{*}pPr/{*}outlineLvl")
        if level or name == "title":
            levels[style.get(qn("w:styleId"))] = int(level or -1)
    return levels


def _level(paragraph: Any, levels: dict[str, int]) -> int:
    own = _value(paragraph, "{*}pPr/{*}outlineLvl")
    return int(own) if own else levels.get(_value(paragraph, "{*}pPr/{*}pStyle"), BODY_TEXT_LEVEL)


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get(qn("w:val"), "")


def _footnotes(document: Any) -> Iterator[str]:
    for link in document.part.rels.values():
        if link.reltype.endswith(("/footnotes", "/endnotes")) and not link.is_external:
            yield from map(office.text_in, office.xml_of(link.target_part))


def _is_seen(drawing: Any) -> bool:
    return not any(office.name_of(parent) in office.UNSEEN for parent in drawing.iterancestors())


@contextmanager
def painter(file: File) -> Iterator[Callable[[View], Image.Image]]:
    def paint(view: View) -> Image.Image:
        drawing = drawings[view.position]
        content = office.picture_in(drawing, document.part, file.limits)
        picture = office.decoded(content, drawing) or Image.new("RGB", (1, 1), "white")
        picture.thumbnail((view.pixels, view.pixels))
        return picture

    with opened(file) as document:
        drawings = [drawing for _, drawing in _sections(document, file)]
        yield paint
