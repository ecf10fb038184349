"""PPTX slides to layouts. Nothing here can draw a slide, so its picture holds only its pictures."""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pptx
from PIL import Image
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from ingest_service.read.document import markdown
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import (
    WHOLE,
    Block,
    BlockKind,
    Box,
    PageLayout,
    Picture,
    View,
    block_of,
    on_page,
)
from ingest_service.read.file import File
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.office import archive
from ingest_service.read.formats.office.paragraphs import blocks_of, table_of
from ingest_service.read.formats.office.slide_styles import look_of, paragraphs_in
from ingest_service.read.typeset.order import reading_order

Place = Callable[[float, float], tuple[float, float]]

HAS_PAGES = True
DRAWS = Draws.PICTURES
TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
NUMBER_FIELD = ".//{*}fld[@type='slidenum']/{*}t"
NOTES_FURNITURE = ("sldNum", "hdr", "ftr", "dt")


@contextmanager
def opened(file: File) -> Iterator[Any]:
    with archive.unpacked(file) as stream:
        deck = pptx.Presentation(stream)
        file.limits.check_pages(len(deck.slides))
        yield deck


def length(file: File) -> int:
    with opened(file) as deck:
        return len(deck.slides)


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    with opened(file) as deck:
        first = int(deck.element.get("firstSlideNum", 1))
        for position, slide in enumerate(deck.slides):
            if slide.element.get("show") in ("0", "false"):
                yield PageLayout([], is_hidden=True)
            else:
                yield _layout(deck, slide, first + position, file)


def _layout(deck: Any, slide: Any, number: int, file: File) -> PageLayout:
    texts: list[list[Block]] = []  # of each shape
    pictures, has_title = [], False
    for shape, box in _placed(deck, [*_own_shapes(slide), *_inherited_numbers(slide)]):
        for field in shape.element.iterfind(NUMBER_FIELD):
            field.text = str(number)
        is_title = not has_title and shape.is_placeholder and shape.placeholder_format.type in TITLES
        if is_title and (title := " ".join(line for it in paragraphs_in(shape.element) for line in it.lines)):
            texts.append([block_of(BlockKind.HEADING, [title], box)])
            has_title = True
        elif own := list(_blocks(shape, slide.slide_layout, box)):
            texts.append(own)
        if content := archive.picture_in(shape.element, shape.part, file.limits):
            pictures.append(Picture(box, zlib.crc32(content)))
    notes = _notes(slide.notes_slide) if file.with_notes and slide.has_notes_slide else ""
    return PageLayout(
        [block for at in reading_order(texts) for block in texts[at]], notes=notes, pictures=pictures
    )


def _own_shapes(slide: Any) -> list[Any]:
    # python-pptx skips these wrappers, and with them every text box that holds a formula.
    for wrapper in slide.element.findall(".//{*}AlternateContent"):
        if archive.name_of(wrapper.getparent()) in ("spTree", "grpSp"):
            for shape in wrapper.findall("{*}Choice[1]/*"):
                wrapper.addprevious(shape)
            wrapper.getparent().remove(wrapper)
    return list(slide.shapes)


def _inherited_numbers(slide: Any) -> Iterator[Any]:
    for template in (slide.slide_layout, slide.slide_layout.slide_master):
        for shape in template.shapes:
            if not shape.is_placeholder and shape.element.find(NUMBER_FIELD) is not None:
                yield shape


def _placed(deck: Any, shapes: Iterable[Any], place: Place | None = None) -> Iterator[tuple[Any, Box]]:
    """Yield every shape that the audience sees, out of its groups."""
    place = place or (lambda x, y: (x / (deck.slide_width or 1), y / (deck.slide_height or 1)))
    for shape in shapes:
        properties = shape.element.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            continue
        if isinstance(shape, GroupShape):
            yield from _placed(deck, shape.shapes, _inside(shape, place))
        elif archive.name_of(shape.element) == "contentPart":  # ink
            continue
        elif None in (shape.left, shape.top, shape.width, shape.height):
            yield shape, WHOLE
        else:
            left, top = place(shape.left, shape.top)
            right, bottom = place(shape.left + shape.width, shape.top + shape.height)
            if left <= 1 and top <= 1 and right >= 0 and bottom >= 0:  # not parked beside the slide
                yield shape, on_page((left, top, right, bottom))


def _inside(group: Any, place: Place) -> Place:
    frame = group.element.grpSpPr.xfrm
    if frame is None or any(part is None for part in (frame.off, frame.ext, frame.chOff, frame.chExt)):
        return place
    wide, high = frame.ext.cx / (frame.chExt.cx or 1), frame.ext.cy / (frame.chExt.cy or 1)
    return lambda x, y: place(
        frame.off.x + (x - frame.chOff.x) * wide, frame.off.y + (y - frame.chOff.y) * high
    )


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
        sides = (deck.slide_width or 1, deck.slide_height or 1)
        width, height = (max(1, round(view.pixels * side / max(sides))) for side in sides)
        canvas = Image.new("RGB", (width, height), "white")
        for shape, box in _placed(deck, _own_shapes(slides[view.position])):
            content = archive.picture_in(shape.element, shape.part, file.limits)
            if box.area and (picture := archive.decoded(content, shape.element)):
                size = (max(1, round(box.width * width)), max(1, round(box.height * height)))
                canvas.paste(picture.resize(size), (int(box.left * width), int(box.top * height)))
        return canvas

    with opened(file) as deck:
        slides = list(deck.slides)
        yield paint
