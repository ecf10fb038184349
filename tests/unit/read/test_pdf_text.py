"""What a PDF's glyphs, rules and fonts come back as."""

import random
import re

import pymupdf
import pytest

from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.deck.slides import slides_of
from ingest_service.read.deck.warnings import warnings_about
from ingest_service.read.document.layout import BlockKind
from ingest_service.read.document.pieces import MATH
from ingest_service.read.formats.pdf import encodings
from ingest_service.read.typeset.formulas import with_formulas
from ingest_service.read.typeset.lines import formula_of
from ingest_service.read.typeset.runs import Run
from tests.support import samples
from tests.support.typesetting import SCRIPT, SIZE, Setting, draw, draw_table, fraction, row, scripted, text

SMALL = SCRIPT * SIZE


def formula(rng, depth, size=SIZE):
    """Make random scripts and fractions, as LaTeX and as set."""
    letter = rng.choice("abnxyzABT")
    base, kind = text(letter, "tiit", size), rng.choice(["_", "^", "_^", "frac", "+"]) if depth else ""
    if kind in ("frac", "+"):
        (one, first), (other, second) = (formula(rng, depth - 1, size) for _ in range(2))
        if kind == "+":
            return f"{one}+{other}", row(first, text("+", "symb", size), second, gap=0.2 * size)
        return f"\\frac{{{one}}}{{{other}}}", fraction(first, second, size)
    scripts = {mark: formula(rng, 0, SCRIPT * size) for mark in kind}
    latex = letter + "".join(f"{mark}{{{script}}}" for mark, (script, _) in scripts.items())
    return latex, scripted(base, *(scripts.get(mark, ("", None))[1] for mark in "_^"), size) if kind else base


@pytest.mark.parametrize("seed", range(40))
def test_random_scripts_and_fractions_come_back_as_their_latex(text_of, seed):
    latex, setting = formula(random.Random(seed), 3)
    read = text_of(lambda page: draw(page, row(text("Then"), setting, text("holds."), gap=6)))

    assert "".join(read.split()).removeprefix("#") == f"Then${latex}$holds."


def summation():
    sign, upper, lower = text("∑", "symb", 26), text("n", "tiit", SMALL), text("k", "tiit", SMALL)
    marks = upper.moved((sign.width - upper.width) / 2, -24) + sign.marks
    return sign._replace(marks=marks + lower.moved((sign.width - lower.width) / 2, 16))


def root(radicand):
    sign = text("√", "symb")
    return row(sign, radicand._replace(marks=[(0, -0.91 * SIZE, radicand.width), *radicand.marks]))


def over(mark, base):
    return base._replace(marks=[*mark.moved((base.width - mark.width) / 2, 0), *base.marks])


def ruled(setting, y):
    return setting._replace(marks=[*setting.marks, (0, y, setting.width)])


def power(base, exponent):
    return scripted(text(base), upper=text(exponent, size=SMALL))


X = text("x", "tiit")


@pytest.mark.parametrize(
    ("parts", "wanted"),
    [
        ([power("2", "10"), text("bytes")], "$2^{10}$ bytes"),
        ([text("Half:"), fraction(text("1"), text("2"))], r"Half: $\frac{1}{2}$"),
        (
            [X, text("=", "symb"), fraction(row(X, text("1"), gap=SIZE), row(X, text("2"), gap=SIZE))],
            r"$x = \frac{x 1}{x 2}$",
        ),
        ([summation(), X], r"$\sum_{k}^{n} x$"),
        ([root(text("16")), text("=", "symb"), text("4")], r"$\sqrt{16} = 4$"),
        ([X, over(text("/", "tiro"), text("=", "symb")), text("0")], r"$x \neq 0$"),
        ([over(text("ˆ", "tiro"), X), text("≤", "symb"), text("α", "symb")], r"$\hat{x} \leq \alpha$"),
        ([text("not"), ruled(text("A", "tiit"), -17)], r"not $\overline{A}$"),
        ([row(text("f"), over(text("¨"), text("u")), text("r"))], "für"),
        ([text("due"), ruled(text("3 March"), -5), text("17 March")], "due ~~3 March~~ 17 March"),
        ([text("a"), ruled(text("key word"), 2), text("here")], "a key word here"),
        ([text("Call"), text("f(*p)", "cour"), text("twice")], "Call `f(*p)` twice"),
        ([text("the"), power("1", "st"), text("try")], "the 1st try"),
        ([power("Knuth", "3"), text("says")], "Knuth³ says"),
        ([text("from $5 to $10")], r"from \$5 to \$10"),
        ([text("only $5, a * b and snake_case_name")], "only $5, a * b and snake_case_name"),
        ([text("an"), text("in vivo", "tiit"), text("study (2027)")], "an in vivo study (2027)"),
        ([text("# of cores")], r"\# of cores"),
    ],
)
def test_a_line_says_what_it_shows(text_of, parts, wanted):
    assert text_of(lambda page: draw(page, row(*parts, gap=6))) == wanted


