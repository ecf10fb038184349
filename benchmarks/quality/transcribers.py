"""The peers for speech, each a function from samples to text."""

import os
import warnings
from functools import cached_property, partial

import numpy as np
import torch
from ctranslate2.converters import TransformersConverter
from faster_whisper import BatchedInferencePipeline, WhisperModel
from faster_whisper.vad import VadOptions, collect_chunks, get_speech_timestamps
from transformers import AutoProcessor, ParakeetForTDT

from tests.support.media import RATE

PARAKEET, TURBO = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-large-v3-turbo"
DTYPE = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32

warnings.filterwarnings("ignore", "Using the model-agnostic default")


class Transcribers:
    """They are all behind voice detection, as we are."""

    def __init__(self, folder):
        self._folder = folder
        self.by_name = {
            "transformers, 30 s chunks in batches of 8": partial(self._parakeet, 30, 8),
            "transformers, 30 s chunks in batches of 2": partial(self._parakeet, 30, 2),
            "transformers, single phrases in batches of 4": partial(self._parakeet, 0, 4),
            "faster-whisper turbo int8, batched and greedy": self._turbo,
        }

    @cached_property
    def _parakeet_model(self):
        return AutoProcessor.from_pretrained(PARAKEET), ParakeetForTDT.from_pretrained(PARAKEET, dtype=DTYPE)

    def _parakeet(self, chunk_seconds, batch_size, samples):
        """Chunks of like length share a batch."""
        (processor, model), audio = self._parakeet_model, samples / np.float32(32768)
        spans = get_speech_timestamps(
            audio, VadOptions(max_speech_duration_s=30, min_silence_duration_ms=160)
        )
        chunks = [it for it in collect_chunks(audio, spans, max_duration=chunk_seconds)[0] if len(it)]
        order, texts = sorted(range(len(chunks)), key=lambda at: len(chunks[at])), {}
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            inputs = processor([chunks[at] for at in batch], sampling_rate=RATE, return_tensors="pt")
            tokens = model.generate(**inputs.to(DTYPE)).sequences
            texts |= zip(batch, processor.batch_decode(tokens, skip_special_tokens=True), strict=True)
        return " ".join(texts[at] for at in sorted(texts))

    @cached_property
    def _turbo_pipeline(self):
        converted, files = (
            str(self._folder / "faster-whisper"),
            ["tokenizer.json", "preprocessor_config.json"],
        )
        TransformersConverter(TURBO, copy_files=files).convert(converted, quantization="int8", force=True)
        threads = len(os.sched_getaffinity(0))
        return BatchedInferencePipeline(WhisperModel(converted, compute_type="int8", cpu_threads=threads))

    def _turbo(self, samples):
        segments, _ = self._turbo_pipeline.transcribe(
            samples / np.float32(32768), multilingual=True, beam_size=1
        )
        return " ".join(segment.text for segment in segments)
