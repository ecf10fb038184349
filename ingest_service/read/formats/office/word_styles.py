"""What a Word document's styles and lists say about its paragraphs and runs."""

import re
from collections.abc import Iterator
from typing import Any

from ingest_service.read.formats.office.archive import is_on, name_of, side_parts, value_of
from ingest_service.read.formats.office.paragraphs import Look, numeral

BODY_TEXT_LEVEL = 9
LIST_LEVELS = 9
MAX_INHERITANCE = 10
TWIPS_PER_LEVEL = 360
WHITE = re.compile("(?:F[3-9A-F]){3}", re.I)


class Styles:
    def __init__(self, document: Any) -> None:
        styles = document.styles.element.iterfind("{*}style")
        self._styles = {value_of(style, ".", attribute="styleId"): style for style in styles}
        self._lists: dict[str, Any] = {}
        self._definitions: dict[str, Any] = {}
        for part in side_parts(document.part, "numbering"):
            self._lists = {value_of(it, ".", attribute="numId"): it for it in part.iterfind("{*}num")}
            abstract = part.iterfind("{*}abstractNum")
            self._definitions = {value_of(it, ".", attribute="abstractNumId"): it for it in abstract}
        self._counts: dict[str, dict[int, int]] = {}  # by definition and level
        self._begun: set[str] = set()
        self._inherited: dict[tuple[str, str], Any] = {}
        # Where a line lies on its page is unknown, so a shape behind the text may be behind any of it.
        parts = [document.element, *side_parts(document.part, "header", "footer")]
        self._is_page_white = _is_clear(
            value_of(document.element, "{*}background", attribute="color")
        ) and all(part.find(".//{*}anchor[@behindDoc='1']") is None for part in parts)
        self.has_unseen_text = False  # in the runs that were looked at so far

    def _lineage(self, name: str) -> Iterator[Any]:
        for _ in range(MAX_INHERITANCE):
            if (style := self._styles.get(name)) is None:
                return
            yield style
            name = value_of(style, "{*}basedOn")

    def _setting(self, element: Any, path: str, *styles: str) -> Any:
        """Find a setting in the element itself, or else in the first of the styles that has it."""
        found = element.find(path)
        for name in styles:
            if found is None and name:
                if (name, path) not in self._inherited:
                    inherited = (style.find(path) for style in self._lineage(name))
                    self._inherited[name, path] = next((it for it in inherited if it is not None), None)
                found = self._inherited[name, path]
        return found

    def _of_paragraph(self, paragraph: Any, path: str) -> str:
        return value_of(self._setting(paragraph, f"{{*}}pPr/{path}", _style_of(paragraph)), ".")

    def look_of(self, run: Any) -> Look:
        styles = (value_of(run, "{*}rPr/{*}rStyle"), _style_of(next(run.iterancestors("{*}p"), None)))

        def setting(name: str) -> Any:
            return self._setting(run, f"{{*}}rPr/{{*}}{name}", *styles)

        is_unseen = is_on(setting("vanish"))
        if WHITE.fullmatch(value_of(setting("color"), ".")) and self._is_on_white(run, *styles):
            is_unseen = True
        self.has_unseen_text |= is_unseen and bool(run.findtext("{*}t", "").strip())
        return Look(
            is_unseen=is_unseen,
            typeface=value_of(setting("rFonts"), ".", attribute="ascii"),
            is_italic=is_on(setting("i")),
            is_struck=is_on(setting("strike")) or is_on(setting("dstrike")),
            raised={"superscript": 1, "subscript": -1}.get(value_of(setting("vertAlign"), "."), 0),
        )

    def _is_on_white(self, run: Any, *styles: str) -> bool:
        """Tell whether nothing may colour a run's ground. A table's style counts for all its cells."""
        if not self._is_page_white or value_of(run, "{*}rPr/{*}highlight", "none") not in ("none", "white"):
            return False
        shadings = [self._setting(run, "{*}rPr/{*}shd", *styles)]
        for holder in run.iterancestors("{*}p", "{*}tc", "{*}tbl", "{*}txbxContent"):
            if name_of(holder) == "txbxContent":
                return False
            shadings.append(self._setting(holder, f"{{*}}{name_of(holder)}Pr/{{*}}shd", _style_of(holder)))
            for style in self._lineage(value_of(holder, "{*}tblPr/{*}tblStyle")):
                shadings += style.iter("{*}shd")
        return all(
            value_of(it, ".", "clear") in ("clear", "nil") and _is_clear(value_of(it, ".", attribute="fill"))
            for it in shadings
        )

    def heading_level(self, paragraph: Any) -> int | None:
        """Return 0 for the title, and None for body text. Styles' ids are translated, but not their names."""
        name = value_of(self._styles.get(_style_of(paragraph)), "{*}name").lower()
        if own := value_of(paragraph, "{*}pPr/{*}outlineLvl"):
            level = int(own) + 1
        elif numbered := re.fullmatch("heading ([1-9])|title", name):
            level = int(numbered[1] or 0)
        else:
            level = int(self._of_paragraph(paragraph, "{*}outlineLvl") or BODY_TEXT_LEVEL) + 1
        return level if level <= BODY_TEXT_LEVEL else None

    def indentation(self, paragraph: Any) -> int:
        left = value_of(paragraph, "{*}pPr/{*}ind", attribute="left")
        return min(round(int(left) / TWIPS_PER_LEVEL), 2 * LIST_LEVELS) if left.isdecimal() else 0

    def next_item(self, paragraph: Any) -> tuple[str, int] | None:
        """Count a paragraph in its list, if any. Return its label, empty for a bullet, and its level."""
        name = self._of_paragraph(paragraph, "{*}numPr/{*}numId")
        if (listed := self._lists.get(name)) is None:
            return None
        level = min(max(int(self._of_paragraph(paragraph, "{*}numPr/{*}ilvl") or 0), 0), LIST_LEVELS)
        definition = value_of(listed, "{*}abstractNumId")
        own = self._definitions.get(definition)
        formats = (
            {} if own is None else {int(value_of(it, ".", "0", "ilvl")): it for it in own.iterfind("{*}lvl")}
        )
        counts = self._counts.setdefault(definition, {})
        if name not in self._begun:  # lists of one definition count on, unless one says to start again
            self._begun.add(name)
            for override in listed.iterfind("{*}lvlOverride[{*}startOverride]"):
                counts[int(value_of(override, ".", "0", "ilvl"))] = (
                    int(value_of(override, "{*}startOverride")) - 1
                )

        def start(at: int) -> int:
            return int(value_of(formats.get(at), "{*}start", "1"))

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            return numeral(counts.get(at, start(at)), value_of(formats.get(at), "{*}numFmt"))

        counts[level] = counts.get(level, start(level) - 1) + 1
        self._counts[definition] = {at: count for at, count in counts.items() if at <= level}
        is_bullet = value_of(formats.get(level), "{*}numFmt", "bullet") in ("bullet", "none")
        label = "" if is_bullet else re.sub("%([1-9])", number, value_of(formats.get(level), "{*}lvlText"))
        # The styles "List Bullet 2" and so on are lists of their own, which only stand further in.
        indent = value_of(formats.get(level), "{*}pPr/{*}ind", attribute="left")
        return label, int(indent) // TWIPS_PER_LEVEL if indent.isdecimal() else level


def _is_clear(colour: str) -> bool:
    return colour in ("", "auto") or bool(WHITE.fullmatch(colour))


def _style_of(paragraph: Any) -> str:
    return value_of(paragraph, "{*}pPr/{*}pStyle")
