"""Speech gets the slide that was on screen. The videos are generated."""

import math
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.demo import sample
from ingest_service.domain.lecture import Segment
from ingest_service.pipeline.alignment import on_screen
from ingest_service.read.file import File
from ingest_service.read.recording.film.timeline import timeline
from tests.support.api import UNIT
from tests.support.film import SPEAKER, STYLES, Studio, film, page_at
from tests.support.iris import SEGMENTS, SPEECH
from tests.support.media import subtitles, written

DECK = sample.deck(sample.SLIDES)
SMALL = (960, 540)


@pytest.fixture
def video(tmp_path):
    def video(visits, style="plain", deck=DECK, **options):
        film(str(tmp_path / "film"), Studio(deck, style, size=SMALL), visits, **{"rate": 2} | options)
        return (tmp_path / "film").read_bytes()

    return video


@pytest.fixture
def accuracy(video, tmp_path):
    def accuracy(visits, deck=DECK, **options):
        video(visits, deck=deck, **options)
        (tmp_path / "deck").write_bytes(deck)
        *_, changes = timeline(File(tmp_path / "film"), File(tmp_path / "deck"), "pdf")
        found = [(page, end - start) for (start, page), (end, _) in pairwise([*changes, (1e9, 0)])]
        times = np.arange(0, sum(seconds for _, seconds in visits), 0.1)
        return np.mean(page_at(found, times) == page_at(visits, times))

    return accuracy


@pytest.mark.parametrize("style", STYLES)
def test_the_pages_on_screen_are_found_in_every_kind_of_video(accuracy, style):
    visits = [(SPEAKER, 9), (2, 13), (3, 11), (4, 14), (2, 8), (SPEAKER, 9), (7, 15)]

    assert accuracy(visits, style=style, g="16") > 0.95


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_a_short_visit_between_two_equal_keyframes_is_seen(accuracy, container):
    visits = [(2, 13), (3, 4), (2, 13)]

    assert accuracy(visits, rate=10, container=container, g="100", sc_threshold="0") > 0.95


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_video_with_one_frame_for_each_slide_loses_none_to_its_b_frames(tmp_path, container):
    studio, shown = Studio(DECK, "plain", size=SMALL), {0: 3, 6: 1, 7: 4, 12: 2, 19: 5, 25: 5}
    with av.open(str(tmp_path / "film"), "w", format=container) as output:
        options = {"bf": "3", "b_strategy": "0", "sc_threshold": "0"}
        stream = output.add_stream("libx264", 25, options, width=SMALL[0], height=SMALL[1])
        for time, page in shown.items():
            frame = av.VideoFrame.from_ndarray(studio.frame(page, time), "rgb24")
            frame.pts = 25 * time
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    (tmp_path / "deck").write_bytes(DECK)
    *_, changes = timeline(File(tmp_path / "film"), File(tmp_path / "deck"), "pdf")

    assert {math.ceil(time): page for time, page in changes} == {0: 3, 6: 1, 7: 4, 12: 2, 19: 5}


def test_overlay_steps_are_told_apart_and_equal_pages_go_by_their_order(accuracy):
    steps = [
        "\n".join(["Steps", *(f"the point number {n} of this slide" for n in range(last))])
        for last in (1, 2, 3)
    ]
    deck = written("Agenda\nTrees, then hashing", *steps, "Agenda\nTrees, then hashing", "Hashing\nBuckets")

    assert accuracy([(page, 10) for page in range(1, 7)], deck) > 0.95


async def test_fault_15_a_revisited_slide_has_three_intervals(iris, start, video, toys):
    api = await start(**iris.settings)
    spoken = subtitles((0, 5, "first"), (6, 11, "second"), (12, 17, "again"))
    await api.publish(DECK, video([(1, 6), (2, 6), (1, 6)]), spoken)
    rows = sorted(iris.rows(SPEECH, UNIT), key=lambda row: row["segment_start_time"])

    assert [(it["segment_text"], it["page_number"], it["segment_end_time"]) for it in rows] == [
        ("first", 1, 5),
        ("second", 2, 11),
        ("again", 1, 17),
    ]
    assert len(toys.done("describe")) == 6  # the deck's charts, and no frame


