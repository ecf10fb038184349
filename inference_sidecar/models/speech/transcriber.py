"""Windows of audio to timed text: find the speech, settle each phrase's language, then write it down."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby

import torch

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE, UNSURE, WINDOW_SECONDS
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.speech import timing
from inference_sidecar.models.speech.timing import Word, Written
from inference_sidecar.models.speech.voice import Speech, VoiceDetector
from inference_sidecar.models.speech.whisper import Heard
from inference_sidecar.models.speech.writers import Writers

WINDOW_MIB = 120  # of GPU memory
# A model may skip a sentence, or stop early. Speech this long without a word gets another pass.
UNHEARD_SECONDS = 2.5
PASSES = 3
WORD_SECONDS = 0.4
# A phrase shows its language if it is this long, and the model this sure.
TELLING_SECONDS, TELLING = 1.5, 0.7
# For noise or music, a model invents a few words ("Thank you."), and is less sure than of real ones.
FEW_BYTES, SURE = 50, -0.25
DOUBTED_NO_SPEECH, CLEAR_LANGUAGE = 0.5, 0.8


@dataclass
class Stretch:
    """Speech in one language."""

    speech: Speech
    may_split: bool = True
    passes: int = 0  # that have skipped it


@dataclass
class Window:
    seconds: float
    unheard: list[Stretch]
    words: list[Word] = field(default_factory=list)
    languages: Counter[str] = field(default_factory=Counter)

    def take(self, heard: Heard, written: Written, language: str) -> None:
        """Add the words of the first unheard stretch, and queue what they leave out."""
        stretch = self.unheard.pop(0)
        speech, words = stretch.speech, written.words
        if not words or _is_invented(heard, written, was_skipped=stretch.passes > 0):
            return
        self.words += (
            Word(it.text, speech.window_time(it.start), speech.window_time(it.end)) for it in words
        )
        self.languages[language] += sum(len(word.text.encode()) for word in words)
        if stretch.passes + 1 < PASSES:
            self.unheard += (Stretch(part, passes=stretch.passes + 1) for part in _skipped(speech, words))

    def result(self) -> bytes:
        language = max(self.languages, key=self.languages.__getitem__, default="")
        segments = timing.segments(sorted(self.words, key=lambda word: word.start), self.seconds)
        return json.dumps({"language": language, "segments": segments}).encode()


class Transcriber:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._device = Device(parameters)
        self._writers = Writers(parameters, self._device)
        self._find_speech = VoiceDetector()
        self._threads = ThreadPoolExecutor(torch.get_num_threads())
        self._find_speech(bytes(SAMPLE_RATE))
        self._writers.try_out()

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        if any(len(pcm) > 2 * SAMPLE_RATE * WINDOW_SECONDS for pcm in batch.inputs):
            raise ValueError(f"A window of audio is longer than {WINDOW_SECONDS} s.")
        with self._device.reserved(batch):
            return in_parts(batch, self._transcribe, self._device.room_mib(), lambda _: WINDOW_MIB)

    def _transcribe(self, batch: Batch) -> dict[int, bytes]:
        windows = {}
        detections = {row: self._threads.submit(self._find_speech, batch.inputs[row]) for row in batch.live()}
        for row, detection in detections.items():
            if batch.live([row]):
                unheard = [Stretch(speech)] if (speech := detection.result()) else []
                windows[row] = Window(len(batch.inputs[row]) / 2 / SAMPLE_RATE, unheard)
            detection.cancel()
        while rows := [row for row in batch.live(windows) if windows[row].unheard]:
            heard = self._hear(batch, {row: windows[row] for row in rows})
            samples = {row: windows[row].unheard[0].speech.samples for row in heard}
            for row, (written, language) in self._writers.write(batch, samples, heard).items():
                windows[row].take(heard[row], written, language)
        return {row: windows[row].result() for row in batch.live(windows)}

    def _hear(self, batch: Batch, windows: Mapping[int, Window]) -> dict[int, Heard]:
        """Listen to the first stretch of each window, and split it where its language changes.

        Given two languages at once, the models translate one of them or skip it.
        """
        stretches = {row: window.unheard[0] for row, window in windows.items()}
        samples = {row: stretch.speech.samples for row, stretch in stretches.items()}
        phrases = {row: it.speech.phrases if it.may_split else [] for row, it in stretches.items()}
        heard, split = self._writers.listen(batch, samples, phrases), {}
        for row, found in heard.items():
            if len(parts := _by_language(stretches[row].speech, found.phrase_languages)) > 1:
                windows[row].unheard[:1] = [Stretch(part, False, stretches[row].passes) for part in parts]
                split[row] = windows[row]
        return heard | self._hear(batch, split) if split else heard


def _is_invented(heard: Heard, written: Written, was_skipped: bool) -> bool:
    is_doubted = was_skipped or heard.no_speech > DOUBTED_NO_SPEECH
    if sum(len(word.text.encode()) for word in written.words) > FEW_BYTES:
        return is_doubted and written.sureness < UNSURE
    # The large Whispers never say that there is no speech, but they find no clear language in noise.
    return (is_doubted or heard.clarity < CLEAR_LANGUAGE) and written.sureness < SURE


def _by_language(speech: Speech, guesses: Sequence[tuple[str, float]]) -> list[Speech]:
    """A phrase that does not show its language goes with the nearest one that does."""
    telling = [
        position
        for position, ((start, end), (_, chance)) in enumerate(zip(speech.phrases, guesses, strict=False))
        if end - start >= TELLING_SECONDS and chance >= TELLING
    ]

    def language_of(phrase: int) -> str:
        return guesses[min(telling, key=lambda other: _samples_between(speech, phrase, other))][0]

    runs = (list(run) for _, run in groupby(range(len(guesses)), language_of)) if telling else ()
    return [Speech(speech.window, speech.spans[run[0] : run[-1] + 1]) for run in runs]


def _skipped(speech: Speech, words: Sequence[Word]) -> Iterator[Speech]:
    """A gap is narrowed to a pause where one is near, so that no word is heard twice."""
    pauses = [start for start, _ in speech.phrases]
    ends, starts = (
        [-WORD_SECONDS, *(it.end for it in words)],
        [*(it.start for it in words), speech.seconds + WORD_SECONDS],
    )
    for after, before in zip(ends, starts, strict=True):
        if before - after >= UNHEARD_SECONDS + WORD_SECONDS:
            start = min((pause for pause in pauses if 0 < pause - after < 1.2), default=after + WORD_SECONDS)
            end = max((pause for pause in pauses if 0 < before - pause < 1.2), default=before - WORD_SECONDS)
            if end - start > 1:
                yield speech.between(start, end)


def _samples_between(speech: Speech, one: int, other: int) -> int:
    (_, end), (start, _) = sorted((speech.spans[one], speech.spans[other]))
    return start - end
