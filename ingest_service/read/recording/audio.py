"""Recordings to windows of 16 kHz speech. Runs in a parser process; messages follow the file's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from inference_sidecar.contract import SAMPLE_RATE, WINDOW_SECONDS
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import File

# FFmpeg also reads playlists and scripts, which can name any file or address. None of these can.
FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,wav,w64,aiff,caf,mp3,aac,ac3,amr,ogg,flac"
# These may state no length, and FFmpeg then guesses one from the first bit rate.
GUESSED_LENGTH = ("mp3", "aac", "ac3", "amr", "mpeg", "mpegts")

BYTES_PER_SECOND = 2 * SAMPLE_RATE
EARLIEST_CUT_SECONDS = 22
FRAME_SAMPLES = SAMPLE_RATE // 50
PAUSE_FRAMES = 15
SILENT_PEAK = 8
MAX_TRACKS = 6
PHASE_RATIO = 4  # of the energies of the channels' sum and difference
GAP_SECONDS = 0.25
CLOCK_JUMP_SECONDS = 10
MISSING_SECONDS = 1.0
MAX_FRAME_MEGAPIXELS = 40  # 8K has 35


@dataclass(frozen=True)
class Window:
    start: float
    end: float
    pcm: bytes  # empty if silent


@contextmanager
def opened(file: File) -> Iterator[InputContainer]:
    try:
        container = av.open(str(file.path), options={"format_whitelist": FORMATS}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise IngestError(
            Reason.SOURCE_UNSUPPORTED,
            "is not a deck, a document or a text file, nor a whole audio or video file. "
            "Export slides as PDF; if it is a recording, copy it again.",
        ) from error
    with container:
        file.limits.check_length(declared_seconds(container))
        if any(film.width * film.height > MAX_FRAME_MEGAPIXELS * 1e6 for film in films(container)):
            problem = f"has frames larger than the limit of {MAX_FRAME_MEGAPIXELS} megapixels. Scale it down."
            raise IngestError(Reason.LIMIT_EXCEEDED, problem)
        if container.format.name == "wav" and _is_short_wav(file.path):
            raise _damaged("it is shorter than its header says")
        try:
            yield container
        except av.FFmpegError as error:
            raise _damaged(error.strerror or "unreadable audio") from error


def declared_seconds(container: InputContainer) -> float:
    return (container.duration or 0) / av.time_base


def clock_may_jump(container: InputContainer) -> bool:
    """In broadcast formats it wraps around, or starts again."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def films(container: InputContainer) -> list[av.VideoStream]:
    """The video streams, but for an audio file's cover picture and what cannot be decoded."""
    cover = av.stream.Disposition.attached_pic
    return [
        stream
        for stream in container.streams.video
        if cover not in stream.disposition and stream.codec_context
    ]


def tracks(container: InputContainer) -> list[av.AudioStream]:
    """List the audio streams to listen to, the main one first. A second microphone often has its own."""
    main = container.streams.best("audio")
    decodable = (stream for stream in container.streams.audio if stream.codec_context)
    return (sorted(decodable, key=lambda stream: stream is not main) or [*container.streams.audio])[
        :MAX_TRACKS
    ]


def windows(file: File, track: int = 0) -> Iterator[Window]:
    """Each ends in the quietest moment near its end, so that no word is cut in two."""
    pending = bytearray()
    start = 0.0

    def take(size: int) -> Window:
        nonlocal start
        pcm = bytes(pending[:size])
        del pending[:size]
        begin, start = start, start + size / BYTES_PER_SECOND
        file.limits.check_length(start)
        samples = np.frombuffer(pcm, "<i2")
        audible = samples.max() > SILENT_PEAK or samples.min() < -SILENT_PEAK
        return Window(begin, start, pcm if audible else b"")

    with opened(file) as container:
        for pcm in _decoded(container, track):
            pending += pcm
            while len(pending) > WINDOW_SECONDS * BYTES_PER_SECOND:
                yield take(_pause(bytes(pending[: WINDOW_SECONDS * BYTES_PER_SECOND])))
        if pending:
            yield take(len(pending))


