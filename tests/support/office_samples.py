"""Puts the samples of `samples` into Word and PowerPoint files, one to a page."""

import docx
import pptx
from docx.oxml import parse_xml
from pptx.util import Cm, Pt

from tests.support.office import saved
from tests.support.samples import marked_runs

MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
DRAWING_2010 = 'xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main"'
CODE_FONT = "Courier New"


def word_file(samples):
    """`samples` are pairs of a kind and a value. Each gets a heading, and so a section."""
    document = docx.Document()
    for number, (kind, value) in enumerate(samples):
        document.add_heading("Sample", 1).paragraph_format.page_break_before = bool(number)
        if kind == "formulas":
            for formula in value:
                paragraph = document.add_paragraph("Then ")
                paragraph._p.append(parse_xml(f"<m:oMath {MATH}>{formula.omml}</m:oMath>"))
                paragraph.add_run(" holds.")
        elif kind == "listings":
            for line in value:
                paragraph = document.add_paragraph(style="No Spacing")
                paragraph.add_run(line).font.name = CODE_FONT
        elif kind == "tables":
            style = ["Table Grid", "Light Shading", "Medium Shading 1"][number % 3]
            _fill(document.add_table(len(value), len(value[0]), style), value)
        else:
            paragraph = document.add_paragraph()
            for text, mark in marked_runs(value):
                font = paragraph.add_run(text).font
                font.superscript, font.italic = mark == "^", mark == "_"
    return saved(document)


def powerpoint_file(samples):
    deck = pptx.Presentation()
    for kind, value in samples:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = "Sample"
        if kind == "tables":
            _fill(slide.shapes.add_table(len(value), len(value[0]), Cm(2), Cm(5), Cm(21), Cm(6)).table, value)
            continue
        frame = slide.shapes.add_textbox(Cm(2), Cm(5), Cm(21), Cm(12)).text_frame
        frame.word_wrap = True
        for number, item in enumerate([value] if kind == "prose" else value):
            paragraph = frame.add_paragraph() if number else frame.paragraphs[0]
            if kind == "formulas":
                paragraph.add_run().text = "Then "
                paragraph._p.append(
                    pptx.oxml.parse_xml(
                        f"<a14:m {DRAWING_2010}><m:oMath {MATH}>{item.omml}</m:oMath></a14:m>"
                    )
                )
                paragraph.add_run().text = " holds."
            for text, mark in (
                [(item, "code")] if kind == "listings" else marked_runs(item) if kind == "prose" else ()
            ):
                run = paragraph.add_run()
                run.text, run.font.size, run.font.italic = text, Pt(18), mark == "_"
                run.font.name = CODE_FONT if mark == "code" else None
                run.font._element.set("baseline", "30000" if mark == "^" else "0")
    return saved(deck)


def _fill(table, rows):
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
