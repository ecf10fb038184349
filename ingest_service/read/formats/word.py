"""A DOCX, DOC, ODT or RTF to sections: the text under each heading, and each picture by itself."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import docx
from docx.oxml.ns import qn
from PIL import Image

from ingest_service.read.document.layout import PageLayout, View
from ingest_service.read.file import File
from ingest_service.read.formats import pictures
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.office import archive
from ingest_service.read.formats.office.paragraphs import Paragraph, blocks_of, paragraph_of, table_of
from ingest_service.read.formats.office.word_styles import Styles
from ingest_service.read.formats.outline import Outline

HAS_PAGES = False
WRAPPERS = {"sdt", "sdtContent", "customXml", "ins", "moveTo"}


@contextmanager
def opened(file: File) -> Iterator[Any]:
    with archive.unpacked(file, "docx") as stream:
        yield docx.Document(stream)


def draws(file: File) -> Draws:
    return Draws.PICTURES


def conversions(file: File) -> dict[str, bytes]:
    return {"docx": archive.conversion(file, "docx")}


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    with opened(file) as document:
        styles = Styles(document)
        for layout, _ in _sections(document, styles, file):
            yield replace(layout, has_unseen_text=styles.has_unseen_text)


def _sections(document: Any, styles: Styles, file: File) -> Iterator[tuple[PageLayout, Any]]:
    """Yield each section, with its drawing if it is one."""
    outline = Outline()
    pending: list[Paragraph] = []  # a list or a listing takes several

    def flush() -> None:
        outline.add(blocks_of(pending))
        pending.clear()

    for block in _blocks(document.element.body):
        if archive.name_of(block) == "tbl":
            flush()
            outline.add(table_of(block, styles.look_of))
        else:
            paragraph = paragraph_of(block, styles.look_of)
            paragraph.label, paragraph.level = styles.next_item(block) or (None, styles.indentation(block))
            if (level := styles.heading_level(block)) is not None and (lines := paragraph.lines):
                flush()
                text = " ".join(filter(None, [paragraph.label, *lines]))
                yield from ((section, None) for section in outline.heading(level, text))
            else:
                pending.append(paragraph)
        for drawing in block.iter(qn("w:drawing")):
            content = archive.picture_in(drawing, document.part, file.limits)
            if len(content) >= pictures.SMALLEST and not any(map(archive.is_unseen, drawing.iterancestors())):
                flush()
                yield from ((section, drawing) for section in outline.picture(content))
    for notes in archive.side_parts(document.part, "footnotes", "endnotes"):
        pending += (paragraph_of(note, styles.look_of) for note in notes)
    flush()
    yield from ((section, None) for section in outline.finish())


def _blocks(parent: Any) -> Iterator[Any]:
    for child in parent:
        if archive.name_of(child) in WRAPPERS:
            yield from _blocks(child)
        elif archive.name_of(child) in ("p", "tbl"):
            yield child


@contextmanager
def painter(file: File) -> Iterator[Paint]:
    def paint(view: View) -> Image.Image:
        drawing = drawings[view.position]
        content = archive.picture_in(drawing, document.part, file.limits)
        return pictures.on_white(archive.decoded(content, drawing), view.pixels)

    with opened(file) as document:
        drawings = [drawing for _, drawing in _sections(document, Styles(document), file)]
        yield paint
