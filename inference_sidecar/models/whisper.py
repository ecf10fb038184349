"""Samples to tokens: Whisper's encoder, its guess at the language, and the search."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models.beam_search import BeamSearch, Hypothesis
from inference_sidecar.models.replay import RECORDER, Recorder
from inference_sidecar.models.timing import SECONDS_PER_FRAME
from inference_sidecar.models.whisper_decoder import Audio, Decoder, listened

PROMPT_TOKENS = 4  # start, language, task, no timestamps
EXPECTED_LANGUAGE_BONUS = 2.0
# On a CPU, one window at a time costs no speed, and lets a cancelled one stop alone.
ENCODED_AT_ONCE = {"cpu": 1, "cuda": 16}


@dataclass(frozen=True)
class Heard:
    """A window after the encoder. Languages are tokens."""

    audio: Audio
    no_speech: float
    language: int
    phrase_languages: list[tuple[int, float]]  # each with its chance


class Whisper:
    def __init__(
        self,
        model: Any,
        extractor: Any,
        beams: int,
        max_tokens: int,
        expected_languages: Collection[str] = (),
        recorder: Recorder | None = RECORDER,
    ) -> None:
        self._model, self._extractor, self._recorder = model, extractor, recorder
        self._config, self._max_length = model.generation_config, PROMPT_TOKENS + max_tokens
        self._search = BeamSearch(self._config, beams, max_tokens)
        self.languages = {token: name.strip("<|>") for name, token in self._config.lang_to_id.items()}
        expected = [name in expected_languages for name in self.languages.values()]
        self._language_bonus = EXPECTED_LANGUAGE_BONUS * torch.tensor(expected, device=model.device)

    def hear(
        self,
        batch: Batch,
        samples: Mapping[int, NDArray[Any]],
        phrases: Mapping[int, Sequence[tuple[float, float]]],
    ) -> dict[int, Heard]:
        rows, size = list(samples), ENCODED_AT_ONCE[self._model.device.type]
        heard: dict[int, Heard] = {}
        for start in range(0, len(rows), size):
            heard |= batch.attempt(rows[start : start + size], partial(self._hear, samples, phrases)) or {}
        return heard

    def write(self, batch: Batch, heard: Mapping[int, Heard]) -> dict[int, Hypothesis]:
        prompted = batch.attempt(heard, partial(self._prompt, heard))
        return self._search.run(batch, *prompted) if prompted else {}

    def _hear(
        self,
        samples: Mapping[int, NDArray[Any]],
        phrases: Mapping[int, Sequence[tuple[float, float]]],
        rows: list[int],
    ) -> dict[int, Heard]:
        """The language is asked for the whole, and for each phrase with the decoder deaf to the others."""
        model, device = self._model, self._model.device
        extract = partial(self._extractor, sampling_rate=SAMPLE_RATE, return_tensors="pt", device=str(device))
        audio = listened(
            model, extract([samples[row] for row in rows]).input_features.to(device, model.dtype)
        )
        count = 1 + max(len(phrases[row]) for row in rows)
        everything = [(0.0, float("inf"))]
        bounds = torch.tensor(
            [[*everything, *phrases[row], *everything * count][:count] for row in rows], device=device
        )
        times = SECONDS_PER_FRAME * torch.arange(audio[0][0][0].shape[2], device=device)
        audible = (bounds[..., :1] <= times) & (times <= bounds[..., 1:])
        start = torch.full((len(rows) * count,), self._config.decoder_start_token_id, device=device)
        logits = (
            Decoder(model, audio, count, 1).compute(start, audible[:, None])[0].view(len(rows), count, -1)
        )
        no_speech = logits[:, 0].softmax(dim=1)[:, self._config.no_timestamps_token_id - 1].tolist()
        tokens = torch.tensor(list(self.languages), device=device)
        chances, best = (logits[..., tokens] + self._language_bonus).softmax(dim=2).max(dim=2)
        guesses = (
            list(zip(*window, strict=True))
            for window in zip(tokens[best].tolist(), chances.tolist(), strict=True)
        )
        return {
            row: Heard(audio[at], no_speech[at], own[0][0], own[1 : 1 + len(phrases[row])])
            for at, (row, own) in enumerate(zip(rows, guesses, strict=True))
        }

    def _prompt(
        self, heard: Mapping[int, Heard], rows: list[int]
    ) -> tuple[list[int], Decoder, tuple[Tensor, Tensor]]:
        beams, config = self._search.beams, self._config
        decoder = Decoder(
            self._model, [heard[row].audio for row in rows], beams, self._max_length, self._recorder
        )
        task = (config.task_to_id["transcribe"], config.no_timestamps_token_id)
        prompts = [[config.decoder_start_token_id, heard[row].language, *task] for row in rows]
        for tokens in torch.tensor(prompts, device=self._model.device).repeat_interleave(beams, dim=0).T:
            output = decoder.step(tokens.contiguous())
        return rows, decoder, output
