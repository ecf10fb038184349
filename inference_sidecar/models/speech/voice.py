"""Finds the speech in a window, since the models invent text for silence."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inference_sidecar.contract import SAMPLE_RATE

MAX_GAIN = 100.0
LOUDEST = 0.7
LEVEL_RANGE = 3
LEVEL_SAMPLES = SAMPLE_RATE // 10
LEVEL_REACH = 15  # of those, to either side
PAUSE_MS = 200
MARGIN_MS = 400  # kept on either side of speech


@dataclass
class Speech:
    """The spoken spans of a window, between which the speaker pauses."""

    window: NDArray[np.float32]
    spans: list[tuple[int, int]]

    @cached_property
    def samples(self) -> NDArray[np.float32]:
        """Joined, with the quiet ones made louder."""
        parts = [self.window[start:end] for start, end in self.spans]
        peaks = [max(float(np.abs(part).max()), 1 / MAX_GAIN) for part in parts]
        gains = [LOUDEST / min(max(peaks), peak * LEVEL_RANGE) for peak in peaks]
        return np.concatenate([part * gain for part, gain in zip(parts, gains, strict=True)])

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def phrases(self) -> list[tuple[float, float]]:
        """Where each span lies in `samples`, in seconds."""
        return list(pairwise([0, *accumulate((end - start) / SAMPLE_RATE for start, end in self.spans)]))

    def window_time(self, seconds: float) -> float:
        """Where a time in `samples` lies in the window."""
        phrases = zip(self.phrases, self.spans, strict=True)
        begins, start = max((begins, start) for (begins, _), (start, _) in phrases if begins <= seconds)
        return start / SAMPLE_RATE + seconds - begins

    def between(self, start: float, end: float) -> "Speech":
        """The part between two times in `samples`."""
        spans = [
            (
                first + round(max(0, start - begins) * SAMPLE_RATE),
                last - round(max(0, ends - end) * SAMPLE_RATE),
            )
            for (begins, ends), (first, last) in zip(self.phrases, self.spans, strict=True)
        ]
        return Speech(self.window, [(first, last) for first, last in spans if last > first])


class VoiceDetector:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad  # its import limits torch to one thread

        torch.set_num_threads(threads)
        self._model = silero_vad.load_silero_vad(sequence=True)
        self._find_spans = silero_vad.get_speech_timestamps_sequence

    def __call__(self, pcm: bytes) -> Speech | None:
        samples = np.frombuffer(pcm, dtype="<i2").astype(np.float32) / 32768
        if len(samples) < LEVEL_SAMPLES:
            return None
        levelled = _levelled(samples)
        found = self._find_spans(
            levelled, self._model, threshold=0.4, min_silence_duration_ms=PAUSE_MS, speech_pad_ms=MARGIN_MS
        )
        return Speech(samples, [(span["start"], span["end"]) for span in found]) if found else None


def _levelled(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """A question from the back of the hall becomes as loud as the lecturer."""
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), LEVEL_SAMPLES))
    nearby = sliding_window_view(np.pad(peaks, LEVEL_REACH, "edge"), 2 * LEVEL_REACH + 1).max(axis=1)
    gains = LOUDEST / np.maximum(nearby, 1 / MAX_GAIN)
    smooth = sliding_window_view(np.pad(gains, 3, "edge"), 7).mean(axis=1)
    middles = (np.arange(len(peaks)) + 0.5) * LEVEL_SAMPLES
    return samples * np.interp(np.arange(len(samples)), middles, smooth).astype(np.float32)
