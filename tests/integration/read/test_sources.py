"""PPTX, DOCX, tables, text and transcripts, each recognised by its content."""

import contextlib
import io
import json
import zipfile

import pymupdf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ingest_service.domain.errors import IngestError
from ingest_service.ledger import jobs
from ingest_service.read import pages
from ingest_service.read.deck.slides import sections_of
from ingest_service.read.file import File
from ingest_service.read.formats import transcript
from ingest_service.read.probe import probe
from tests.support.api import UNIT, refusal
from tests.support.markup_samples import notebook
from tests.support.media import noise, pdf, recording, subtitles, wav, with_tracks
from tests.support.office import compound_file, handout, presentation

with_one_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


async def test_a_presentation_is_read_whole_but_for_what_students_must_not_see(api):
    job = await api.publish(presentation())
    stored = await api.unit()
    first, second, hidden, last = stored.pages

    assert first.text == "# Radios\n\n| Radio | Range |\n|---|---|\n| LoRa | 10 km |\n\nIn a group {x}"
    assert (second.text[:22], second.description[:6]) == ("# A picture\n\nlettering", "figure")
    assert (hidden.text, last.text) == ("", "# Growth\n\nDevices: 2026 3, 2027 5\n\nWith a formula")
    assert "hides page 3" in job.warnings[0]
    assert "secret" not in f"{stored} {await api.search('secret')}"


async def test_speaker_notes_are_indexed_only_while_they_are_asked_for(api):
    deck = presentation()
    for include_notes in (False, True, False):
        await api.publish({"content": deck, "include_notes": include_notes})

        assert (await api.unit()).pages[0].text.endswith("The secret answer is 42") == include_notes
        assert ("42" in (await api.search("secret answer")).hits[0].text) == include_notes


async def test_a_word_document_keeps_its_order_and_its_headings_and_gets_no_page_numbers(any_api):
    await any_api.publish(handout())
    (whole,) = (await any_api.unit()).pages
    hits = (await any_api.search("Berries")).hits

    assert whole.page_number == 0
    assert [line[:9] for line in whole.text.split("\n\n")] == [
        "# Ducks",
        "They swim",
        "lettering",
        "## Food",
        "| Berries",
    ]
    assert hits[0].text == "Ducks: Food\n| Berries | 150 |\n|---|---|"
    assert [hit.page_number for hit in hits] == [0] * 4


async def test_every_passage_of_a_document_names_the_section_that_it_is_in(api):
    chapters = "".join(f"# Chapter {n}\n\nTopic {n}.\n\n## Übung: try it!\n\nTask {n}.\n\n" for n in (1, 2))
    await api.publish(f"Preface.\n\n{chapters}".encode())
    _, lecture = await api.service.catalog.get(UNIT, include_hidden=False)
    (whole,) = lecture.pages

    assert [(it.section, it.text.split("\n")[-1]) for it in lecture.passages if it.kind == "SLIDE"] == [
        ("", "Preface."),
        ("chapter-1", "Topic 1."),
        ("übung-try-it", "Task 1."),
        ("chapter-2", "Topic 2."),
        ("übung-try-it-1", "Task 2."),
    ]
    last = whole.sections[-1]
    assert (last.anchor, last.title) == ("übung-try-it-1", "Chapter 2: Übung: try it!")
    assert whole.text[last.start :] == "## Übung: try it!\n\nTask 2."


@pytest.fixture
def file_of(tmp_path):
    def file_of(content, **options):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return File(tmp_path / "file", **options)

    return file_of


def sections(file):
    (found,) = probe(file)
    return [(part.title, part.body) for part in sections_of(list(pages.layouts(file, found.format)), {})]


