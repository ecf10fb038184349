"""Stored text is shown rendered, and cannot choose an element, an attribute or an address."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.web.console.markup import ATTRIBUTES, ELEMENTS, markdown, marked

PROSE = {"p", "br", "hr", "em", "strong", "code", "pre", "blockquote", "ul", "ol", "li", "h4", "h5", "h6"}
ALLOWED = PROSE | ELEMENTS | {"table", "thead", "tbody", "tr", "th", "td", "span", "div", "mark"}
PIECES = [
    *("$", "$$", "\n", "\n\n", " ", "`", "```", "{", "}", "*", "# ", "|a|\n|-:|\n", '"', "x", "^", "1. "),
    *("<script>", "<img src=x>", "&lt;b&gt;", "![a](//a.test)", "[a](javascript:b)", "<http://a.test>"),
    *(r"\text{<b>}", r"\text{&#60;b&#62;}", r"\href{//a.test}{a}", r"\style{color:red}{a}", r"\class{a}{b}"),
    *(r'\hspace{1" id="a}', r"\color{red}", r"\unicode{3C}", r"\verb|<b>|", r"\frac"),
]


def parsed(html):
    return BeautifulSoup(str(html), "html.parser")


def assert_inert(html):
    for tag in parsed(html).find_all(True):
        assert tag.name in ALLOWED
        assert tag.attrs.keys() <= (ATTRIBUTES if tag.name in ELEMENTS else {"class", "start"})


def test_formulas_code_and_tables_are_rendered():
    shown = parsed(
        markdown("# Cost\n$\\frac{a}{b} < 1$\n\n```c\nif (a<b) *p;\n```\n\n| n |\n|---|\n| $n^2$ |")
    )

    assert shown.h4.text == "Cost"
    assert [it.text for it in shown.mfrac.children] == ["a", "b"]
    assert shown.math.text == "ab<1"
    assert shown.pre.text == "if (a<b) *p;\n"
    assert shown.td.msup.text == "n2"


@pytest.mark.parametrize("text", ["From $5 to $10", "<b>bold</b>", "[a](b)", "![a](b)"])
def test_what_only_looks_like_markup_stays_as_written(text):
    assert parsed(markdown(text)).text.strip() == text


@pytest.mark.parametrize(
    "latex", [r"\left(x", r"\def\a{\a\a}\a", r"\newcommand{\a}{\a\a}\a", "{" * 1500 + "x"]
)
def test_a_formula_that_cannot_be_converted_shows_its_source(latex):
    assert parsed(markdown(f"${latex}$")).code.text == latex


@pytest.mark.parametrize("piece", PIECES)
def test_no_command_in_a_formula_gives_markup(piece):
    assert_inert(markdown(f"$a{piece}b$"))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_gives_markup(text):
    assert_inert(markdown(text))
    assert_inert(marked(text, [(1, 4)] if len(text) > 4 else []))


def test_an_excerpt_marks_its_words_and_the_formulas_that_hold_one():
    shown = parsed(marked(r"<a> sum $\alpha^2$ and $x$", [(4, 7), (9, 15)]))

    assert [it.text for it in shown("mark")] == ["sum", "\N{GREEK SMALL LETTER ALPHA}2"]
    assert (shown.text[:4], len(shown("math"))) == ("<a> ", 2)
