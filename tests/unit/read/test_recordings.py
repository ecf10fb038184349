"""Recordings become windows that lose nothing and keep true times."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ingest_service.domain.lecture import Segment
from ingest_service.pipeline.speech import merged
from ingest_service.read.file import File
from ingest_service.read.recording.audio import windows
from tests.support.media import RATE, noise, recording, with_tracks


@pytest.fixture
def cut(tmp_path):
    def cut(content):
        (path := tmp_path / "recording").write_bytes(content)
        return list(windows(File(path)))

    return cut


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seconds=st.floats(0.01, 130), seed=st.integers(0, 9))
def test_windows_are_the_recording_without_a_gap_or_an_overlap(cut, seconds, seed):
    samples = noise(seconds, seed)
    found = cut(recording(samples))

    assert b"".join(window.pcm for window in found) == samples.tobytes()
    assert all(len(window.pcm) <= 30 * 2 * RATE for window in found)
    assert all(before.end == after.start for before, after in pairwise(found))


def test_a_window_ends_in_a_pause(cut):
    first, _ = cut(recording(np.concatenate([noise(25), noise(0.5, loudness=20), noise(15)])))

    assert 25 < first.end < 25.5


@pytest.mark.parametrize(
    ("container", "codec", "video"),
    [
        ("mp4", "aac", True),
        ("matroska", "libopus", True),
        ("mpegts", "mp2", True),
        ("avi", "mp3", True),
        ("webm", "libopus", False),
        ("mp3", "mp3", False),
        ("ogg", "libopus", False),
        ("flac", "flac", False),
        ("adts", "aac", False),
    ],
)
def test_common_formats_give_their_whole_length(cut, container, codec, video):
    found = cut(recording(noise(35), container, codec, video))

    assert found[-1].end == pytest.approx(35, abs=0.3)


def test_sound_that_begins_after_the_picture_keeps_its_time(cut):
    (window,) = cut(recording(noise(3), "matroska", "pcm_s16le", video=True, starts_at=10))

    assert np.flatnonzero(np.frombuffer(window.pcm, np.int16))[0] / RATE == pytest.approx(10, abs=0.05)


def test_a_wav_that_was_streamed_and_states_no_size_is_whole(cut):
    content = bytearray(recording(noise(3)))
    size_at = content.index(b"data") + 4
    content[4:8] = content[size_at : size_at + 4] = b"\xff" * 4

    assert cut(bytes(content))[-1].end == 3


@pytest.mark.parametrize("right", [1, -1], ids=["in phase", "inverted"])
def test_stereo_keeps_its_sound_even_if_one_channel_is_inverted(cut, right):
    samples = noise(3)
    (window,) = cut(with_tracks(np.stack([samples, right * samples])))

    assert window.pcm == samples.tobytes()


def test_a_second_microphone_adds_only_what_the_first_did_not_hear():
    first = [Segment(0, 5, "A stack returns the newest item first."), Segment(20, 24, "Yes, it does.")]
    second = [Segment(1, 5, "a stack returns the news item"), Segment(10, 14, "Does a queue differ?")]

    assert merged([first, second, first]) == ([first[0], second[1], first[1]], 2)