TABLE = 'Größe,Preis\nÜbung,"1,5"\n"zwei\nZeilen",3\n'


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.replace("Übung", "\x1b[32mÜbung\x00\x1b[0m"),
        TABLE.encode("utf-16"),
        TABLE.replace("\n", "\r\n").encode("cp1252"),
        'sep=;\nGröße;Preis\n\nÜbung;1,5\n"zwei\nZeilen";3\n;\n',
        'Größe\tPreis\nÜbung\t1,5\n"zwei\nZeilen"\t3',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(file_of, content):
    assert sections(file_of(content)) == [
        ("", "| Größe | Preis |\n|---|---|\n| Übung | 1,5 |\n| zwei Zeilen | 3 |")
    ]


def test_commas_with_spaces_make_a_table_only_if_every_row_has_as_many(file_of):
    assert sections(file_of('a, b, c\n1, "2, 3", 4\n5, 6, 7')) == [
        ("", "| a | b | c |\n|---|---|---|\n| 1 | 2, 3 | 4 |\n| 5 | 6 | 7 |")
    ]
    assert sections(file_of("One, two.\nThree, four.\nFive, six.")) == [
        ("", "One, two.\nThree, four.\nFive, six.")
    ]


async def test_text_in_place_of_a_deck_or_a_recording_is_refused(api):
    for name in ("deck.pdf", "talk.MP4"):
        assert (
            "only plain text" in (await api.ingest({"content": b"404 Not Found", "name": name})).error.message
        )


async def test_every_passage_of_a_long_table_has_its_header(api):
    await api.publish("\n".join(["city,people", *(f"town{n},{n}" for n in range(300))]).encode())
    hits = (await api.search("town299")).hits

    assert len(hits) > 3
    assert all(hit.text.startswith("| city | people |\n|---|---|\n| town") for hit in hits)


def test_markdown_is_cut_at_its_headings_and_its_comments_are_notes(file_of):
    text = "# Trees\nWide, flat {0}.\n\n<!-- secret -->\n```\n# no heading\n```\n\nHashing\n---\nFast, small."

    assert sections(file_of(text)) == [
        ("Trees", "Wide, flat {0}.\n\n```\n# no heading\n```"),
        ("Trees: Hashing", "Fast, small."),
    ]
    assert "secret" in sections(file_of(text, with_notes=True))[0][1]


@with_one_file
@given(
    st.lists(st.text("abcäöüßéÜ€„“αβ語 ", min_size=1).map(str.split).filter(bool).map(" ".join), min_size=1)
)
def test_any_plain_text_in_utf_8_comes_out_as_it_went_in(file_of, lines):
    assert sections(file_of("\n".join(lines))) == [("", "\n".join(lines))]


CUES = [(1, 2.5, "Über {x} a < b"), (62, 64, "two lines")]


@pytest.mark.parametrize(
    "content",
    [
        subtitles(*CUES),
        subtitles(*CUES[::-1]).decode().replace("\n", "\r\n").encode("utf-16"),
        "1\n0:0:1.0 --> 0:0:2.5\n<i>Über</i> {x} a < b\n2\n00:01:02,000-->00:01:04,000\n{\\an8}two\nlines",
        "WEBVTT\n\nNOTE secret\n\nfirst\n00:01.000 --> 00:02.500 align:start\n<v Ada>Über {x} a &lt; b\n\n"
        "NOTE secret\n\nsecond\n01:02.000 --> 01:04.000\ntwo<00:01:03.000><c> lines</c>\n",
        json.dumps({"segments": [{"start": start, "end": end, "text": text} for start, end, text in CUES]}),
    ],
)
def test_a_transcript_reads_the_same_in_every_form(file_of, content):
    (found,), (given,) = probe(file_of(content)), transcript.read(file_of(content))

    assert found.kind == "transcript"
    assert [(segment.start, segment.end, segment.text) for segment in given.segments] == CUES


