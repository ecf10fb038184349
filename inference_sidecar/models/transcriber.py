"""Windows of audio to timed text, with Whisper behind voice detection."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from transformers import (
    LogitsProcessorList,
    SuppressTokensLogitsProcessor,
    WhisperForConditionalGeneration,
    WhisperProcessor,
    WhisperTimeStampLogitsProcessor,
)

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models.decoding import Prefill, greedy
from inference_sidecar.models.loading import DEVICE, GENERATIVE_DTYPE, load, location
from inference_sidecar.models.voice import Speech, VoiceDetector

SECONDS_PER_TIMESTAMP = 0.02
PROMPT_TOKENS = 3  # start, language, task
MAX_TOKENS = 224
# Whisper may stop before a window's end. Any more speech than this gets another pass.
UNHEARD_SECONDS = 1.5


@dataclass
class Window:
    speech: Speech
    heard_until: float = 0.0
    language: str = ""
    segments: list[dict[str, Any]] = field(default_factory=list)


class Transcriber:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._processor = WhisperProcessor.from_pretrained(location(parameters))
        self._model = load(WhisperForConditionalGeneration, parameters, GENERATIVE_DTYPE)
        self._find_speech = VoiceDetector()
        self._tokens = config = self._model.generation_config
        self._languages = {token: name.strip("<|>") for name, token in config.lang_to_id.items()}
        self._constrain: Any = LogitsProcessorList(
            [
                SuppressTokensLogitsProcessor(config.suppress_tokens, device=str(DEVICE)),
                WhisperTimeStampLogitsProcessor(config, begin_index=PROMPT_TOKENS),
            ]
        )

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        results: dict[int, bytes] = {}
        windows: dict[int, Window] = {}
        for row in batch.live():
            if batch.live([row]) and (speech := self._find_speech(batch.inputs[row])):
                windows[row] = Window(speech)
            else:
                results[row] = _result("", [])
        while windows:
            written = self._listen(batch, windows)
            windows = {row: windows[row] for row in written}
            for row, tokens in written.items():
                if self._take_segments(windows[row], tokens):
                    window = windows.pop(row)
                    results[row] = _result(window.language, window.segments)
        return {row: results[row] for row in batch.live(results)}

    def _listen(self, batch: Batch, windows: Mapping[int, Window]) -> dict[int, list[int]]:
        # One window at a time costs no speed, and lets a cancelled one stop alone.
        encoded = {row: batch.attempt([row], lambda rows: self._encode(windows[rows[0]])) for row in windows}
        prefill = batch.attempt(windows, partial(self._prefill, windows, encoded))
        if prefill is None:
            return {}
        return greedy(batch, prefill, [self._tokens.eos_token_id], MAX_TOKENS, self._constrain)

    def _encode(self, window: Window) -> Any:
        samples = window.speech.samples[round(window.heard_until * SAMPLE_RATE) :]
        features = self._processor.feature_extractor(
            samples, sampling_rate=SAMPLE_RATE, return_tensors="pt"
        ).input_features
        return self._model.model.encoder(features.to(DEVICE, GENERATIVE_DTYPE)).last_hidden_state

    def _prefill(self, windows: Mapping[int, Window], encoded: Mapping[int, Any], rows: list[int]) -> Prefill:
        audio = torch.cat([encoded[row] for row in rows])
        cache = None

        def decode(new_tokens: torch.Tensor) -> torch.Tensor:
            nonlocal cache
            # After the first call the cache holds the audio, and only this tensor's shape is read.
            output = self._model(
                encoder_outputs=(audio[: len(new_tokens)],),
                decoder_input_ids=new_tokens,
                cache=cache,
                use_cache=True,
            )
            cache = output.cache
            logits: torch.Tensor = output.logits[:, -1]
            return logits

        start = torch.full((len(rows), 1), self._tokens.decoder_start_token_id, device=DEVICE)
        candidates = torch.tensor(list(self._languages), device=DEVICE)
        languages = candidates[decode(start)[:, candidates].argmax(dim=-1, keepdim=True)]
        for row, token in zip(rows, languages.flatten().tolist(), strict=True):
            windows[row].language = windows[row].language or self._languages[token]
        task = torch.full_like(start, self._tokens.task_to_id["transcribe"])
        tokens = torch.cat([start, languages, task], dim=1)
        logits = decode(tokens[:, 1:])
        return Prefill(rows, tokens, logits, cache, lambda so_far, _: decode(so_far[:, -1:]))

    def _take_segments(self, window: Window, tokens: list[int]) -> bool:
        """Add one pass's segments to the window. True if nothing is left to hear."""
        first_timestamp = self._tokens.no_timestamps_token_id + 1
        begun = start = window.heard_until
        words: list[int] = []
        for token in tokens:
            if token < first_timestamp:
                words.append(token)
                continue
            time = begun + (token - first_timestamp) * SECONDS_PER_TIMESTAMP
            if words:
                self._add_segment(window, start, time, words)
            start, words = time, []
        advanced = window.heard_until > begun + 1
        if advanced and window.speech.seconds - window.heard_until > UNHEARD_SECONDS:
            return False
        self._add_segment(window, start, window.speech.seconds, words)
        return True

    def _add_segment(self, window: Window, start: float, end: float, words: list[int]) -> None:
        window.heard_until = end
        text = self._processor.tokenizer.decode(words, skip_special_tokens=True).strip()
        if text and start < window.speech.seconds:
            begins = window.speech.window_time(start, starts=True)
            ends = max(begins, window.speech.window_time(end, starts=False))
            window.segments.append({"start": begins, "end": ends, "text": text})


def _result(language: str, segments: list[dict[str, Any]]) -> bytes:
    return json.dumps({"language": language, "segments": segments}).encode()
