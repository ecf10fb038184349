"""Erases from a slide the text that its audience cannot see."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from ingest_service.read.document.layout import Box
from ingest_service.read.formats.office import archive, shapes
from ingest_service.read.formats.office.slide_styles import DRAWING

Placed = Sequence[tuple[Any, Box]]
Letters = Sequence[tuple[str, bool, float]]  # as they are drawn: whether each is seen, and its baseline

UNDRAWN = (".//{*}oMath", ".//{*}graphicData/{*}chart", ".//{*}graphicData/{*}relIds")
TRANSPARENT = 5000  # of 100,000


def erase_unseen(deck: Any, slide: Any, placed: Placed, drawn: Letters) -> bool:
    """Erase what is covered in the slide's picture, or has no colour of its own. Tell if there was any."""
    has_covered = _erase_covered(slide, placed, drawn)
    runs = list(_colourless(deck, slide, placed))
    for run in runs:
        run.find("{*}t").text = " "
    buried = list(_buried(slide, placed))
    for element in buried:
        element.getparent().remove(element)
    return has_covered or bool(runs or buried)


def _letters(text: str) -> str:
    """Keep what a PDF has as the slide's file does, whatever the spacing, ligatures and capitals."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _overlap(one: Box, other: Box) -> bool:
    return (
        one.left < other.right
        and other.left < one.right
        and one.top < other.bottom
        and other.top < one.bottom
    )


def _is_within(box: Box, other: Box) -> bool:
    return (
        other.left <= box.left
        and box.right <= other.right
        and other.top <= box.top
        and box.bottom <= other.bottom
    )


def _buried(slide: Any, placed: Placed) -> Iterator[Any]:
    """Yield the formulas, charts and diagrams that lie wholly under a box. No picture shows their letters."""
    for at, (shape, box) in enumerate(placed):
        parts = [it for path in UNDRAWN for it in shape.element.iterfind(path)]
        covers = (later for later, other in placed[at + 1 :] if _is_within(box, other))
        if parts and any(shapes.is_cover(it.element) and not shapes.is_animated(it, slide) for it in covers):
            yield from parts


def _erase_covered(slide: Any, placed: Placed, drawn: Letters) -> bool:
    seen = [(is_seen, baseline) for text, is_seen, baseline in drawn for _ in _letters(text)]
    if all(is_seen for is_seen, _ in seen):
        return False
    stream, cursor, has_erased = "".join(_letters(text) for text, *_ in drawn), 0, False
    animated = [at for at, (shape, _) in enumerate(placed) if shapes.is_animated(shape, slide)]
    for at, (shape, box) in enumerate(placed):
        # What an animation covers or uncovers is seen at some step.
        is_uncovered = any(later > at and _overlap(placed[later][1], box) for later in animated)
        # A box that fits its text overflows only because a wider font stood in for the author's.
        is_fitted = shape.element.find("{*}txBody/{*}bodyPr[@wrap='square']/{*}spAutoFit") is not None
        for paragraph in shape.element.iter(f"{DRAWING}p"):
            texts = list(paragraph.iter(f"{DRAWING}t"))
            whole = _letters("".join(it.text or "" for it in texts))
            for group in [texts] if whole in stream else [[it] for it in texts]:
                wanted = _letters("".join(it.text or "" for it in group))
                start = stream.find(wanted, cursor)
                start = stream.find(wanted) if start < 0 else start
                if not wanted or start < 0:
                    continue
                cursor = start + len(wanted)
                own = [is_seen or (is_fitted and y > box.bottom) for is_seen, y in seen[start:cursor]]
                if not is_uncovered and not all(own):
                    _erase(group, own)
                    has_erased = True
            if whole and not _letters("".join(it.text or "" for it in texts)):  # nor its formulas
                for child in list(paragraph):
                    paragraph.remove(child)
    return has_erased


def _erase(texts: list[Any], seen: list[bool]) -> None:
    """Erase the unseen letters, and the signs between them."""
    at = 0
    for text in texts:
        kept = []
        for character in text.text or "":
            count = len(_letters(character))
            around = seen[at : at + count] if count else seen[max(at - 1, 0) : at + 1]
            kept += [character] * (any(around) or character.isspace())
            at += count
        text.text = "".join(kept)


def _colourless(deck: Any, slide: Any, placed: Placed) -> Iterator[Any]:
    """Yield the runs that are transparent, or have the very colour of what lies under them."""
    colours = None
    for at, (shape, box) in enumerate(placed):
        for run in shape.element.iterfind("{*}txBody/{*}p/{*}r[{*}t]"):
            fill = shapes.fill_of(run.find("{*}rPr"))
            has_outline = any(
                run.find(f"{{*}}rPr/{{*}}{it}") is not None
                for it in ("ln/{*}solidFill", "highlight", "effectLst/*")
            )
            if fill is None or has_outline or not run.findtext("{*}t").strip():
                continue
            colours = colours or shapes.Colours(slide)
            is_clear = archive.name_of(fill) != "gradFill" and shapes.opacity_of(fill) < TRANSPARENT
            if is_clear or "" != colours.of(fill) == _ground(deck, slide, placed[: at + 1], box, colours):
                yield run


def _ground(deck: Any, slide: Any, placed: Placed, box: Box, colours: shapes.Colours) -> str:
    """Return the colour under the last of these shapes' text, or nothing unless that is certain."""
    templates = (slide.slide_layout, slide.slide_layout.slide_master)
    for shape, other in [
        *reversed(placed),
        *(it for own in templates for it in shapes.placed(deck, own.shapes)),
    ]:
        element, fill = shape.element, shapes.fill_of(shape.element.find("{*}spPr"))
        is_filled = shapes.is_opaque(element) if fill is None else archive.name_of(fill) != "noFill"
        if _overlap(other, box) and (is_filled or archive.name_of(element) != "sp"):
            return colours.of(fill) if _is_within(box, other) and shape.part is slide.part else ""
    return colours.background
