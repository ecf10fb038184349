"""What OCR's lines come back as."""

import json

from ingest_service.read.deck.slides import slides_of
from ingest_service.read.deck.warnings import warnings_about
from ingest_service.read.document.layout import WHOLE, BlockKind, PageLayout, View, block_of
from ingest_service.read.typeset.recognised import recognised_in

TITLED = PageLayout([block_of(BlockKind.HEADING, ["Title"])])


def line(text, column, row, length=0, **more):
    """Place a line on a grid of characters."""
    left, top = 0.012 * column, 0.06 * row
    return {"text": text, "box": [left, top, left + 0.012 * (length or len(text)), top + 0.055], **more}


def read(*lines):
    recognised = {0: recognised_in(json.dumps(lines).encode(), View(0, 1000, [WHOLE], True, False), TITLED)}
    (slide,) = slides_of([TITLED], recognised)
    return slide, warnings_about([slide], [TITLED], recognised)


def test_a_table_in_a_picture_keeps_its_columns():
    rows = [["Name", "Range", "Cost"], ["Zigbee", "", "4"], ["LoRa", "10", "12"]]
    slide, _ = read(*(line(it, 15 * x, y) for y, row in enumerate(rows) for x, it in enumerate(row) if it))

    assert (
        slide.picture_text == "| Name | Range | Cost |\n|---|---|---|\n| Zigbee | | 4 |\n| LoRa | 10 | 12 |"
    )


def test_code_in_a_picture_keeps_its_indentation():
    code = ["for n in numbers:", "    if n > 0:", "        total += n", "    count += 1"]
    slide, _ = read(*(line(it.lstrip(), len(it) - len(it.lstrip()), y) for y, it in enumerate(code)))

    assert slide.picture_text == "\n".join(["```", *code, "```"])


def test_scripts_and_fractions_in_a_picture_are_latex():
    fraction = [line("x2 + 1", 5, 1, levels=" ^    ", denominator=1), line("2a", 7, 2), line("y =", 1, 1.5)]

    slide, (warning,) = read(*fraction)

    assert slide.picture_text == r"$y = \frac{x^{2} + 1}{2a}$"
    assert warning.startswith("has formulas in pictures on page 1.")


def test_a_vision_model_s_markdown_stays_as_it_is():
    text = "Costs $O(n^2)$\n\n```\nif a:\n    b\n```"

    assert read({"text": text, "box": [0, 0, 1, 1], "is_markdown": True})[0].picture_text == text


def test_a_licence_badge_and_an_axis_are_not_searched():
    slide, warnings = read(line("CC", 1, 1), line("BY SA", 9, 1), line("0.5", 1, 6))

    assert (slide.picture_text, slide.page.text, warnings) == ("", "# Title\n\n0.5", [])


def test_writing_that_ocr_cannot_read_leaves_a_marker_and_a_warning():
    slide, (warning,) = read(line("", 1, 1, length=20))

    assert (slide.page.text, slide.picture_text) == ("# Title\n\n[?]", "")
    assert "on page 1 with writing that OCR could not read" in warning
