"""HTML to Markdown: what a reader of the page sees, with its formulas as LaTeX."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from markdownify import MarkdownConverter

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document import inline
from ingest_service.read.document.pieces import Piece
from ingest_service.read.formats import mathml

UNSEEN_TAG = re.compile("head|script|style|template|noscript|nav|button|select|iframe|object|textarea")
# These hide, or mark what tools add: links to headings, line numbers, a formula's second rendering.
UNSEEN_CLASS = re.compile(
    r"hidden|d-none|sr-only|visually-hidden|screen-reader-only|headerlink|anchor(?:js)?-link|linenos?"
    r"|prompt|jp-(?:In|Out)putPrompt|katex-html|MathJax.*"
)
UNSEEN_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:opacity|font-size)\s*:\s*0(?![.\d])", re.I
)
NOTES = {"notes", "speaker-notes", "bespoke-marp-note"}
TABLE_PARTS = ["thead", "tbody", "tfoot", "tr", "td", "th"]
BLOCKS = ("aside", "header", "footer", "main", "details", "summary", "figure")
RAISED, LOWERED, END = "\ufdd0", "\ufdd1", "\ufdd2"  # enclose a script until its base is known
SCRIPTED = re.compile(
    rf"(\w{{0,40}}[).,]?)((?:[{RAISED}{LOWERED}][^{RAISED}{LOWERED}{END}\n]{{1,100}}{END})+)"
)
TEX = re.compile(r"\\\((.{1,4000}?)\\\)|\\\[(.{1,4000}?)\\\]", re.S)
LANGUAGE = re.compile(r"(?:language-|lang-|highlight-|sourceCode )(?!sourceCode)([\w+]+)")


@contextmanager
def not_too_deep() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise IngestError(Reason.LIMIT_EXCEEDED, "nests its elements too deeply. Print it as PDF.") from None


def parsed(html: str) -> BeautifulSoup:
    return BeautifulSoup(re.sub(r"\A\s*<\?xml[^>]*>", "", html), "lxml")


def is_notes(tag: Tag) -> bool:
    """Tell speaker notes. Outside a slide, a `div` of the class `notes` may hold the lecture itself."""
    classes = set(tag.get_attribute_list("class"))
    return bool(classes & NOTES) and (
        tag.name == "aside" or classes != {"notes"} or tag.find_parent(class_=["slide", "slides"]) is not None
    )


def markdown_of(root: Tag, with_notes: bool) -> str:
    """Write an element's content. An embedded picture keeps its `data:` address."""
    with not_too_deep():
        return _Converter(root, with_notes).convert_soup(root).strip("\n")


def _is_unseen(tag: Tag) -> bool:
    if UNSEEN_TAG.fullmatch(tag.name) or tag.has_attr("hidden") or tag.get("role") == "navigation":
        return True
    classes = map(str, tag.get_attribute_list("class"))
    return any(map(UNSEEN_CLASS.fullmatch, classes)) or bool(UNSEEN_STYLE.search(str(tag.get("style", ""))))


def _is_for_layout(table: Tag) -> bool:
    """Tell a table that only arranges the page: it has one column, or holds what no cell of Markdown can."""
    has_columns = any(len(row.find_all(["td", "th"], limit=2)) > 1 for row in table.find_all("tr"))
    return not has_columns or table.find(["table", "pre", "h1", "h2", "h3"]) is not None


def _formula(latex: str, is_display: bool = False) -> str:
    dollars, latex = "$$" if is_display else "$", " ".join(latex.split())
    return f"{dollars}{latex}{dollars}" if latex else ""


class _Converter(MarkdownConverter):
    def __init__(self, root: Tag, with_notes: bool) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            strip=["a", "b", "strong", "i", "em", "video"],
            escape_asterisks=False,  # they may be a formula's
            escape_underscores=False,
            table_infer_header=True,
            code_language_callback=_language,
        )
        self._root, self._with_notes = root, with_notes

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        classes = set(node.get_attribute_list("class"))
        if node.name == "script" and (kind := str(node.get("type", ""))).startswith("math/tex"):
            return _formula(node.string or "", "display" in kind)
        if node.name == "math":
            return _formula(mathml.latex_of(node), node.get("display") == "block")
        if "katex" in classes or "mwe-math-element" in classes or node.name == "mjx-container":
            return self.process_tag(math) if (math := node.find("math")) else ""
        # A saved reveal.js page marks all slides but one as hidden.
        is_left_out = not self._with_notes if is_notes(node) else node is not self._root and _is_unseen(node)
        if is_left_out:
            return ""
        if node.name == "table" and _is_for_layout(node):
            for part in [node, *(it for it in node.find_all(TABLE_PARTS) if it.find_parent("table") is node)]:
                part.name = "div"
        text = super().process_tag(node, parent_tags)  # type: ignore[misc]
        is_bare_formula = "math" in classes and "$" not in text and not node.find()  # left for KaTeX to set
        if is_bare_formula:
            return _formula(text, "display" in classes)
        return f"\n\n{text}\n\n" if node.name in BLOCKS else text

    def process_text(self, element: NavigableString, parent_tags: Any = None) -> str:
        text = super().process_text(element, parent_tags)  # type: ignore[misc]
        if "_noformat" in (parent_tags or ()):
            return text
        return TEX.sub(lambda found: _formula(found[1] or found[2], found[1] is None), text)

    def convert_img(self, element: Tag, text: str, parent_tags: Any) -> str:
        alternative, address = (
            " ".join(str(element.get("alt", "")).split()),
            str(element.get("data-src") or element.get("src", "")),
        )
        if {"math", "latex"} & set(element.get_attribute_list("class")):
            return _formula(alternative)
        embedded = (
            f"![]({''.join(address.split())})"
            if re.match(r"data:(?:[0-9]+:|[^,]{1,100};base64,)", address)
            else ""
        )
        return f" {embedded} {alternative} "

    def convert_sup(self, element: Tag, text: str, parent_tags: Any) -> str:
        return text if "_noformat" in parent_tags or not text.strip() else f"{RAISED}{text.strip()}{END}"

    def convert_sub(self, element: Tag, text: str, parent_tags: Any) -> str:
        return text if "_noformat" in parent_tags or not text.strip() else f"{LOWERED}{text.strip()}{END}"

    def convert_soup(self, soup: Any) -> str:
        return SCRIPTED.sub(_scripted, super().convert_soup(soup)).translate(
            dict.fromkeys(map(ord, RAISED + LOWERED + END))
        )


def _scripted(found: re.Match[str]) -> str:
    """Write a word with its scripts as a formula, unless they mark a footnote or an ordinal."""
    base = Piece(found[1])
    for script in found[2].split(END)[:-1]:
        setattr(base, "superscript" if script[0] == RAISED else "subscript", [Piece(script[1:])])
    return inline.markdown_of([base])


def _language(pre: Tag) -> str:
    owners = (pre.find("code"), pre, *pre.find_parents(limit=2))
    classes = (" ".join(map(str, it.get_attribute_list("class"))) for it in owners if it)
    return next((found[1] for it in classes if (found := LANGUAGE.search(it))), "")