def _decoded(container: InputContainer, track: int) -> Iterator[bytes]:
    """Mono PCM from the recording's time zero. Gaps become silence, so that times stay true."""
    stream = tracks(container)[track]
    origin = (container.start_time or 0) / av.time_base
    position = reached = 0.0
    may_jump = clock_may_jump(container)
    mixer, source_format = _Mixer(1), None

    # Video packets are not decoded, but they show how far the file really goes.
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base) - origin)
        if packet.stream is not stream:
            continue
        for frame in frames_in(packet):
            gap = 0 if frame.time is None else frame.time - origin - position
            if may_jump and abs(gap) > CLOCK_JUMP_SECONDS:
                origin, gap = origin + gap, 0
            while gap > GAP_SECONDS:
                silence = min(gap, WINDOW_SECONDS)
                yield mixer.take()
                yield bytes(2 * round(silence * SAMPLE_RATE))
                gap, position = gap - silence, position + silence
            position += frame.samples / frame.sample_rate
            if source_format != (latest := (frame.format.name, frame.layout.name, frame.sample_rate)):
                yield mixer.add(None)
                mixer, source_format = _Mixer(frame.layout.nb_channels), latest
            yield mixer.add(frame)
    yield mixer.add(None)
    declared = declared_seconds(container)
    missing = declared - origin - max(reached, position)
    if container.format.name not in GUESSED_LENGTH and missing > max(MISSING_SECONDS, declared / 100):
        raise _damaged(f"it ends after {max(reached, position):.0f} of {declared:.0f} s")
    if not position and not track:
        raise _damaged("none of its audio can be decoded")


class _Mixer:
    """Mixes frames of one format down to mono. A miswired cable inverts a channel, and the sum is silence."""

    def __init__(self, channels: int) -> None:
        self._is_mono = channels == 1
        self._resampler = av.AudioResampler("s16", "mono" if self._is_mono else "stereo", SAMPLE_RATE)
        self._pending = bytearray()
        self._is_inverted = False

    def add(self, frame: av.AudioFrame | None) -> bytes:
        """Return what is ready. None ends the stream."""
        for converted in self._resampler.resample(frame):
            self._pending += bytes(converted.planes[0])[
                : 2 * converted.samples * converted.layout.nb_channels
            ]
        return self.take() if frame is None or len(self._pending) >= 2 * BYTES_PER_SECOND else b""

    def take(self) -> bytes:
        pcm, self._pending = bytes(self._pending), bytearray()
        if self._is_mono:
            return pcm
        left, right = np.frombuffer(pcm, "<i2").reshape(-1, 2).astype(np.float32).T
        together, apart = np.square(left + right).sum(), np.square(left - right).sum()
        if max(together, apart) > PHASE_RATIO * min(together, apart):
            self._is_inverted = bool(apart > together)
        mixed = (left - right if self._is_inverted else left + right) / 2
        return mixed.clip(-32_768, 32_767).astype("<i2").tobytes()


def frames_in(packet: Any) -> list[Any]:
    try:
        return packet.decode()
    except av.InvalidDataError:  # a player would skip these few milliseconds too
        return []


def _pause(pcm: bytes) -> int:
    """The byte offset of the quietest stretch in the last seconds of a full window."""
    tail = np.frombuffer(pcm, "<i2")[EARLIEST_CUT_SECONDS * SAMPLE_RATE :].astype(np.float32)
    energy = np.square(tail).reshape(-1, FRAME_SAMPLES).mean(axis=1)
    stretches = np.convolve(energy, np.ones(PAUSE_FRAMES), "valid")
    latest_quietest = len(stretches) - 1 - int(stretches[::-1].argmin())
    middle = (latest_quietest + PAUSE_FRAMES // 2) * FRAME_SAMPLES
    return EARLIEST_CUT_SECONDS * BYTES_PER_SECOND + 2 * middle


def _is_short_wav(path: Path) -> bool:
    """FFmpeg takes a cut-off WAV for a shorter one. Sizes near 2 or 4 GiB mean "unknown"."""
    with path.open("rb") as file:
        stated = int.from_bytes(file.read(8)[4:], "little")
    return path.stat().st_size + 4096 < stated < 0x7F000000


def _damaged(cause: str) -> IngestError:
    return IngestError(Reason.SOURCE_DAMAGED, f"is damaged or cut off ({cause}). Copy it again.")
