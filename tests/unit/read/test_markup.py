"""What notebooks, web pages, Markdown and source code come back as, and what only looks like text."""

import base64
import io
import json
import random

import pytest
from PIL import Image

from ingest_service.domain.errors import IngestError
from ingest_service.read import pages
from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.file import File
from tests.support.markup_samples import notebook, web_page, web_slides


def pictures_in(layouts, tmp_path, format):
    views = views_to_read(layouts, 400)
    return [
        Image.open(io.BytesIO(it)).size for _, it in pages.pictures(File(tmp_path / "file"), format, views)
    ]


def test_a_notebook_gives_its_markdown_its_code_and_the_start_of_its_outputs(text_of):
    assert text_of(notebook()).split("\n\n") == [
        "# Sorting",
        "It costs $O(n^2)$.",
        "```python\nfor n in s:\n    print(n)\n```",
        "```\n" + "1\n" * 20 + "...\n```",
        "```python\nfit()\n```",
        "```\n100%\n```",
        "```\n0.93\n```",
        "## Plot",
        "```python\nplot()\n```",
        "```python\n1 / 0\n```",
        "```\nZeroDivisionError: no\n```",
        "See a photo",
    ]


def test_a_notebook_s_pictures_are_pictures_of_their_section(layouts_of, tmp_path):
    layouts = layouts_of(notebook())

    assert [it.anchor for it in layouts if it.pictures] == ["plot", "plot"]
    assert pictures_in(layouts, tmp_path, "notebook") == [(80, 80), (80, 80)]


def test_a_notebook_of_version_3_is_read(text_of):
    cells = [
        {"cell_type": "heading", "level": 2, "source": ["Old"]},
        {"cell_type": "code", "input": ["1 + 1"], "outputs": [{"output_type": "pyout", "text": ["2"]}]},
    ]

    assert text_of(json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}).encode()) == (
        "## Old\n\n```\n1 + 1\n```\n\n```\n2\n```"
    )


def test_a_web_page_gives_what_its_reader_sees(text_of, layouts_of, tmp_path):
    assert text_of(web_page()).split("\n\n") == [
        "# Heaps",
        "A heap has $2^{h}$ leaves & $x_1 * x_2$ on the 1st level.",
        "3. Push\n   - up",
        "## Code",
        '```python\nif a < b:\n    swap(r"\\(a\\)")\n```',
        "| | Cost |\n|---|---|\n| Pop | |",
    ]
    assert pictures_in(layouts_of(web_page()), tmp_path, "web") == [(80, 80)]


@pytest.mark.parametrize(
    "formula",
    [
        r"\(\frac{1}{x^{2}}\)",
        r'<span class="math inline">\frac{1}{x^{2}}</span>',
        r'<span class="MathJax_Preview">1x2</span><script type="math/tex">\frac{1}{x^{2}}</script>',
        "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>",
        r'<span class="katex"><math><semantics><mn>1</mn><annotation encoding="application/x-tex">'
        r'\frac{1}{x^{2}}</annotation></semantics></math><span class="katex-html">1x2</span></span>',
        r'<img class="math" src="formula.png" alt="\frac{1}{x^{2}}">',
    ],
    ids=["MathJax", "Pandoc for KaTeX", "MathJax 2", "MathML", "KaTeX", "Sphinx"],
)
def test_a_web_page_s_formula_is_latex_however_it_is_set(text_of, formula):
    assert text_of(web_page(f"<p>Then {formula} holds.</p>")) == r"Then $\frac{1}{x^{2}}$ holds."


def test_a_table_that_only_arranges_a_page_is_none(text_of):
    assert text_of(web_page("<table><tr><td>Menu</td><td><h1>Heaps</h1>Text</td></tr></table>")) == (
        "Menu\n\n# Heaps\n\nText"
    )


def test_web_slides_are_pages_without_their_notes(texts_of):
    assert texts_of(web_slides()) == ["## Stacks\n\n$$a_1$$", "", "## Queues", "## Heaps", "## Tries"]
    assert [text.partition("secret ")[2] for text in texts_of(web_slides(), with_notes=True)] == [
        "one",
        "",
        "two",
        "three",
        "",
    ]


def test_a_web_slide_s_picture_shows_its_text(layouts_of, tmp_path):
    layouts_of(web_slides())
    drawn = [
        Image.open(io.BytesIO(it))
        for it in pages.previews(File(tmp_path / "file"), "web_slides", [0, 1], 400)
    ]

    assert [picture.getcolors(1) is None for picture in drawn] == [True, False]


@pytest.mark.parametrize(
    "page",
    [
        "<title>Moodle</title><form>Name <input type=password></form>",
        "<title>404 Not Found</title><h1>Not Found</h1><p>The URL was not found.</p>",
        "<title>TUM</title><h1>Anmeldung</h1><p>Bitte melden Sie sich an.</p>",
        '<title>Drive</title><div id="app">Loading</div><script src="app.js"></script>',
    ],
)
def test_a_saved_login_or_error_page_is_refused(text_of, page):
    with pytest.raises(IngestError, match="only a login, an error or a script"):
        text_of(f"<!doctype html>{page}".encode())


