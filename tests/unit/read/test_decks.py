"""Pages, printed numbers, figures and passages."""

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.domain.lecture import Page, Segment
from ingest_service.pipeline.passages import SLIDE_BYTES, TITLE_CHARACTERS, slide_passages, speech_passages
from ingest_service.read import pages
from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.deck.slides import slides_of
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import View
from ingest_service.read.file import File
from tests.support.media import written

FOOT, HEAD = (640, 392), (640, 22)


@pytest.fixture
def read(tmp_path):
    def read(count, draw, finish=lambda document: None):
        with pymupdf.open() as document:
            for _ in range(count):
                document.new_page(width=720, height=405)
            for number in range(1, count + 1):
                draw(document[number - 1], number)
            finish(document)
            document.save(read.path)
        return slides_of(list(pages.layouts(File(read.path), "pdf")), {})

    read.path = tmp_path / "deck.pdf"
    return read


def printed(slides):
    return [slide.page.display_number for slide in slides]


@pytest.mark.parametrize("place", [FOOT, HEAD, (20, 392), (350, 392)])
@pytest.mark.parametrize(
    "style",
    [
        "{}",
        "{} / 12",
        "Slide {}",
        "Seite {} von 12",
        "- {} -",
        "DB | {}",
        "{} | DB",
        "3-{}",
        "3.{}",
        "{} (12)",
        "[{}]",
    ],
)
def test_printed_numbers_are_found_and_kept_out_of_the_text(read, style, place):
    def draw(page, number):
        page.insert_text((40, 200), "Body")
        if number > 1:
            page.insert_text(place, style.format(number + 6), fontsize=9)

    slides = read(6, draw)

    assert printed(slides) == [-1, 8, 9, 10, 11, 12]
    assert {slide.page.text for slide in slides[1:]} == {
        ("DB\n\n# Body" if place == HEAD else "# Body\n\nDB") if "DB" in style else "Body"
    }


def test_fault_10_overlay_steps_share_their_printed_number(read):
    shown = ["", "1", "2", "2", "3"]

    assert printed(read(5, lambda page, n: page.insert_text(FOOT, shown[n - 1]))) == [-1, 1, 2, 2, 3]


def test_fault_11_neither_a_constant_footer_nor_a_counting_title_is_a_page_number(read):
    def draw(page, number):
        page.insert_text((40, 42), f"Example {number}", fontsize=24)
        page.insert_text((100, 200), str(number))
        page.insert_text(FOOT, "Lecture 6", fontsize=9)
        page.insert_text((40, 392), "2027", fontsize=9)

    assert printed(read(8, draw)) == [-1] * 8


def test_numbers_are_found_on_turned_pages(read):
    def draw(page, number):
        page.set_rotation(90)
        page.insert_text(pymupdf.Point(370, 700) * page.derotation_matrix, str(number), rotate=90)

    assert printed(read(4, draw)) == [1, 2, 3, 4]


def test_what_is_searched_has_the_title_but_no_footer_and_no_copy_of_the_number(read):
    def draw(page, number):
        page.insert_text((40, 392), "Databases, winter term", fontsize=9)
        page.insert_text((40, 200), "Body")
        page.insert_text((40, 45), "The same title", fontsize=24)
        for left in (600, 680):
            page.insert_text((left, 392), str(number), fontsize=9)

    slides = read(4, draw)

    assert {(slide.title, slide.body) for slide in slides} == {("The same title", "Body")}
    assert {slide.page.text for slide in slides} == {"# The same title\n\nBody\n\nDatabases, winter term"}


def test_split_accents_and_vertical_text_read_as_words(read):
    def draw(page, _):
        page.insert_text((40, 100), "\u00a8Ubung f\u00a8ur caf\u00b4e, don\u00b4t")
        for row, character in enumerate("電燈の"):
            page.insert_text((600, 100 + 14 * row), character, fontname="japan")

    assert read(1, draw)[0].page.text == "Übung für café, don\u00b4t\n\n電燈の"


