"""What the runs, formulas, lists and tables of Word, PowerPoint, Markdown and CSV files come back as."""

import random
import re

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.support import samples
from tests.support.office import saved
from tests.support.office_samples import powerpoint_file, word_file

in_both = pytest.mark.parametrize("make", [word_file, powerpoint_file])


@in_both
def test_random_formulas_come_back_as_their_latex(text_of, make):
    rng = random.Random(1)
    formulas = [samples.formula(rng) for _ in range(150)]
    readings = re.findall("Then(.*?)holds", text_of(make([("formulas", formulas)])))

    assert [samples.spelling(it) for it in readings] == [samples.spelling(f"${it.latex}$") for it in formulas]


@in_both
@pytest.mark.parametrize(
    ("kind", "sample", "is_in"),
    [("listings", samples.listing, samples.is_listing_in), ("tables", samples.table, samples.is_table_in)],
)
def test_random_listings_and_tables_come_back_whole(texts_of, make, kind, sample, is_in):
    values = [sample(random.Random(seed)) for seed in range(15)]
    texts = texts_of(make([(kind, value) for value in values]))

    assert [value for text, value in zip(texts, values, strict=True) if not is_in(text, value)] == []


@in_both
def test_prose_is_no_formula_but_a_power_is(texts_of, make):
    *prose, power = texts_of(make([("prose", it) for it in [*samples.PROSE, "It has 2^10^ bytes, O(n^2^)."]]))

    assert [
        it for text, it in zip(prose, samples.PROSE, strict=True) if not samples.is_prose_in(text, it)
    ] == []
    assert power.endswith("It has $2^{10}$ bytes, $O(n^{2})$.")


def test_word_s_lists_symbols_and_struck_out_text(text_of):
    document = docx.Document()
    for text, style in (("Split", "List Number"), ("evenly", "List Bullet 2"), ("Merge", "List Number")):
        document.add_paragraph(text, style)
    paragraph = document.add_paragraph("Due ")
    paragraph.add_run("today").font.strike = True
    paragraph.add_run(" if ")
    paragraph.add_run("a").font.name = "Symbol"
    paragraph.add_run(" ")._r.append(parse_xml(f'<w:sym {nsdecls("w")} w:font="Symbol" w:char="F0B9"/>'))
    paragraph.add_run(" 0 in H")
    paragraph.add_run("2").font.subscript = True

    assert text_of(saved(document)) == (
        "1. Split\n   - evenly\n2. Merge\n\n" + r"Due ~~today~~ if $\alpha \neq 0$ in $H_{2}$"
    )


def shaded(properties):
    properties.append(parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:fill="1F3864"/>'))


def hidden_by_its_style(document):
    style = document.styles.add_style("Solution", docx.enum.style.WD_STYLE_TYPE.CHARACTER)
    style.font.hidden = True
    return document.add_paragraph().add_run("twenty-two", style)


def in_a_table(document, style=None):
    return document.add_table(1, 1, style).cell(0, 0).paragraphs[0].add_run("twenty-two")


def in_a_paragraph(document):
    return document.add_paragraph().add_run("twenty-two")


@pytest.mark.parametrize(
    ("write", "colour_its_ground", "is_seen"),
    [
        (in_a_paragraph, None, False),
        (in_a_table, None, False),
        (hidden_by_its_style, lambda run: shaded(run._r.rPr), False),
        (in_a_paragraph, lambda run: shaded(run._r.rPr), True),
        (in_a_paragraph, lambda run: shaded(run._r.getparent().get_or_add_pPr()), True),
        (in_a_paragraph, lambda run: setattr(run.font, "highlight_color", 2), True),
        (in_a_table, lambda run: shaded(run._r.getparent().getparent().get_or_add_tcPr()), True),
        (lambda document: in_a_table(document, "Medium Shading 1 Accent 1"), None, True),
    ],
)
def test_word_s_white_text_is_read_only_where_it_shows(
    layouts_of, text_of, write, colour_its_ground, is_seen
):
    document = docx.Document()
    document.add_paragraph("Which port?")
    (run := write(document)).font.color.rgb = docx.shared.RGBColor(255, 255, 255)
    if colour_its_ground:
        colour_its_ground(run)
    content = saved(document)

    assert ("twenty-two" in text_of(content)) == is_seen
    assert layouts_of(content)[-1].has_unseen_text != is_seen


def test_powerpoint_s_lists_symbols_and_struck_out_text(text_of):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Plan"
    frame = slide.placeholders[1].text_frame
    frame.text = "Sort\nSplit\nMerge\nDue "
    for paragraph in frame.paragraphs[1:3]:
        paragraph.level = 1
        paragraph._p.pPr.append(
            pptx.oxml.parse_xml(f'<a:buAutoNum {nsdecls("a")} type="arabicPeriod" startAt="3"/>')
        )
    struck, space, symbol = (frame.paragraphs[3].add_run() for _ in range(3))
    struck.text, space.text, symbol.text, symbol.font.name = "today", " ", "p", "Symbol"
    struck.font._element.set("strike", "sngStrike")

    assert text_of(saved(deck)) == "# Plan\n\n- Sort\n  3. Split\n  4. Merge\n- Due ~~today~~ $\\pi$"


def test_a_merged_cell_leaves_the_columns_after_it_in_place(text_of):
    document = docx.Document()
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text = "Both", "Last"
    table.cell(1, 2).text = "a|b"

    assert text_of(saved(document)) == "| Both | | Last |\n|---|---|---|\n| | | a\\|b |"


def test_markdown_stays_as_it_was_written_but_for_its_rules(text_of):
    blocks = [
        "## Loop",
        "```python\nfor n in s:\n\n\tpass  # a,  b\n```",
        "- one\n  1. $x_1$",
        "| a | b |\n|---|---|\n| | 2 |",
    ]

    assert text_of("\n\n---\n\n".join(blocks).encode()) == "\n\n".join(blocks)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (",Insert,Lookup\nList,fast,\n", "| | Insert | Lookup |\n|---|---|---|\n| List | fast | |"),
        (",Cost\nList,1\nHeap,2\nTrie,3", "| | Cost |\n|---|---|\n| List | 1 |\n| Heap | 2 |\n| Trie | 3 |"),
    ],
)
def test_a_csv_keeps_its_empty_cells(text_of, content, wanted):
    assert text_of(content.encode()) == wanted
