"""Samples to timed words: Whisper's encoder, its guess at the language, and the search."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models.device import Device
from inference_sidecar.models.loading import leave_on_disk, load
from inference_sidecar.models.replay import Recorder, recorder_for
from inference_sidecar.models.speech.beam_search import BeamSearch, Hypothesis
from inference_sidecar.models.speech.timing import SECONDS_PER_FRAME, Token, Written, token_seconds, words_of
from inference_sidecar.models.speech.whisper_decoder import Audio, Decoder, listened

MAX_TOKENS = 224
PROMPT_TOKENS = 4  # start, language, task, no timestamps
EXPECTED_LANGUAGE_BONUS = 2.0
# On a CPU, one window at a time costs no speed, and lets a cancelled one stop alone.
ENCODED_AT_ONCE = {"cpu": 1, "cuda": 16}


@dataclass(frozen=True)
class Heard:
    """A window after the encoder."""

    audio: Audio  # empty if the model only listens
    seconds: float
    no_speech: float
    clarity: float  # the chance of the likeliest language, with none expected
    chances: dict[str, float]  # of each language, by its code
    phrase_languages: list[tuple[str, float]]  # the likeliest of each phrase, with its chance

    @property
    def language(self) -> str:
        return self.likeliest_of(self.chances)

    def likeliest_of(self, languages: Collection[str]) -> str:
        return max(languages, key=lambda code: self.chances.get(code, 0))

    def chance_of(self, languages: Collection[str]) -> float:
        return sum(self.chances.get(code, 0) for code in languages)


class Whisper:
    def __init__(
        self,
        model: Any,
        processor: Any,
        beams: int,
        max_tokens: int = MAX_TOKENS,
        expected_languages: Collection[str] = (),
        recorder: Recorder | None = None,
    ) -> None:
        self._model, self._processor, self._recorder = model, processor, recorder
        self._config, self._max_length = model.generation_config, PROMPT_TOKENS + max_tokens
        self._search = BeamSearch(self._config, beams, max_tokens)
        self._languages = {name.strip("<|>"): token for name, token in self._config.lang_to_id.items()}
        expected = [name in expected_languages for name in self._languages]
        self._language_bonus = EXPECTED_LANGUAGE_BONUS * torch.tensor(expected, device=model.device)

    @classmethod
    def load(cls, folder: str, device: Device, beams: int, expected_languages: Collection[str]) -> "Whisper":
        model = load(WhisperForConditionalGeneration, folder, device, in_int8=".")
        if device.uses_onednn:
            leave_on_disk(model, "model.decoder.embed_tokens.weight", folder)
        processor = WhisperProcessor.from_pretrained(folder)
        return cls(model, processor, beams, MAX_TOKENS, expected_languages, recorder_for(model))

    def hear(
        self,
        batch: Batch,
        samples: Mapping[int, NDArray[Any]],
        phrases: Mapping[int, Sequence[tuple[float, float]]],
        to_write: bool = True,
    ) -> dict[int, Heard]:
        """Encode each row and tell its languages. What is not `to_write` needs no memory afterwards."""
        rows, size = list(samples), ENCODED_AT_ONCE[self._model.device.type]
        heard: dict[int, Heard] = {}
        for start in range(0, len(rows), size):
            heard |= (
                batch.attempt(rows[start : start + size], partial(self._hear, samples, phrases, to_write))
                or {}
            )
        return heard

    def write(self, batch: Batch, heard: Mapping[int, Heard]) -> dict[int, Written]:
        return {row: self._written(best, heard[row]) for row, best in self.search(batch, heard).items()}

    def search(self, batch: Batch, heard: Mapping[int, Heard]) -> dict[int, Hypothesis]:
        prompted = batch.attempt(heard, partial(self._prompt, heard))
        return self._search.run(batch, *prompted) if prompted else {}

    def _written(self, best: Hypothesis, heard: Heard) -> Written:
        times = (
            token_seconds(torch.stack(best.focus).float().cpu().numpy(), heard.seconds) if best.tokens else []
        )
        tokens = [Token(token, time) for token, time in zip(best.tokens, times, strict=True)]
        decode = partial(self._processor.tokenizer.decode, clean_up_tokenization_spaces=False)
        return Written(words_of(tokens, decode), best.score)

    def _hear(
        self,
        samples: Mapping[int, NDArray[Any]],
        phrases: Mapping[int, Sequence[tuple[float, float]]],
        to_write: bool,
        rows: list[int],
    ) -> dict[int, Heard]:
        """The language is asked for the whole, and for each phrase with the decoder deaf to the others."""
        model, device = self._model, self._model.device
        extract = partial(
            self._processor.feature_extractor,
            sampling_rate=SAMPLE_RATE,
            return_tensors="pt",
            device=str(device),
        )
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
        codes, tokens = list(self._languages), list(self._languages.values())
        chances = (logits[..., tokens] + self._language_bonus).softmax(dim=2).cpu()
        clarity = logits[:, 0, tokens].softmax(dim=1).amax(dim=1).tolist()
        heard = {}
        for at, row in enumerate(rows):
            whole, *of_phrases = chances[at, : 1 + len(phrases[row])]
            heard[row] = Heard(
                audio[at] if to_write else [],
                len(samples[row]) / SAMPLE_RATE,
                no_speech[at],
                clarity[at],
                dict(zip(codes, whole.tolist(), strict=True)),
                [(codes[it.argmax()], float(it.max())) for it in of_phrases],
            )
        return heard

    def _prompt(
        self, heard: Mapping[int, Heard], rows: list[int]
    ) -> tuple[list[int], Decoder, tuple[Tensor, Tensor]]:
        beams, config = self._search.beams, self._config
        decoder = Decoder(
            self._model, [heard[row].audio for row in rows], beams, self._max_length, self._recorder
        )
        task = (config.task_to_id["transcribe"], config.no_timestamps_token_id)
        prompts = [
            [config.decoder_start_token_id, self._languages[heard[row].language], *task] for row in rows
        ]
        for tokens in torch.tensor(prompts, device=self._model.device).repeat_interleave(beams, dim=0).T:
            output = decoder.step(tokens.contiguous())
        return rows, decoder, output
