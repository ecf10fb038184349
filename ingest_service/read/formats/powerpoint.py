"""PPTX slides to layouts. Nothing here can draw a slide, so its picture holds only its pictures."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pptx
from PIL import Image
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape

from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import WHOLE, Box, Line, PageLayout, Picture, View, on_page
from ingest_service.read.file import File
from ingest_service.read.formats import office

Place = Callable[[float, float], tuple[float, float]]

HAS_PAGES = True
TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
NUMBER_FIELD = ".//{*}fld[@type='slidenum']/{*}t"
NOTES_FURNITURE = ("sldNum", "hdr", "ftr", "dt")


@contextmanager
def opened(file: File) -> Iterator[Any]:
    with office.unpacked(file) as stream:
        deck = pptx.Presentation(stream)
        file.limits.check_pages(len(deck.slides))
        yield deck


def length(file: File) -> int:
    with opened(file) as deck:
        return len(deck.slides)


def layouts(file: File) -> Iterator[PageLayout]:
    with opened(file) as deck:
        first = int(deck.element.get("firstSlideNum", 1))
        for position, slide in enumerate(deck.slides):
            if slide.element.get("show") in ("0", "false"):
                yield PageLayout([], is_hidden=True)
            else:
                yield _layout(deck, slide, first + position, file)


def _layout(deck: Any, slide: Any, number: int, file: File) -> PageLayout:
    lines, pictures, title = [], [], ""
    for block, (shape, box) in enumerate(_placed(deck, [*_own_shapes(slide), *_inherited_numbers(slide)])):
        for field in shape.element.iterfind(NUMBER_FIELD):
            field.text = str(number)
        texts = list(_texts(shape))
        if texts and not title and shape.is_placeholder and shape.placeholder_format.type in TITLES:
            texts = [title := " ".join(texts)]
        lines += [Line(text, box, block=block) for text in texts]
        if content := office.picture_in(shape.element, shape.part, file.limits):
            pictures.append(Picture(box, zlib.crc32(content)))
    notes = _notes(slide.notes_slide) if file.with_notes and slide.has_notes_slide else ""
    return PageLayout(lines, title=title, notes=notes, pictures=pictures)


def _own_shapes(slide: Any) -> list[Any]:
    # python-pptx skips these wrappers, and with them every text box that holds a formula.
    for wrapper in slide.element.findall(".//{*}AlternateContent"):
        if office.name_of(wrapper.getparent()) in ("spTree", "grpSp"):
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
    """Every shape that the audience sees, out of its groups."""
    place = place or (lambda x, y: (x / (deck.slide_width or 1), y / (deck.slide_height or 1)))
    for shape in shapes:
        properties = shape.element.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            continue
        if isinstance(shape, GroupShape):
            yield from _placed(deck, shape.shapes, _inside(shape, place))
        elif office.name_of(shape.element) == "contentPart":  # ink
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


def _texts(shape: Any) -> Iterator[str]:
    element = shape.element
    if (table := element.find(".//{*}tbl")) is not None:
        yield from office.table_rows(table)
        return
    yield from _paragraphs(element)
    for tag, attribute in (("chart", "r:id"), ("relIds", "r:dm")):  # charts and SmartArt lie elsewhere
        for link in element.iterfind(f".//{{*}}graphicData/{{*}}{tag}"):
            part = office.xml_of(shape.part.related_part(link.get(qn(attribute))))
            yield from _paragraphs(part)
            yield from filter(None, map(_series, part.iterfind(".//{*}ser")))


def _paragraphs(element: Any) -> Iterator[str]:
    return filter(None, map(office.text_in, element.iter(qn("a:p"))))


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
    return "\n".join(text for element in own for text in _paragraphs(element))


@contextmanager
def painter(file: File) -> Iterator[Callable[[View], Image.Image]]:
    def paint(view: View) -> Image.Image:
        sides = (deck.slide_width or 1, deck.slide_height or 1)
        width, height = (max(1, round(view.pixels * side / max(sides))) for side in sides)
        canvas = Image.new("RGB", (width, height), "white")
        for shape, box in _placed(deck, _own_shapes(slides[view.position])):
            content = office.picture_in(shape.element, shape.part, file.limits)
            if box.area and (picture := office.decoded(content, shape.element)):
                size = (max(1, round(box.width * width)), max(1, round(box.height * height)))
                canvas.paste(picture.resize(size), (int(box.left * width), int(box.top * height)))
        return canvas

    with opened(file) as deck:
        slides = list(deck.slides)
        yield paint
