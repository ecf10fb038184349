"""What no reader of a slide can see is not read, and what one can see is."""

import io

import pymupdf
import pytest
from PIL import Image

from ingest_service.read import pages
from ingest_service.read.deck.slides import slides_of
from ingest_service.read.deck.warnings import warnings_about
from ingest_service.read.file import File
from tests.support.media import noise

ANSWER, COVER = "Answer: twenty-two", pymupdf.Rect(30, 180, 400, 215)
WHITE, BLUE = (1, 1, 1), (0.1, 0.2, 0.7)


def answer(**options):
    return lambda page: page.insert_text((40, 205), ANSWER, **{"fontsize": 18} | options)


def box(where=COVER, **options):
    return lambda page: page.draw_rect(where, **{"color": None, "fill": BLUE} | options)


def picture(colour=None, where=COVER):
    speckled = Image.fromarray(noise(1)[:6400].reshape(80, 80).astype("uint8"))
    (Image.new("RGBA", (80, 80), colour) if colour else speckled).save(file := io.BytesIO(), "PNG")
    return lambda page: page.insert_image(where, stream=file.getvalue(), keep_proportion=False)


def annotation(fill):
    def add(page):
        page.add_rect_annot(COVER).set_colors(fill=fill)
        page.first_annot.update()

    return add


def in_transparent_group(page):
    with pymupdf.open() as other:
        answer()(other.new_page(width=720, height=405))
        page.show_pdf_page(page.rect, other)
    document = page.parent
    document.xref_set_key(page.get_xobjects()[0][0], "Group", "<</S/Transparency>>")
    resources = int(document.xref_get_key(page.xref, "Resources")[1].split()[0])
    document.xref_set_key(resources, "ExtGState", "<</Clear<</ca 0>>>>")
    last = page.get_contents()[-1]
    document.update_stream(last, b"/Clear gs " + document.xref_stream(last))


def quiz(*steps):
    def draw(page):
        page.insert_text((40, 100), "Which port?", fontsize=18)
        for step in steps:
            step(page)

    return draw


UNSEEN = {
    "under a box": [answer(), box()],
    "under a white box": [answer(), box(fill=WHITE)],
    "under a rounded box": [answer(), box(radius=0.2)],
    "under a thick stroke": [answer(), lambda page: page.draw_line((30, 199), (400, 199), width=30)],
    "under a picture": [answer(), picture()],
    "under a filled annotation": [answer(), annotation(BLUE)],
    "white on white": [answer(color=WHITE)],
    "nearly white on white": [answer(color=(0.98, 0.98, 0.98))],
    "blue on blue": [box(), answer(color=BLUE)],
    "black on a black picture": [picture("black"), answer()],
    "at opacity 0": [answer(fill_opacity=0)],
    "in a group at opacity 0": [in_transparent_group],
    "in render mode 3": [answer(render_mode=3)],
    "in render mode 3 on a photo": [picture(where=pymupdf.Rect(0, 120, 720, 405)), answer(render_mode=3)],
    "too small for any eye": [answer(fontsize=0.3)],
}
SEEN = {
    "under a tinted box": [answer(), box(fill_opacity=0.3)],
    "within a frame": [answer(), box(fill=None, color=BLUE)],
    "within an annotation's frame": [answer(), annotation(None)],
    "under a highlight": [answer(), lambda page: page.add_highlight_annot(COVER)],
    "under a transparent picture": [answer(), picture((0, 0, 0, 0))],
    "white on blue": [box(), answer(color=WHITE)],
    "white on a black picture": [picture("black"), answer(color=WHITE)],
    "greyed out, as a later step is": [answer(color=(0.85, 0.85, 0.85))],
    "as a picture with its text laid over it": [picture(), answer(render_mode=3)],
}


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize("how", UNSEEN)
def test_unseen_text_is_left_out_with_a_warning(layouts_of, how, turn):
    layouts = layouts_of(quiz(*UNSEEN[how], lambda page: page.set_rotation(turn)))
    slides = slides_of(layouts, {})

    assert slides[0].page.text == "Which port?"
    assert warnings_about(slides, layouts, {}) == [
        "has text on page 1 that is covered or invisible. It is not indexed."
    ]