def test_columns_are_read_downwards_and_a_table_along_its_rows(read):
    left, right = (
        [f"{side} paragraph {n} of this long column" for n in (1, 2, 3)] for side in ("Left", "Right")
    )
    table = [["Name", "Range"], ["Zigbee", "100 m"], ["LoRa", "10 km"]]

    def draw(page, number):
        rows = list(zip(left, right, strict=True)) if number == 1 else table
        for column in (1, 0):  # as they were added to the slide, and not as they are read
            for row in (2, 0, 1):
                page.insert_text((40 + 340 * column, 130 + 50 * row), rows[row][column])
        page.insert_text((40, 70), "A title that runs across both of the columns", fontsize=28)

    prose, cells = read(2, draw)

    assert prose.body.split("\n\n") == left + right
    assert cells.body == "Name Range\n\nZigbee 100 m\n\nLoRa 10 km"


@pytest.mark.parametrize(
    ("typeset", "typed"),
    [
        ("the inter-\npolation error", "the interpolation error"),
        ("a Cluster-\nScheduler", "a Cluster-Scheduler"),
        ("Ein-\nund Ausgabe", "Ein- und Ausgabe"),
        ("use k-\nmeans", "use k-means"),
        ("real-time or real-\ntime", "real-time or real-time"),
        ("from 1990 -\nlater", "from 1990 -\nlater"),
    ],
)
def test_a_word_broken_at_a_line_s_end_is_whole(read, typeset, typed):
    assert read(1, lambda page, _: page.insert_text((40, 200), typeset))[0].page.text == typed


def test_ligatures_and_the_letters_of_formulas_are_plain():
    assert clean("O\ufb03cial \U0001d458-means\x00") == "Official k-means"


def test_a_section_s_name_in_the_footer_is_not_searched(read):
    def draw(page, number):
        page.insert_text((40, 70), f"Title {'abcdefghij'[number - 1]}", fontsize=24)
        page.insert_text((40, 392), "Hashing" if number <= 4 else "Trees" if number < 10 else "Source: Knuth")

    assert [slide.body for slide in read(10, draw)] == [""] * 9 + ["Source: Knuth"]


def test_growing_pages_are_steps_but_a_changed_figure_is_another_slide(read):
    def draw(page, number):
        page.insert_text((40, 70), "K-means", fontsize=24)
        page.insert_text((40, 120), "\n".join(["assign", "update", "repeat"][:number]))
        page.draw_circle((400 + 50 * (number > 3), 200), 40)

    assert [(slide.page.first_step, slide.page.covered_by) for slide in read(4, draw)] == [
        (1, 2),
        (1, 3),
        (1, 0),
        (0, 0),
    ]


def test_only_what_may_hold_unread_text_goes_to_ocr(read):
    picture = pymupdf.Pixmap(pymupdf.csGRAY, 8, 8, bytes(range(64)), 0)

    def draw(page, number):
        if number in (1, 2, 3):
            page.insert_image(page.rect if number == 3 else (200, 120, 400, 320), pixmap=picture)
        if number in (2, 3, 4):
            page.insert_text((420, 200), "Words", render_mode=3 if number == 3 else 0)  # 3: a scanner's OCR

    read(5, draw)
    scan, figure = views_to_read(list(pages.layouts(File(read.path), "pdf")), 2000)

    assert (scan.position, scan.boxes, scan.with_text) == (0, [(0, 0, 1, 1)], True)
    assert (figure.position, figure.boxes[0].left, figure.with_text) == (1, 0.278, False)


def test_page_labels_are_kept(read):
    labels = [{"startpage": 0, "style": "r", "firstpagenum": 3}, {"startpage": 2, "style": "D"}]
    slides = read(3, lambda page, number: None, lambda document: document.set_page_labels(labels))

    assert [slide.page.label for slide in slides] == ["iii", "iv", "1"]


def test_fault_12_code_and_formulas_pass_through_unchanged(read):
    text = r'{"a": [1]} \frac{x}{y} %s {0} <b>&amp;'

    assert read(1, lambda page, _: page.insert_text((40, 200), text))[0].page.text == text


def test_a_figure_is_told_from_the_template_s_background(read):
    def picture(shade):
        return pymupdf.Pixmap(pymupdf.csGRAY, 8, shade, bytes([shade]) * 8 * shade, 0)

    def draw(page, number):
        page.insert_image(page.rect, pixmap=picture(250), keep_proportion=False)
        page.insert_text((40, 70), "Title")
        if number == 3:
            page.insert_image((200, 120, 450, 320), pixmap=picture(20))

    assert [slide.has_figure for slide in read(5, draw)] == [False, False, True, False, False]


