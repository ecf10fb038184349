"""Finds the speech in a window, since Whisper invents text for silence."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from inference_sidecar.contract import SAMPLE_RATE

MAX_GAIN = 30.0


@dataclass
class Speech:
    """The spoken spans of a window, joined."""

    samples: NDArray[np.float32]
    spans: list[tuple[int, int]]

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def window_time(self, seconds: float, *, starts: bool) -> float:
        """Where a time in `samples` lies in the window."""
        # Near a joint, a start belongs after the pause that was cut out, and an end before it.
        slack = SAMPLE_RATE * (-0.4 if starts else 0.4)
        offset = seconds * SAMPLE_RATE
        for start, end in self.spans[:-1]:
            if offset <= end - start + slack:
                break
            offset -= end - start
        else:
            start, end = self.spans[-1]
        return round(min(start + max(offset, 0), end) / SAMPLE_RATE, 2)


class VoiceDetector:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad  # its import limits torch to one thread

        torch.set_num_threads(threads)
        self._model = silero_vad.load_silero_vad(sequence=True)
        self._find_spans = silero_vad.get_speech_timestamps_sequence

    def __call__(self, pcm: bytes) -> Speech | None:
        samples = np.frombuffer(pcm, dtype="<i2").astype(np.float32) / 32768
        samples *= 1 / max(float(np.abs(samples).max(initial=0)), 1 / MAX_GAIN)  # quiet speakers
        found = self._find_spans(
            samples, self._model, threshold=0.4, min_silence_duration_ms=1000, speech_pad_ms=300
        )
        spans = [(span["start"], span["end"]) for span in found]
        if not spans:
            return None
        return Speech(np.concatenate([samples[start:end] for start, end in spans]), spans)
