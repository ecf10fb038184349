"""The real OCR models, without Triton."""

import itertools
import json
import random

import pymupdf
import pytest

from inference_sidecar import repository
from inference_sidecar.batch import Batch
from inference_sidecar.models.recogniser import Recogniser
from ingest_service.read.document import markdown
from ingest_service.read.document.layout import WHOLE, PageLayout, View
from ingest_service.read.typeset.recognised import recognised_in
from tests.support import samples
from tests.support.media import scanned, written
from tests.support.typesetting import draw, draw_table, fraction, row, scripted, text

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(repository.parameters_of(repository.read_config(repository.TEMPLATE / "ocr")))


SCAN = written("Übung zur Größe\nEvery node holds hundreds of keys\nA lookup reads one page per level")


def scan(turn):
    return pymupdf.open(stream=scanned(SCAN, turn))[0].get_pixmap(dpi=200).tobytes("jpeg")


@pytest.mark.parametrize("turn", [0, 3, 90, 180, 270])
def test_a_scan_is_read_whichever_way_it_lies(recogniser, turn):
    lines = sorted(json.loads(recogniser(Batch([scan(turn)]))[0]), key=lambda line: line["box"][1])

    assert [line["text"] for line in lines] == pymupdf.open(stream=SCAN)[0].get_text().splitlines()


def test_a_cancelled_scan_stops_and_spares_the_next(recogniser, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    polls = itertools.count()
    results = recogniser(Batch([scan(0), scan(90)], lambda: {0} if next(polls) > 3 else set()))

    assert results == {1: recogniser(Batch([scan(90)]))[0]}


def picture_of(recogniser, paint, dpi=130):
    """Read a picture of what `paint` draws. Return its Markdown, and whether some of it was illegible."""
    with pymupdf.open() as document:
        paint(page := document.new_page(width=720, height=300))
        output = recogniser(Batch([page.get_pixmap(dpi=dpi).tobytes("jpeg")]))[0]
    read = recognised_in(output, View(0, 1000, [WHOLE], True, False), PageLayout([]))
    return markdown.text_of(read.blocks), read.is_partial


def test_a_screenshot_of_code_keeps_its_indentation(recogniser):
    code = "kind: Deployment\nmetadata:\n  name: hello-service\nspec:\n  containers:\n    - image: nginx"

    def paint(page):
        page.insert_text((30, 30), code, fontname="cour", fontsize=13, lineheight=1.35)

    assert picture_of(recogniser, paint) == (f"```\n{code}\n```", False)


def test_a_picture_of_a_table_keeps_its_empty_cells(recogniser):
    rows = samples.table(random.Random(2))

    assert samples.is_table_in(picture_of(recogniser, lambda page: draw_table(page, rows, "grid"))[0], rows)


def test_a_picture_of_a_formula_keeps_its_power_and_its_fraction(recogniser):
    def paint(page):
        power = scripted(text("2", "tiro"), upper=text("10", "tiro", 14))
        draw(page, row(text("It holds", "tiro"), power, text("bytes", "tiro"), gap=6), 60, 80)
        draw(page, fraction(text("hits", "tiro"), text("requests", "tiro")), 60, 200)

    read, _ = picture_of(recogniser, paint, dpi=200)

    assert read == "It holds $2^{10}$ bytes\n\n" + r"$\frac{\mathrm{hits}}{\mathrm{requests}}$"


def test_small_print_keeps_its_doubled_digits(recogniser):
    numbers = "224.553 and 56.991 or 1.000"

    assert (
        picture_of(recogniser, lambda page: page.insert_text((30, 30), numbers, fontsize=6), 200)[0]
        == numbers
    )


@pytest.mark.parametrize("words", ["Ταξινόμηση με συγχώνευση", "Сортировка слиянием", "המחסנית מכילה איברים"])
def test_a_script_that_the_model_does_not_know_is_marked_and_not_guessed(recogniser, words):
    def paint(page):
        page.insert_htmlbox((40, 40, 700, 200), f'<p style="font-size: 24px">{words}</p>')

    assert picture_of(recogniser, paint) == ("", True)


def test_the_points_of_a_scatter_plot_are_no_text(recogniser):
    def paint(page):
        rng = random.Random(1)
        for x, y in itertools.product(range(60, 660, 45), range(60, 290, 40)):
            page.draw_circle((x + rng.uniform(-6, 6), y + rng.uniform(-6, 6)), 4)
        page.insert_text((60, 30), "Three clusters", fontsize=14)

    assert picture_of(recogniser, paint) == ("Three clusters", False)