def test_the_background_of_section_titles_is_no_figure(read):
    def draw(page, number):
        if number in (1, 5, 7):
            shade = pymupdf.Pixmap(pymupdf.csGRAY, 8, 8, bytes([200 + (number == 7)]) * 64, 0)
            page.insert_image(page.rect, pixmap=shade, keep_proportion=False)
        page.insert_text((40, 70), f"Title {'abcdefgh'[number - 1]}")

    assert [slide.page.number for slide in read(8, draw) if slide.has_figure] == [7]


def test_a_page_s_digest_follows_its_looks_and_not_its_place(tmp_path):
    def digests(change):
        with pymupdf.open(stream=written("One", "Two")) as deck:
            deck[0].insert_image((0, 0, 99, 99), pixmap=pymupdf.Pixmap(pymupdf.csGRAY, 2, 2, bytes(4), 0))
            change(deck)
            deck.save(tmp_path / "deck.pdf", garbage=2)
        return [layout.digest for layout in pages.layouts(File(tmp_path / "deck.pdf"), "pdf")]

    first, second = digests(lambda deck: None)

    assert digests(lambda deck: deck.select([1, 0])) == [second, first]
    for change in (
        lambda deck: deck.update_stream(deck[0].get_images()[0][0], b"\xff" * 4),
        lambda deck: deck[0].add_highlight_annot((40, 30, 90, 50)),
        lambda deck: deck[0].set_rotation(90),
        lambda deck: deck[0].set_cropbox((0, 0, 300, 300)),
        lambda deck: deck[0].draw_line((0, 0), (9, 9)),
    ):
        changed, same = digests(change)
        assert (changed != first, same) == (True, second)


def test_the_model_sees_neither_number_nor_navigation_nor_progress_bar(read):
    def draw(page, number):
        page.draw_circle((300, 200), 60, fill=(1, 0, 0))
        page.insert_text(FOOT, f"{number + 7} / 12", fontsize=9)
        page.draw_rect((0, 60, 700 * number / 5, 62), fill=(1, 0.5, 0), color=None)
        for dot in range(1, 6):
            page.draw_circle((20 * dot, 15), 3, fill=(0, 0, 0) if dot == number else None)
            page.insert_link(
                {
                    "kind": pymupdf.LINK_GOTO,
                    "page": 0,
                    "from": pymupdf.Rect(20 * dot - 5, 10, 20 * dot + 5, 20),
                }
            )

    def distinct_pictures(blanked):
        views = [View(position, 512, boxes) for position, boxes in enumerate(blanked)]
        return len({jpeg for _, jpeg in pages.pictures(File(read.path), "pdf", views)})

    assert distinct_pictures([slide.blanked for slide in read(5, draw)]) == 1
    assert distinct_pictures([[]] * 5) == 5


WORDS = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=300)
LINES = st.lists(st.lists(WORDS, min_size=1, max_size=12).map(" ".join), max_size=30)


@given(WORDS, LINES)
def test_a_page_s_passages_fit_and_hold_all_its_text(title, lines):
    passages = slide_passages(Page(1), title, "\n".join(lines))

    assert all(len(passage.text.encode()) <= SLIDE_BYTES for passage in passages)
    first, *rest = (passage.text for passage in passages)
    repeated = title if len(title) <= TITLE_CHARACTERS else ""  # a long one of one word cannot be shortened
    assert all(text.startswith(repeated) for text in rest)
    whole = first + "".join(text.removeprefix(repeated) for text in rest)
    assert "".join(whole.split()) == "".join("".join([title, *lines]).split())


@given(
    st.lists(
        st.tuples(
            st.text("abü ", max_size=200).map(lambda text: f"a{text}b"), st.floats(0.1, 40), st.integers(0, 2)
        ),
        max_size=30,
    )
)
def test_speech_passages_keep_every_word_in_order_and_never_span_two_pages(parts):
    segments, time = [], 0.0
    for text, seconds, page in parts:
        segments.append(Segment(time, time := time + seconds, text, page))
    passages = speech_passages(segments)

    assert " ".join(passage.text for passage in passages) == " ".join(segment.text for segment in segments)
    for segment in segments:
        (holder,) = [item for item in passages if item.start <= segment.start and segment.end <= item.end]
        assert holder.page == segment.page