async def test_fault_16_a_video_may_open_and_close_on_the_speaker(iris, start, video):
    api = await start(**iris.settings)
    spoken = subtitles((0, 5, "hello"), (6, 11, "scans"), (12, 17, "trees"), (18, 23, "goodbye"))
    await api.publish(DECK, video([(SPEAKER, 6), (2, 6), (3, 6), (SPEAKER, 6)]), spoken)

    assert [segment.page_number for segment in (await api.unit()).transcript] == [0, 2, 3, 0]
    assert sorted(row["page_number"] for row in iris.rows(SPEECH, UNIT)) == [-1, -1, 2, 3]
    await api.hide([3])
    assert [segment.text for segment in (await api.unit()).transcript] == ["scans"]
    assert [row["segment_text"] for row in iris.rows(SPEECH, UNIT)] == ["scans"]


def stated(*numbers):
    segments = [
        {"start_seconds": n, "end_seconds": n + 1, "text": f"on{it}", "display_number": it}
        for n, it in enumerate(numbers)
    ]
    return {"transcript": {"segments": segments}}


async def test_fault_10_speech_on_a_printed_number_joins_every_page_that_bears_it(iris, start):
    api = await start(**iris.settings)
    await api.publish(written("Title", "One", "Two", "Other", numbers=["", 1, 2, 2]), stated(2, -1))

    assert {row["page_number"] for row in iris.rows(SEGMENTS, UNIT) if "on2" in row["segment_summary"]} == {
        3,
        4,
    }
    await api.hide([3])
    assert "on2" not in f"{iris.readable(UNIT)} {await api.unit()} {await api.search('on2')}"


async def test_without_printed_numbers_or_without_a_deck_iris_can_still_join_speech(iris, start):
    api = await start(**iris.settings)
    await api.publish(written("One", "Two"), stated(2))

    assert [page.display_number for page in (await api.unit()).pages] == [-1, -1]
    assert sorted(row["display_page_number"] for row in iris.rows(SEGMENTS, UNIT)) == [1, 2]
    await api.publish(stated(-1, 4, 5, 4))
    assert sorted((it["page_number"], it["display_page_number"]) for it in iris.rows(SEGMENTS, UNIT)) == [
        (-1, -1),
        (4, 4),
        (5, 5),
    ]


async def test_audio_is_aligned_by_meaning_where_that_is_clear_and_a_guess_reveals_nothing(api):
    said = [
        "Without an index every row is read in full scans",
        "Sorted keys in wide nodes make a lookup short",
    ]
    said += ["Hash indexes need a few bits for equality in constant time, but give no ranges"]
    await api.publish(DECK, subtitles(*((70 * n, 70 * n + 9, text) for n, text in enumerate(said))))
    stored = await api.unit()

    assert ([segment.page_number for segment in stored.transcript], stored.aligned_by_meaning) == (
        [2, 3, 4],
        True,
    )
    await api.hide([8])
    assert "need a few bits" not in str(await api.unit())
    await api.hide([8], until=0)
    await api.publish(DECK, subtitles((0, 9, "Ducks paddle about"), (70, 79, "Summer warmth")))
    assert [segment.page_number for segment in (await api.unit()).transcript] == [0, 0]


@given(st.lists(st.floats(0.1, 9), min_size=1, max_size=8), st.integers(1, 40), st.floats(0, 30))
def test_cutting_speech_at_slide_changes_loses_no_word_and_no_time(lengths, count, seconds):
    changes = [(float(start), page) for page, start in enumerate(np.cumsum([0, *lengths]), 1)]
    text = " ".join(f"w{n}" for n in range(count))
    parts = on_screen([Segment(1, 1 + seconds, text)], changes)

    assert " ".join(part.text for part in parts) == text
    assert (parts[0].start, parts[-1].end) == (1, 1 + seconds)
    assert all(one.end == other.start and one.page < other.page for one, other in pairwise(parts))