def test_an_underlined_line_above_a_centred_one_is_no_fraction(text_of):
    def page_with(page):
        draw(page, ruled(upper := text("Main results"), 2), 100, 200)
        draw(page, lower := text("overview"), 100 + (upper.width - text("overview").width) / 2, 224)
        assert lower.width < upper.width

    assert text_of(page_with) == "Main results\noverview"


def test_brackets_drawn_as_shapes_make_a_determinant(text_of):
    def page_with(page):
        shape = page.new_shape()
        for x in (100, 170):
            shape.draw_rect((x, 175, x + 1.2, 225))
        shape.finish(color=None, fill=0)
        shape.commit()
        for at, letter in enumerate("αβγδ"):
            draw(page, text(letter, "symb"), 110 + 35 * (at % 2), 193 + 26 * (at // 2))

    assert text_of(page_with) == r"$\begin{vmatrix} \alpha & \beta \\ \gamma & \delta \end{vmatrix}$"


@pytest.mark.parametrize("is_closer_drawn", [True, False])
def test_a_bar_between_drawn_brackets_is_kept(text_of, is_closer_drawn):
    def page_with(page):
        draw(page, text("Γ", "symb"), 86, 200)
        shape = page.new_shape()
        for x, bulge in ((105, -6), (143, 6))[: 1 + is_closer_drawn]:
            shape.draw_curve((x, 184), (x + bulge, 194), (x, 204))
            shape.draw_curve((x, 204), (x + 0.7 * bulge, 194), (x, 184))
        shape.draw_rect((122, 184, 123.2, 204))
        shape.finish(color=None, fill=0, closePath=False)
        shape.commit()
        for x, letter in ((107, "α"), (127, "β" if is_closer_drawn else "β)")):
            draw(page, text(letter, "symb"), x, 200)

    assert text_of(page_with).replace(" ", "") == r"$\Gamma(\alpha|\beta)$"


def test_an_operator_that_comes_letter_by_letter_takes_its_limit():
    def letter(text, left, baseline=100, size=SIZE):
        box = {
            "left": left,
            "right": left + 10,
            "top": baseline - 0.7 * size,
            "bottom": baseline + 0.2 * size,
        }
        return Run(text, MATH, baseline=baseline, size=size, **box)

    runs = [letter("m", 0), letter("a", 10), letter("x", 20), letter("π", 10, 116, SMALL), letter("θ", 34)]

    assert formula_of(with_formulas(runs, [])[0]) == r"\max_{\pi} \theta"


@pytest.mark.parametrize(
    ("name", "character"),
    [
        ("summationdisplay", "∑"),
        ("parenleftBigg", "("),
        ("radicalbig", "√"),
        ("uni2260", "≠"),
        ("g17", "\ufffd"),
    ],
)
def test_a_glyph_s_name_gives_its_character(name, character):
    assert encodings.by_name(name) == character


@pytest.mark.parametrize("rules", ["grid", "booktabs", "shading", "none"])
@pytest.mark.parametrize("seed", range(8))
def test_random_tables_keep_their_empty_cells(text_of, rules, seed):
    rows = samples.table(random.Random(seed))

    assert samples.is_table_in(text_of(lambda page: draw_table(page, rows, rules)), rows)


def test_a_cell_of_two_lines_stays_in_its_row(text_of):
    def page_with(page):
        for y in (100, 126, 166, 192):
            page.draw_line((40, y), (400, y))
        cells = [
            (46, 118, "Name"),
            (200, 118, "Use"),
            (46, 142, "Binary\nheap"),
            (200, 142, "Priority\nqueues"),
        ]
        for x, y, cell in [*cells, (46, 184, "Trie"), (200, 184, "a | b")]:
            page.insert_text((x, y), cell)

    assert (
        text_of(page_with)
        == "| Name | Use |\n|---|---|\n| Binary heap | Priority queues |\n| Trie | a \\| b |"
    )


def in_columns(line):
    """Set a line as the listings package does: each word spread over as many columns as it has letters."""
    marks = []
    for word in re.finditer(r"\w+|\S", line):
        gap = (0.6 * 12 * len(word[0]) - text(word[0], size=12).width) / (len(word[0]) + 1)
        marks += row(*(text(it, size=12) for it in word[0]), gap=gap).moved(0.6 * 12 * word.start() + gap, 0)
    return Setting(0, 0, 0, marks)


SETTERS = {
    "typewriter": lambda line, _: text(line, "cour", 12),
    "numbered": lambda line, number: row(text(f"{number:2}", size=8), text(line, "cour", 12), gap=14),
    "fixed columns": lambda line, _: in_columns(line),
    "proportional": lambda line, _: text(line, size=12),
}


@pytest.mark.parametrize("style", SETTERS)
@pytest.mark.parametrize("seed", range(5))
def test_random_listings_keep_their_indentation(text_of, style, seed):
    lines = samples.listing(random.Random(seed))

    def page_with(page):
        for number, line in enumerate(lines, 1):
            draw(page, SETTERS[style](line, number), 60, 100 + 15 * number)

    assert text_of(page_with) == "\n".join(["```", *lines, "```"])


def test_lists_nest_and_keep_their_numbers_and_every_block_has_its_box(layouts_of, text_of):
    def page_with(page):
        draw(page, text("Sorting", size=30), 40, 60)
        for at, (x, marker, item) in enumerate(
            [(40, "1.", "Split"), (70, "•", "evenly"), (40, "2.", "Merge")]
        ):
            draw(page, row(text(marker), text(item), gap=20), x, 150 + 26 * at)

    heading, items = layouts_of(page_with)[0].blocks

    assert text_of(page_with) == "# Sorting\n\n1. Split\n   - evenly\n2. Merge"
    assert (items.kind, heading.box.bottom < 0.2 < 0.3 < items.box.top) == (BlockKind.LIST, True)


def test_a_shadow_and_what_is_clipped_or_beside_the_page_are_not_read(text_of):
    def page_with(page):
        for offset in (1.2, 0):
            page.insert_text((40 + offset, 130 + offset), "All will fill", fontsize=22)
        page.insert_text((800, 130), "beside")
        with pymupdf.open() as figure:
            figure.new_page(width=200, height=200).insert_text((10, 20), "shown" + "\n" * 9 + "cropped")
            page.show_pdf_page(pymupdf.Rect(40, 200, 240, 250), figure, clip=(0, 0, 200, 50))

    assert text_of(page_with) == "# All will fill\n\nshown"


def test_the_slides_of_a_handout_are_read_one_after_the_other(text_of):
    def page_with(page):
        for at, topic in enumerate(["Stacks", "Queues", "Heaps", "Tries"]):
            with pymupdf.open() as slide:
                slide.new_page(width=720, height=405).insert_text((40, 80), topic, fontsize=30)
                slide[0].insert_text(
                    (40, 200), f"All that there is to say about {topic.lower()}", fontsize=20
                )
                x, y = 360 * (at % 2), 202.5 * (at // 2)
                page.show_pdf_page(pymupdf.Rect(x, y, x + 360, y + 202.5), slide)

    topics = [block.split()[-1].lower() for block in text_of(page_with).split("\n\n")]

    assert topics == ["stacks", "stacks", "queues", "queues", "heaps", "heaps", "tries", "tries"]


def test_a_centred_formula_stays_between_its_short_lines(text_of):
    def page_with(page):
        for x, y, setting in (
            (40, 150, text("Then")),
            (300, 185, power("2", "n")),
            (40, 220, text("holds.")),
        ):
            draw(page, setting, x, y)
        for x in (40, 300):
            page.insert_text((x, 395), "Footer", fontsize=8)

    assert "Then\n\n$2^{n}$\n\nholds." in text_of(page_with)


def test_right_to_left_text_is_in_the_order_of_typing(text_of):
    line = "המחסנית מכילה 25 איברים"

    assert text_of(lambda page: page.insert_htmlbox((40, 100, 600, 200), f'<p dir="rtl">{line}</p>')) == line


def with_font_map(page, mapping):
    """Give the page's only font this map from glyphs to characters, in the syntax of a CMap."""
    document = page.parent
    number = int(document.xref_get_key(page.get_fonts()[0][0], "ToUnicode")[1].split()[0])
    document.update_stream(
        number, f"begincmap 1 begincodespacerange <0000> <FFFF> endcodespacerange {mapping} endcmap".encode()
    )


def test_text_in_a_font_with_a_wrong_map_goes_to_ocr_and_is_never_indexed(layouts_of):
    def page_with(page):
        draw(page, text("Virtual memory maps pages."))
        with_font_map(page, "1 beginbfrange <0000> <00FF> <0000> endbfrange")
        page.insert_text((40, 60), "Paging")

    layouts = layouts_of(page_with)
    (slide,), (view,) = slides_of(layouts, {}), views_to_read(layouts, 1000)

    assert (slide.page.text, slide.body, view.with_text) == ("Paging\n\n[?]", "", True)
    assert "on page 1 whose font does not say" in warnings_about([slide], layouts, None)[0]


def test_a_bitmap_font_of_tex_s_gives_its_ligatures_and_umlauts(text_of):
    def page_with(page):
        document, codes = page.parent, b"o\x1ece gr\xf6\xffer"
        glyph = document.get_new_xref()
        document.update_object(glyph, "<<>>")
        document.update_stream(glyph, b"50 0 0 0 40 60 d1 0 0 40 60 re f")
        names = " ".join(f"{code} /a{code}" for code in set(codes))
        procedures = " ".join(f"/a{code} {glyph} 0 R" for code in set(codes))
        widths = " ".join(str(40 + code % 20) for code in range(256))
        font = (
            f"<</Type/Font/Subtype/Type3/Name/F8/FontMatrix[.01 0 0 .01 0 0]/FontBBox[0 0 60 60]/FirstChar 0"
            f"/LastChar 255/Widths[{widths}]/Encoding<</Differences[{names}]>>/CharProcs<<{procedures}>>>>"
        )
        page.insert_text((0, 0), " ")
        document.xref_set_key(page.xref, "Resources", f"<</Font<</F8 {font}>>>>")
        first, second = (word.hex() for word in codes.split())
        document.update_stream(
            page.get_contents()[0], f"BT /F8 20 Tf 40 200 Td [<{first}> -333 <{second}>] TJ ET".encode()
        )

    assert text_of(page_with) == "office größer"


def test_handwriting_goes_to_ocr_with_a_warning(layouts_of):
    def page_with(page):
        page.insert_text((40, 60), "By hand:")
        page.add_ink_annot([[(80, 220), (120, 260), (200, 220), (390, 260)]])

    layouts = layouts_of(page_with)

    assert len(views_to_read(layouts, 1000)) == 1
    assert warnings_about(slides_of(layouts, {}), layouts, {})[0].startswith("has handwriting on page 1.")
