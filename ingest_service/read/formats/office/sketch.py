"""A plain rendering of a deck as PDF, for when LibreOffice cannot draw it: pictures, boxes and black text."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pymupdf

from ingest_service.read.file import Limits
from ingest_service.read.formats.office import archive, shapes
from ingest_service.read.formats.office.slide_styles import DRAWING, list_styles, paragraphs_in

EMU_PER_POINT = 12_700
PICTURE_PIXELS = 2000
INSETS = (7.2, 3.6)
INDENT, LEADING, SMALLEST_SCALE = 27, 1.15, 0.4
WIDTH = 0.88  # of Office's usual fonts, against the one that is used here
TABLE_SIZE = 14
GREY, WHITE = (0.6, 0.6, 0.6), (1, 1, 1)
FONT = pymupdf.Font("helv")
MAKER = "lecture-ingest"


def sketch_of(deck: Any, limits: Limits) -> bytes:
    """Draw a page for each slide that is not hidden."""
    width, height = (
        min(max((side or 0) / EMU_PER_POINT, 72), 4032) for side in (deck.slide_width, deck.slide_height)
    )
    with pymupdf.open() as document:
        document.set_metadata({"creator": MAKER})
        for slide in (slide for slide in deck.slides if not shapes.is_hidden(slide)):
            page = document.new_page(width=width, height=height)
            for shape, box in shapes.placed(deck, shapes.own_shapes(slide)):
                area = pymupdf.Rect(box) * pymupdf.Matrix(width, height)
                if not area.is_empty:
                    _draw(page, shape, area, limits)
                    _write(page, shape.element, slide.slide_layout, area)
        return document.tobytes(deflate=True) if document.page_count else b""


def _draw(page: pymupdf.Page, shape: Any, area: pymupdf.Rect, limits: Limits) -> None:
    element = shape.element
    if picture := archive.decoded(archive.picture_in(element, shape.part, limits), element):
        picture.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
        if picture.getchannel("A").getextrema()[0] == 255:
            picture.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=92)
        else:
            picture.save(encoded := io.BytesIO(), "PNG", compress_level=1)
        page.insert_image(area, stream=encoded.getvalue(), keep_proportion=False)
    elif shapes.is_opaque(element):
        draw = page.draw_oval if shapes.form_of(element) == "ellipse" else page.draw_rect
        draw(area, color=GREY, fill=WHITE if shapes.is_cover(element) else None)


def _write(page: pymupdf.Page, element: Any, layout: Any, area: pymupdf.Rect) -> None:
    if not (rows := element.findall(".//{*}tbl/{*}tr")):
        return write(page, area, list(_paragraphs(element, layout)), _anchor(element, layout))
    for y, row in enumerate(rows):
        for x, cell in enumerate(cells := row.findall("{*}tc")):
            wide, high = area.width / len(cells), area.height / len(rows)
            left, top = area.x0 + x * wide, area.y0 + y * high
            text = " ".join(it.text or "" for it in cell.iter(f"{DRAWING}t"))
            write(page, pymupdf.Rect(left, top, left + wide, top + high), [(text, TABLE_SIZE, 0, 0)])


def _paragraphs(element: Any, layout: Any) -> Iterator[tuple[str, float, float, float]]:
    """Yield each paragraph's text, size, indentation, and the share of spare room that lies to its left."""
    styles = list(list_styles(element, layout))
    scale = archive.share_of(archive.value_of(element, ".//{*}normAutofit", "100000", "fontScale")) / 100_000
    for source, paragraph in zip(element.iter(f"{DRAWING}p"), paragraphs_in(element, layout), strict=True):
        inherited = [it for style in styles for it in style.iterfind(f"{{*}}lvl{paragraph.level + 1}pPr")]
        sized = [
            *source.iterfind("*/{*}rPr"),
            *source.iterfind("{*}endParaRPr"),
            *(it.find("{*}defRPr") for it in inherited),
        ]
        size = next(
            (int(it.get("sz")) for it in sized if it is not None and it.get("sz", "").isdecimal()), 1800
        )
        side = next((it.get("algn") for it in (*source.iterfind("{*}pPr"), *inherited) if it.get("algn")), "")
        yield (
            "".join(text for text, _ in paragraph.runs),
            min(max(scale * size / 100, 4), 200),
            INDENT * (paragraph.level + (paragraph.label is not None)),
            {"ctr": 0.5, "r": 1}.get(side, 0),
        )


def _anchor(element: Any, layout: Any) -> float:
    """Return the share of spare room that lies above the text."""
    owners = [element, *(style.getparent().getparent() for style in list_styles(element, layout))]
    anchors = (archive.value_of(it, "{*}txBody/{*}bodyPr", attribute="anchor") for it in owners)
    return {"ctr": 0.5, "b": 1}.get(next(filter(None, anchors), ""), 0)


def write(
    page: pymupdf.Page,
    area: pymupdf.Rect,
    paragraphs: Iterable[tuple[str, float, float, float]],
    anchor: float = 0,
) -> None:
    """Set paragraphs within an area, smaller if they would not fit. Each line gets a white ground."""
    paragraphs = list(paragraphs)
    if not any(text.strip() for text, *_ in paragraphs):
        return
    width, height = area.width - 2 * INSETS[0], area.height - 2 * INSETS[1]
    for scale in (1, 0.85, 0.7, 0.55, SMALLEST_SCALE):
        lines = [
            (line, size * scale, indent * scale, side)
            for text, size, indent, side in paragraphs
            for line in _wrapped(text, (width - indent * scale) / (WIDTH * size * scale))
        ]
        if (spare := height - LEADING * sum(size for _, size, *_ in lines)) > -lines[0][1]:
            break
    writer, grounds = pymupdf.TextWriter(page.rect), page.new_shape()
    y = area.y0 + INSETS[1] + anchor * max(spare, 0)
    for line, size, indent, side in lines:
        if line and y < page.rect.height:
            length = FONT.text_length(line, WIDTH * size)
            x = area.x0 + INSETS[0] + indent + side * (width - indent - length)
            grounds.draw_rect((x, y + 0.3 * size, x + length, y + size))
            writer.append((x, y + 0.9 * size), line, FONT, WIDTH * size)
        y += LEADING * size
    grounds.finish(color=None, fill=WHITE, width=0)
    grounds.commit()
    writer.write_text(page)


def _wrapped(text: str, ems: float) -> Iterator[str]:
    for line in text.expandtabs(4).split("\n"):
        words, length = list[str](), 0.0
        for word in re.findall(r"\s*(?:[\u3000-\u9fff]|[^\s\u3000-\u9fff]+)", line):
            if words and length + FONT.text_length(word, 1) > ems:
                yield "".join(words)
                words, length, word = [], 0, word.lstrip()
            words.append(word)
            length += FONT.text_length(word, 1)
        yield "".join(words)
