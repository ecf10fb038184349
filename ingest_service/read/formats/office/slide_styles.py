"""Reads the text of a PowerPoint shape, with the bullets and fonts that it inherits."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ingest_service.read.formats.office.archive import name_of, value_of
from ingest_service.read.formats.office.paragraphs import Look, Paragraph, numeral, paragraph_of

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
BULLETS = ("buNone", "buAutoNum", "buChar", "buBlip")
MASTER_STYLES = {"body": "bodyStyle", "obj": "bodyStyle", "title": "titleStyle", "ctrTitle": "titleStyle"}
LEVELS = 9


def look_of(run: Any, typeface: str = "") -> Look:
    settings = run.find("{*}rPr")
    if settings is None:
        return Look(typeface)
    baseline = settings.get("baseline", "0")
    return Look(
        typeface=value_of(settings, "{*}latin", typeface, "typeface"),
        is_italic=settings.get("i") in ("1", "true"),
        is_struck=settings.get("strike", "noStrike") != "noStrike",
        raised=0 if not baseline.strip("0.%") else -1 if baseline.startswith("-") else 1,
        symbol_typeface=value_of(settings, "{*}sym", attribute="typeface"),
    )


def paragraphs_in(element: Any, layout: Any = None) -> Iterator[Paragraph]:
    """Read the paragraphs of a shape on a slide with this layout, or those of a chart or a diagram."""
    styles = list(list_styles(element, layout))
    counts: dict[int, int] = {}
    for source in element.iter(f"{DRAWING}p"):
        level = min(max(int(value_of(source, "{*}pPr", "0", "lvl")), 0), LEVELS - 1)
        settings = [source.find("{*}pPr"), *(style.find(f"{{*}}lvl{level + 1}pPr") for style in styles)]
        settings = [it for it in settings if it is not None]
        typefaces = (value_of(it, "{*}defRPr/{*}latin", attribute="typeface") for it in settings)
        paragraph = paragraph_of(source, partial(look_of, typeface=next(filter(None, typefaces), "")))
        bullet = next((child for it in settings for child in it if name_of(child) in BULLETS), None)
        paragraph.level = level
        if paragraph.runs:
            is_numbered = name_of(bullet) == "buAutoNum" if bullet is not None else False
            counts = {at: count for at, count in counts.items() if at < level + is_numbered}
            if bullet is not None and is_numbered:
                counts[level] = counts.get(level, int(bullet.get("startAt", 1)) - 1) + 1
                paragraph.label = _label(counts[level], bullet.get("type", ""))
            elif bullet is not None and name_of(bullet) != "buNone":
                paragraph.label = ""
        yield paragraph


def _label(number: int, style: str) -> str:
    form = "({})" if style.endswith("ParenBoth") else "{})" if style.endswith("ParenR") else "{}."
    return form.format(numeral(number, style))


def list_styles(shape: Any, layout: Any) -> Iterator[Any]:
    """Yield the shape's own list style, and then those that a placeholder inherits."""
    yield from shape.iterfind("{*}txBody/{*}lstStyle")
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    if placeholder is None or layout is None:
        return
    kind = placeholder.get("type", "obj")
    for other in layout.element.iterfind(".//{*}sp/*/{*}nvPr/{*}ph"):
        if other.get("idx") == placeholder.get("idx"):
            kind = other.get("type", kind)
            yield from other.getparent().getparent().getparent().iterfind("{*}txBody/{*}lstStyle")
    if kind in MASTER_STYLES:
        yield from layout.slide_master.element.iterfind(f"{{*}}txStyles/{{*}}{MASTER_STYLES[kind]}")