def test_a_lecture_about_logins_is_not(text_of):
    assert text_of(web_page("<h1>Login</h1><input type=password>" + "<p>Salt each hash.</p>" * 100))


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ('---\ntitle: "Heaps"\nanswer: secret\n---\nText', "# Heaps\n\nText"),
        ("+++\ndraft = true\n+++\n\nText", "Text"),
        ("---\nText\n\nMore\n\n---\n", "Text\n\nMore"),
        ("## Heaps {#sec-heaps .smaller}\n\n::: {.callout}\nText\n:::", "## Heaps\n\nText"),
        ("Text\n\n::: {.notes}\nsecret\n\n::: inner\nsecret\n:::\nsecret\n:::\n\nMore", "Text\n\nMore"),
        ('Text\n\n<aside class="notes">\n\nsecret\n\n</aside>\n\nMore', "Text\n\nMore"),
        ("Text <!-- secret -->and `<!-- code -->`", "Text and `<!-- code -->`"),
        ('<style>p {color: red}</style>\n\n<div align="center">Text</div>', "Text"),
        ("```{r plot, echo=FALSE}\n::: notes\n```", "```r\n::: notes\n```"),
        ("CHAPTER XXV\n\nText\n\nChapter 3 says more.", "# CHAPTER XXV\n\nText\n\nChapter 3 says more."),
    ],
)
def test_markdown_is_read_without_what_only_its_tools_see(text_of, written, wanted):
    assert text_of(written.encode()) == wanted


def test_tags_in_a_plain_text_file_are_text(text_of):
    assert (
        text_of(b"Write:\n\n<div>\n<b>a</b>\n</div>", name="notes.txt") == "Write:\n\n<div>\n<b>a</b>\n</div>"
    )


@pytest.mark.parametrize(
    ("name", "language", "code"),
    [
        ("sort.py", "python", "# no heading\n\ndef f(a,  b):\n\treturn a  # <!-- kept -->"),
        ("Makefile", "makefile", "a,b: c,d\n\techo ```"),
        ("page.php", "php", "<html><?php echo 1; ?></html>"),
        ("", "latex", "% notes\n\\documentclass{beamer}\n  \\frac{1}{2}"),
        ("", "", "#!/bin/sh\n# list\nls"),
    ],
)
def test_source_code_stays_as_it_is(text_of, name, language, code):
    fence = "````" if "```" in code else "```"

    assert text_of(code.encode(), name=name) == f"{fence}{language}\n{code}\n{fence}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"name": "course", "version": 2}', "is JSON"),
        (b'{"a": 1}\n{"a": 2}\n', "is JSON"),
        (b"[1, 2, 3, 4, 5, 6, 7, 8, 9]", "is JSON"),
        (b"<project>\n<name>course</name>\n</project>", "is XML"),
        (b'<?xml version="1.0"?><a/>', "is XML"),
        (base64.encodebytes(random.Random(1).randbytes(3000)), "is binary or encoded"),
        (
            b"ply\n" + b"comment a header\n" * 300 + bytes(range(128)) * 99,
            "is binary or encoded|cannot be told",
        ),
        (notebook()[:900], r"not a valid notebook \(JSON"),
        (web_page("<div>" * 2000 + "deep"), "too deeply"),
    ],
    ids=range(9),
)
def test_what_only_looks_like_text_is_refused_with_the_cause(text_of, content, cause):
    with pytest.raises(IngestError, match=cause):
        text_of(content)


@pytest.mark.parametrize(
    "text", ["[1] Knuth, The Art of Computer Programming", "{a, b} is a set", "<T> is generic"]
)
def test_prose_may_begin_with_a_bracket(text_of, text):
    assert text_of(text.encode()) == text


GERMAN = "Die Größe der Übung wächst für jeden Schüler täglich."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zásobník vrací nejnovější prvek jako první. Příliš žluťoučký kůň."),
        (
            "cp1250",
            "Stos zwraca najpierw najnowszy element, a kolejka działa odwrotnie. Złożoność jest stała.",
        ),
        ("cp1251", "Стек возвращает последний элемент первым."),
        ("cp1252", "können"),
        ("cp1252", "Noise doesn’t always look random."),
        ("cp1254", "Yığın en yeni öğeyi önce döndürür. Kuyruk ise en eski öğeyi işler."),
        ("gbk", "栈最先返回最新的元素。队列最先返回最旧的元素。"),
        ("shift_jis", "スタックは最新の要素を最初に返します。"),
        ("mac_roman", GERMAN),
        ("utf-16-be", "A stack returns the newest item first. " + GERMAN),
        ("utf-8", "Plain words come first. " * 10_000 + GERMAN),
    ],
    ids=range(11),
)
def test_text_reads_the_same_in_any_usual_encoding(text_of, encoding, text):
    assert text_of(text.encode(encoding)) == text


def test_one_stray_byte_is_named_and_does_not_garble_the_rest(text_of):
    with pytest.raises(IngestError, match=r"stray byte on line 2\. Save it as UTF-8"):
        text_of(GERMAN.encode() + b"\nIt\x92s")
