"""The frames that are worth decoding. Decoding all of an hour would take most of a minute."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import av
import numpy as np

from ingest_service.read.file import File
from ingest_service.read.recording import audio

KEYFRAME_SECONDS = 2
SAMPLE_SECONDS = 1
LASTING_SECONDS = 0.9
SPIKE_SHARE = 0.08
SPIKE_RATIO = 3


class Frames:
    """Times are seconds from the recording's start."""

    def __init__(self, file: File) -> None:
        self._file = file
        self.seconds = 0.0
        # Where a packet is large enough to hold a new slide.
        self.spikes: list[float] = []
        # The frames that stay on screen. A screen recording may have only one for each slide.
        self._lasting: set[float] = set()

    def keyframes(self) -> Iterator[tuple[float, av.VideoFrame]]:
        last, key_size, group = -float(KEYFRAME_SECONDS), 0, list[tuple[int, float]]()

        def is_wanted(time: float, packet: Any) -> bool:
            nonlocal last, key_size
            self.seconds = max(self.seconds, time)
            times.append(time)
            if not packet.is_keyframe:
                group.append((packet.size, time))
                return False
            self._note_spike(group, key_size)
            group.clear()
            key_size, is_due = packet.size, time - last >= KEYFRAME_SECONDS
            last = time if is_due else last
            return is_due

        self.spikes, times = [], list[float]()
        yield from self._decoded(is_wanted, lambda _: "NONKEY")
        self._note_spike(group, key_size)
        times.sort()
        self._lasting = {time for time, after in pairwise(times) if after - time > LASTING_SECONDS}
        if self._lasting:
            self._lasting.add(times[-1])
        self.spikes += self._lasting

    def within(self, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[float, av.VideoFrame]]:
        """A frame each second. Every span begins at a keyframe or at the start."""
        starts, decoding = [start for start, _ in spans], False

        def is_inside(time: float) -> bool:
            before = bisect_right(starts, time)
            return before > 0 and time < spans[before - 1][1]

        def is_wanted(time: float, packet: Any) -> bool:
            nonlocal decoding
            decoding = is_inside(time) if packet.is_keyframe else decoding
            return decoding

        last = -float(SAMPLE_SECONDS)
        for time, frame in self._decoded(
            is_wanted, lambda it: "DEFAULT" if it in self._lasting else "NONREF"
        ):
            if is_inside(time) and (time - last >= 0.9 * SAMPLE_SECONDS or time in self._lasting):
                yield (last := time), frame

    def _note_spike(self, group: list[tuple[int, float]], key_size: int) -> None:
        if group:
            size, time = max(group)
            usual = float(np.percentile([size for size, _ in group], 90, method="lower"))
            if size > max(SPIKE_SHARE * key_size, SPIKE_RATIO * usual):
                self.spikes.append(time)

    def _decoded(
        self, is_wanted: Callable[[float, Any], bool], skipped: Callable[[float], Any]
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        with audio.opened(self._file) as container:
            stream = max(audio.films(container), key=lambda film: film.width * film.height)
            stream.thread_type = "AUTO"
            tick, time, may_jump = float(stream.time_base or 1), 0.0, audio.clock_may_jump(container)
            origin = (container.start_time or 0) / av.time_base
            for packet in container.demux(stream):
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    if may_jump and abs(stamp * tick - origin - time) > audio.CLOCK_JUMP_SECONDS:
                        origin = stamp * tick - time
                    packet.pts = round(stamp - origin / tick)  # the decoder hands it on to the frame
                    time = packet.pts * tick
                if not packet.size or is_wanted(time, packet):  # the empty one flushes the decoder
                    stream.codec_context.skip_frame = skipped(time)
                    for frame in audio.frames_in(packet):
                        yield time if frame.pts is None else frame.pts * tick, frame
