"""Shows stored Markdown as HTML and MathML, with no element or attribute that the text could choose."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

LONGEST_FORMULA = 4000
REMEMBERED_FORMULAS = 2000
FORMULA = re.compile(r"(?<![\\$])(\$\$?)(?!\s)((?:[^$\\]|\\.)+)(?<!\s)\1(?!\d)")
# A few macros that use each other can expand without end.
DEFINITION = re.compile(r"\\(?:[a-z]?def|let|(?:re)?new[a-z]+|Declare[A-Za-z]+)(?![A-Za-z])")
ELEMENTS = set(
    """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace
    msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover none""".split()  # noqa: SIM905
)
ATTRIBUTES = set(
    """accent accentunder columnalign display displaystyle fence form largeop linethickness lspace mathvariant
    maxsize minsize movablelimits rspace scriptlevel separator stretchy width""".split()  # noqa: SIM905
)


def markdown(text: str) -> Markup:
    tokens = _PARSER.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the page's policy would refuse
        if token.type.startswith("heading_"):  # below the page's own headings
            token.tag = f"h{min(6, int(token.tag[1]) + 3)}"
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def marked(excerpt: str, matches: Sequence[tuple[int, int]]) -> Markup:
    """Show an excerpt with its matches marked. A formula that holds one is marked whole."""
    formulas = {it.span(): _formula(it[2], False) for it in FORMULA.finditer(excerpt)}
    apart = [match for match in matches if not any(_overlap(match, span) for span in formulas)]
    parts, at = [], 0
    for start, end in sorted([*formulas, *apart]):
        shown = formulas.get((start, end)) or escape(excerpt[start:end])
        is_match = any(_overlap(match, (start, end)) for match in matches)
        parts += [excerpt[at:start], Markup("<mark>%s</mark>") % shown if is_match else shown]
        at = end
    return Markup().join([*parts, excerpt[at:]])


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


@lru_cache(REMEMBERED_FORMULAS)
def _formula(latex: str, is_block: bool) -> Markup:
    """Return a formula as MathML, or as its source if it cannot be converted."""
    source = Markup("<code>%s</code>") % latex
    if len(latex) > LONGEST_FORMULA or DEFINITION.search(latex):
        return source
    try:
        return Markup(_written(convert_to_element(latex, display="block" if is_block else "inline")))
    except Exception:  # the converter's errors have no common class
        return source


def _written(element: Element) -> str:
    """Write MathML. The converter's own writer would let `\\text{<b>}` through as an element."""
    tag = element.tag if element.tag in ELEMENTS else "mrow"
    attributes = "".join(f' {name}="{escape(it)}"' for name, it in element.items() if name in ATTRIBUTES)
    text = html.escape(html.unescape(element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_written, element))}</{tag}>"


def _parser() -> MarkdownIt:
    def typeset(latex: str, options: dict[str, Any]) -> str:
        return str(_formula(latex, options["display_mode"]))

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.disable(["link", "image", "autolink", "reference", "lheading", "code"])
    return parser.use(
        dollarmath_plugin, allow_labels=False, allow_space=False, double_inline=True, renderer=typeset
    )


_PARSER = _parser()
