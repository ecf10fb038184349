"""Windows of audio to timed text, with Whisper behind voice detection."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import torch
from torch import Tensor
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models import timing
from inference_sidecar.models.beam_search import BeamSearch, Hypothesis
from inference_sidecar.models.loading import DEVICE, GENERATIVE_DTYPE, load, location
from inference_sidecar.models.timing import Word
from inference_sidecar.models.voice import Speech, VoiceDetector
from inference_sidecar.models.whisper_decoder import Audio, Decoder, listened

PROMPT_TOKENS = 4  # start, language, task, no timestamps
MAX_TOKENS = 224
# Whisper may skip a sentence, or stop early. Speech this long without a word gets another pass.
UNHEARD_SECONDS = 2.5
PASSES = 3
WORD_SECONDS = 0.4
# A phrase shows its language if it is this long, and the model this sure.
TELLING_SECONDS, TELLING = 1.5, 0.7
EXPECTED_LANGUAGE_BONUS = 2.0
# Whisper's own signs of text made up for noise.
NO_SPEECH, UNSURE = 0.6, -1.0


@dataclass
class Stretch:
    """Speech in one language."""

    speech: Speech
    may_split: bool = True
    passes: int = 0  # that have skipped it
    language: int = 0  # its token
    no_speech: float = 0.0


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
        self._find_speech = VoiceDetector()
        self._tokens = config = self._model.generation_config
        self._search = BeamSearch(config, int(parameters["beams"]), MAX_TOKENS)
        self._languages = {token: name.strip("<|>") for name, token in config.lang_to_id.items()}
        expected = [name in parameters["expected_languages"].split() for name in self._languages.values()]
        self._language_bonus = EXPECTED_LANGUAGE_BONUS * torch.tensor(expected, device=DEVICE)

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        windows = {}
        for row in batch.live():
            speech = self._find_speech(batch.inputs[row]) if batch.live([row]) else None
            windows[row] = Window(
                len(batch.inputs[row]) / 2 / SAMPLE_RATE, [Stretch(speech)] if speech else []
            )
        while rows := [row for row in batch.live(windows) if windows[row].unheard]:
            # One window at a time costs no speed, and lets a cancelled one stop alone.
            audio = {row: batch.attempt([row], lambda rows: self._encode(windows[rows[0]])) for row in rows}
            prompted = batch.attempt(rows, partial(self._prompt, windows, audio))
            for row, best in (self._search.run(batch, *prompted) if prompted else {}).items():
                self._take_words(windows[row], windows[row].unheard.pop(0), best)
        return {row: windows[row].result() for row in batch.live(windows)}

    def _encode(self, window: Window) -> Audio:
        stretch = window.unheard[0]
        extract = partial(self._processor.feature_extractor, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        audio = listened(
            self._model, extract(stretch.speech.samples).input_features.to(DEVICE, GENERATIVE_DTYPE)
        )
        if len(parts := self._by_language(stretch, audio)) > 1:
            # Told one language, Whisper would translate the other, or skip it.
            window.unheard[:1] = [Stretch(part, False, stretch.passes) for part in parts]
            return self._encode(window)
        return audio

    def _by_language(self, stretch: Stretch, audio: Audio) -> list[Speech]:
        """Sets its language. Each phrase is asked too, with the decoder deaf to the others."""
        speech = stretch.speech
        phrases = speech.phrases if stretch.may_split else []
        times = timing.SECONDS_PER_FRAME * torch.arange(audio[0][0].shape[2], device=DEVICE)
        heard = torch.stack([times >= 0, *((start <= times) & (times <= end) for start, end in phrases)])
        start = torch.full((len(heard),), self._tokens.decoder_start_token_id, device=DEVICE)
        logits, _ = Decoder(self._model, [audio], len(heard), 1).step(start, heard)
        stretch.no_speech = float(logits[0].softmax(dim=0)[self._tokens.no_timestamps_token_id - 1])
        chances, best = (logits[:, list(self._languages)] + self._language_bonus).softmax(dim=1).max(dim=1)
        stretch.language, *guesses = (list(self._languages)[index] for index in best.tolist())
        telling = [
            position
            for position, (start, end) in enumerate(phrases)
            if end - start >= TELLING_SECONDS and chances[position + 1] >= TELLING
        ]

        def language_of(phrase: int) -> int:
            return guesses[min(telling, key=lambda other: _samples_between(speech, phrase, other))]

        runs = (list(run) for _, run in groupby(range(len(phrases)), language_of)) if telling else ()
        return [Speech(speech.window, speech.spans[run[0] : run[-1] + 1]) for run in runs]

    def _prompt(
        self, windows: Mapping[int, Window], audio: Mapping[int, Any], rows: list[int]
    ) -> tuple[list[int], Decoder, tuple[Tensor, Tensor]]:
        beams, config = self._search.beams, self._tokens
        decoder = Decoder(self._model, [audio[row] for row in rows], beams, PROMPT_TOKENS + MAX_TOKENS)
        task = (config.task_to_id["transcribe"], config.no_timestamps_token_id)
        prompts = [[config.decoder_start_token_id, windows[row].unheard[0].language, *task] for row in rows]
        for tokens in torch.tensor(prompts, device=DEVICE).repeat_interleave(beams, dim=0).T:
            output = decoder.step(tokens)
        return rows, decoder, output

    def _take_words(self, window: Window, stretch: Stretch, best: Hypothesis) -> None:
        speech = stretch.speech
        is_doubted = stretch.no_speech > NO_SPEECH or stretch.passes > 0
        if not best.tokens or (is_doubted and best.score < UNSURE):
            return
        times = timing.token_seconds(torch.stack(best.focus).float().cpu().numpy(), speech.seconds)
        words = list(self._words(best.tokens, times))
        window.words += (
            Word(it.text, speech.window_time(it.start), speech.window_time(it.end)) for it in words
        )
        window.languages[self._languages[stretch.language]] += len(best.tokens)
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