@pytest.mark.parametrize("how", SEEN)
def test_text_that_shows_is_kept(text_of, how):
    assert text_of(quiz(*SEEN[how])) == f"Which port?\n\n{ANSWER}"


def test_a_transparent_copy_of_what_shows_is_worth_no_warning(layouts_of):
    layouts = layouts_of(quiz(answer(), answer(fill_opacity=0)))
    slides = slides_of(layouts, {})

    assert (slides[0].page.text, warnings_about(slides, layouts, {})) == (f"Which port?\n\n{ANSWER}", [])


def test_a_box_hides_only_the_words_under_it(text_of):
    assert text_of(quiz(answer(), box(pymupdf.Rect(108, 180, 400, 215)))) == "Which port?\n\nAnswer:"


def test_a_correction_replaces_what_it_is_pasted_over(text_of):
    def correction(page):
        page.insert_text((40, 205), "Answer: eighty-eight", fontsize=18)

    assert text_of(quiz(answer(), box(fill=WHITE), correction)) == "Which port?\n\nAnswer: eighty-eight"


def test_a_text_box_without_a_fill_hides_nothing_that_it_is_written_over(text_of):
    def label(page):
        page.insert_text((40, 208), "A label that lies across it", fontsize=18)

    assert "twenty" in text_of(quiz(answer(), box(fill_opacity=0), label))


def test_a_scanner_s_invisible_layer_is_read(text_of):
    def scan(page):
        picture(where=page.rect)(page)
        answer(render_mode=3)(page)

    assert text_of(scan) == ANSWER


def beamer(tmp_path, size, slide_at, notes_at):
    """Lay out a slide and its note page as Beamer does. Without a place, the notes get their own page."""
    with pymupdf.open() as document:
        document.set_metadata({"creator": "LaTeX with Beamer class"})
        page = document.new_page(width=size[0], height=size[1])
        x, y = slide_at
        page.draw_rect((x, y, x + 362.8, y + 272.1), color=None, fill=WHITE)
        page.insert_text((x + 30, y + 120), "A stack")
        page, (x, y) = (page, notes_at) if notes_at else (document.new_page(-1, *size), (0, 0))
        page.draw_rect((x, y, x + 362.8, y + 272.1), color=None, fill=(1, 0, 0))
        page.insert_text((x + 20, y + 57), "2027-01-02", fontsize=8, rotate=90)
        page.insert_text((x + 280, y + 30), "A stack", fontsize=3)
        page.insert_text((x + 30, y + 85), "Ask this in the exam")
        document.save(tmp_path / "deck.pdf")
    return tmp_path / "deck.pdf"


@pytest.mark.parametrize(
    "places",
    [
        ((725.7, 272.1), (0, 0), (362.8, 0)),
        ((725.7, 272.1), (362.8, 0), (0, 0)),
        ((362.8, 544.3), (0, 0), (0, 272.1)),
        ((362.8, 544.3), (0, 272.1), (0, 0)),
        ((362.8, 272.1), (0, 0), None),
    ],
    ids=["right", "left", "bottom", "top", "own page"],
)
def test_beamer_s_notes_are_read_only_if_asked_for_and_never_drawn(tmp_path, places):
    path = beamer(tmp_path, *places)

    def words(file):
        return " ".join(it.page.text for it in slides_of(list(pages.layouts(file, "pdf")), {})).split()

    assert words(File(path)) == ["A", "stack"]
    assert " ".join(words(File(path, with_notes=True))) == "A stack Ask this in the exam"
    for jpeg in pages.previews(File(path), "pdf", [0, 0 if places[2] else 1], 400):
        drawn = Image.open(io.BytesIO(jpeg))
        assert (drawn.width, drawn.resize((1, 1)).getpixel((0, 0))[2] > 240) == (400, True)


@pytest.mark.parametrize(
    "size", [(595, 842), (420, 595), (576, 648), (1920, 540)], ids=["A4", "A5", "book", "32:9"]
)
def test_other_wide_and_tall_pages_are_read_whole(text_of, size):
    with pymupdf.open() as document:
        page = document.new_page(-1, *size)
        page.insert_text((40, 100), "First")
        page.insert_text((size[0] - 80, size[1] - 100), "last")

        assert text_of(document.tobytes()).split() == ["First", "last"]
