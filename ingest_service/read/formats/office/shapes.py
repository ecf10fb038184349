"""Finds a slide's shapes, their places, and their colours."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pptx.shapes.group import GroupShape

from ingest_service.read.document.layout import WHOLE, Box, on_page
from ingest_service.read.formats.office import archive

Place = Callable[[float, float], tuple[float, float]]

FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
BOXES = ("rect", "roundRect", "ellipse", "flowChartProcess")
OPAQUE = 95_000  # of 100,000


def is_hidden(slide: Any) -> bool:
    return slide.element.get("show") in ("0", "false")


def own_shapes(slide: Any) -> list[Any]:
    # python-pptx skips these wrappers, and with them every text box that holds a formula.
    for wrapper in slide.element.findall(".//{*}AlternateContent"):
        if archive.name_of(wrapper.getparent()) in ("spTree", "grpSp"):
            for shape in wrapper.findall("{*}Choice[1]/*"):
                wrapper.addprevious(shape)
            wrapper.getparent().remove(wrapper)
    return list(slide.shapes)


def placed(deck: Any, shapes: Iterable[Any], place: Place | None = None) -> Iterator[tuple[Any, Box]]:
    """Yield every shape that the audience sees, out of its groups, from the back to the front."""
    place = place or (lambda x, y: (x / (deck.slide_width or 1), y / (deck.slide_height or 1)))
    for shape in shapes:
        properties = shape.element.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            continue
        if isinstance(shape, GroupShape):
            yield from placed(deck, shape.shapes, _inside(shape, place))
        elif archive.name_of(shape.element) == "contentPart":  # ink
            continue
        elif None in (edges := (shape.left, shape.top, shape.width, shape.height)):
            yield shape, WHOLE
        else:
            left, top = place(*edges[:2])
            right, bottom = place(edges[0] + edges[2], edges[1] + edges[3])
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


def is_animated(shape: Any, slide: Any) -> bool:
    targets = {it.get("spid") for it in slide.element.iterfind("{*}timing//{*}spTgt")}
    owners = (shape.element, *shape.element.iterancestors("{*}grpSp")) if targets else ()
    return any(archive.value_of(it, "*/{*}cNvPr", attribute="id") in targets for it in owners)


def fill_of(properties: Any) -> Any:
    """Return the fill that the properties of a shape, a run or a background state, or None."""
    return next(
        (it for it in (() if properties is None else properties) if archive.name_of(it) in FILLS), None
    )


def opacity_of(fill: Any) -> int:
    """Return that of the fill's clearest part, out of 100,000."""
    if archive.name_of(fill) == "noFill":
        return 0
    return min((archive.share_of(it.get("val", "")) for it in fill.iterfind(".//{*}alpha")), default=100_000)


def is_opaque(element: Any) -> bool:
    if (fill := fill_of(element.find("{*}spPr"))) is not None:
        return opacity_of(fill) >= OPAQUE and archive.name_of(fill) in ("solidFill", "gradFill")
    return (
        element.get("useBgFill") == "1" or archive.value_of(element, "{*}style/{*}fillRef", "0", "idx") != "0"
    )


def form_of(element: Any) -> str:
    return archive.value_of(element, "{*}spPr/{*}prstGeom", attribute="prst")


def is_cover(element: Any) -> bool:
    """Tell whether a shape is opaque, and fills its box or most of it."""
    is_upright = archive.value_of(element, "{*}spPr/{*}xfrm", "0", "rot") == "0"
    return is_upright and form_of(element) in BOXES and is_opaque(element)


class Colours:
    """Turns the colours of a slide's plain fills into hexadecimal digits. It knows no tints and no shades."""

    def __init__(self, slide: Any) -> None:
        master = slide.slide_layout.slide_master
        schemes = (theme.iterfind("*/{*}clrScheme/*") for theme in archive.side_parts(master.part, "theme"))
        self._theme = {archive.name_of(entry): entry for scheme in schemes for entry in scheme}
        maps = (it.element.find(".//{*}overrideClrMapping") for it in (slide, slide.slide_layout))
        self._names: Any = next(
            (it for it in (*maps, master.element.find("{*}clrMap")) if it is not None), {}
        )
        grounds = (it.element.find("{*}cSld/{*}bg/*") for it in (slide, slide.slide_layout, master))
        ground = next((it for it in grounds if it is not None), None)
        if ground is None:
            self.background = "FFFFFF"
        else:  # a theme's first background is plain
            self.background = self.of(ground if ground.get("idx") == "1001" else ground.find("{*}solidFill"))

    def of(self, fill: Any) -> str:
        """Return nothing for what is not one plain colour."""
        colour = fill[0] if fill is not None and len(fill) == 1 else None
        if colour is None or len(colour):
            return ""
        if archive.name_of(colour) == "schemeClr":
            name = colour.get("val", "")
            colour = next(iter(self._theme.get(self._names.get(name, name), ())), colour)
        value = colour.get("lastClr") or colour.get("val", "")
        return {"white": "FFFFFF", "black": "000000"}.get(value, value).upper()
