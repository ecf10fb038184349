"""Windows of audio to timed text, with Whisper behind voice detection."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from inference_sidecar.batch import Batch
from inference_sidecar.contract import NO_SPEECH, SAMPLE_RATE, UNSURE
from inference_sidecar.models import timing
from inference_sidecar.models.beam_search import Hypothesis
from inference_sidecar.models.loading import GENERATIVE_DTYPE, load, location
from inference_sidecar.models.memory import in_its_turn
from inference_sidecar.models.timing import Word
from inference_sidecar.models.voice import Speech, VoiceDetector
from inference_sidecar.models.whisper import Heard, Whisper

MAX_TOKENS = 224
WINDOW_MIB = 120  # of GPU memory
# Whisper may skip a sentence, or stop early. Speech this long without a word gets another pass.
UNHEARD_SECONDS = 2.5
PASSES = 3
WORD_SECONDS = 0.4
# A phrase shows its language if it is this long, and the model this sure.
TELLING_SECONDS, TELLING = 1.5, 0.7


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

    def result(self) -> bytes:
        language = max(self.languages, key=self.languages.__getitem__, default="")
        segments = timing.segments(sorted(self.words, key=lambda word: word.start), self.seconds)
        return json.dumps({"language": language, "segments": segments}).encode()


class Transcriber:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._processor = WhisperProcessor.from_pretrained(location(parameters))
        self._model = load(WhisperForConditionalGeneration, parameters, GENERATIVE_DTYPE)
        beams, expected = int(parameters["beams"]), parameters["expected_languages"].split()
        self._whisper = Whisper(self._model, self._processor.feature_extractor, beams, MAX_TOKENS, expected)
        self._find_speech = VoiceDetector()
        self._threads = ThreadPoolExecutor(torch.get_num_threads())

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        return in_its_turn(batch, self._transcribe, WINDOW_MIB)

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
            for row, best in self._whisper.write(batch, heard).items():
                self._take_words(windows[row], windows[row].unheard.pop(0), heard[row], best)
        return {row: windows[row].result() for row in batch.live(windows)}

    def _hear(self, batch: Batch, windows: Mapping[int, Window]) -> dict[int, Heard]:
        """The first stretch of each. Told one language, Whisper would translate another, or skip it."""
        stretches = {row: window.unheard[0] for row, window in windows.items()}
        samples = {row: stretch.speech.samples for row, stretch in stretches.items()}
        phrases = {row: it.speech.phrases if it.may_split else [] for row, it in stretches.items()}
        heard, split = self._whisper.hear(batch, samples, phrases), {}
        for row, found in heard.items():
            if len(parts := _by_language(stretches[row].speech, found.phrase_languages)) > 1:
                windows[row].unheard[:1] = [Stretch(part, False, stretches[row].passes) for part in parts]
                split[row] = windows[row]
        return heard | self._hear(batch, split) if split else heard

    def _take_words(self, window: Window, stretch: Stretch, heard: Heard, best: Hypothesis) -> None:
        speech = stretch.speech
        is_doubted = heard.no_speech > NO_SPEECH or stretch.passes > 0
        if not best.tokens or (is_doubted and best.score < UNSURE):
            return
        times = timing.token_seconds(torch.stack(best.focus).float().cpu().numpy(), speech.seconds)
        words = list(self._words(best.tokens, times))
        window.words += (
            Word(it.text, speech.window_time(it.start), speech.window_time(it.end)) for it in words
        )
        window.languages[self._whisper.languages[heard.language]] += len(best.tokens)
        if stretch.passes + 1 < PASSES:
            window.unheard += (Stretch(part, passes=stretch.passes + 1) for part in _skipped(speech, words))

    def _words(self, tokens: list[int], times: list[float]) -> Iterator[Word]:
        """A token may hold half a character. Punctuation has no time of its own."""
        decode = partial(self._processor.tokenizer.decode, clean_up_tokenization_spaces=False)
        pieces = [decode([token]) for token in tokens]
        starts = [
            at
            for at, it in enumerate(pieces)
            if not at or it[:1] == " " or pieces[at - 1] in "\u3002\u3001\uff0c"
        ]
        for first, last in pairwise([*starts, len(tokens)]):
            spoken = [times[at] for at in range(first, last) if any(map(str.isalnum, pieces[at]))] or [
                times[first]
            ]
            yield Word(decode(tokens[first:last]), spoken[0], spoken[-1])


def _by_language(speech: Speech, guesses: Sequence[tuple[int, float]]) -> list[Speech]:
    """A phrase that does not show its language goes with the nearest one that does."""
    telling = [
        position
        for position, ((start, end), (_, chance)) in enumerate(zip(speech.phrases, guesses, strict=False))
        if end - start >= TELLING_SECONDS and chance >= TELLING
    ]

    def language_of(phrase: int) -> int:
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