def test_scrolling_captions_say_each_line_once_but_a_repeated_word_stays(file_of):
    cues = [
        (0, 2, "one"),
        (2, 2.01, "one"),
        (2.01, 4, "one\ntwo"),
        (4, 6, "two\nthree"),
        (7, 8, "No."),
        (8, 9, "No."),
    ]
    (given,) = transcript.read(file_of(subtitles(*cues)))

    assert [segment.text for segment in given.segments] == ["one", "two", "three", "No.", "No."]


PIECES = [
    "WEBVTT",
    "\n",
    "\n\n",
    "00:01",
    ":02,5",
    " --> ",
    "1",
    ",",
    '"',
    "# ",
    "<!--",
    "{",
    '"segments"',
    ":[",
    "a",
]


@with_one_file
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_mangled_text_is_read_or_refused_but_crashes_nothing(file_of, text):
    with contextlib.suppress(IngestError):
        assert [found.kind for found in probe(file_of(text))] in (["document"], ["transcript"])


def zipped(name, content=b""):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: compound_file("PowerPoint Document"), "needs LibreOffice"),
        (lambda: compound_file("EncryptedPackage"), "with a password"),
        (lambda: compound_file("WordDocument")[:600], "cut off"),
        (lambda: zipped("xl/workbook.xml"), "Save it as CSV"),
        (lambda: zipped("content.xml"), "OpenDocument"),
        (lambda: zipped("ppt/presentation.xml"), "is damaged"),
        (lambda: presentation()[:20_000], "cut off"),
        (lambda: zipped("word/document.xml", bytes(300 << 20)), "unpacks to more"),
        (lambda: b" \r\n", "is empty"),
        (lambda: subtitles((1, 2, "a"), (5, 4, "b")), "line 6 ends before it starts"),
        (lambda: subtitles((1, 2, "a")) + b"\n2\n00:00:03,000 --> soon\nb", "line 6 has no valid times"),
        (lambda: b'{"segments": [{"start": "soon"}]}', r"segments\.0\.start"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(file_of, make, advice):
    with pytest.raises(IngestError, match=advice):
        list(probe(file_of(make())))


async def test_a_password_opens_a_pdf_for_that_job_only_and_is_not_kept(api):
    locked = pymupdf.open(stream=pdf("a")).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sésame")
    job = await api.publish({"content": locked, "password": "sésame"})

    assert await api.topics() == {"a"}
    assert (await api.service.ledger.read(jobs.get, job.id)).order.sources[0].password == ""
    assert "needs a password" in (await api.ingest(locked)).error.message
    assert "this password" in (await api.ingest({"content": locked, "password": "wrong"})).error.message


async def test_a_transcript_takes_the_place_of_recognition(api, toys):
    spoken = subtitles((1, 4, "Heute sprechen wir über Bäume und ihre Blätter."))
    for video in (wav(), recording(None, "mp4", video=True)):
        await api.publish(video, spoken)
        stored = await api.unit()

        assert [(it.start_seconds, it.text[:5]) for it in stored.transcript] == [(1, "Heute")]
        assert (stored.speech_language, toys.began("transcribe")) == ("de", [])
    assert await refusal(api.start(pdf("a"), b"no times")) == ("INVALID_ARGUMENT", "INVALID_REQUEST")


async def test_speech_is_heard_on_every_audio_track_and_a_copy_only_once(api, toys):
    for tracks, segments in [
        ((0 * noise(2), noise(2)), 1),
        ((noise(2), noise(2)), 1),
        ((noise(2), noise(2, 1)), 2),
    ]:
        job = await api.publish(with_tracks(*tracks))

        assert len((await api.unit()).transcript) == segments
        assert ["on 2 audio tracks" in warning for warning in job.warnings] == [True] * (segments - 1)
    assert len(toys.began("transcribe")) == 2


async def test_a_notebook_s_pictures_are_read_and_its_base64_is_not(api):
    await api.publish(notebook())
    (whole,) = (await api.unit()).pages

    assert (whole.text.count("lettering"), len(whole.text) < 500) == (2, True)
