"""Any checkpoint that classifies a pair of texts with one logit."""

import json
from collections.abc import Mapping
from functools import partial

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from inference_sidecar.batch import Batch
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.loading import load

PAIR_MIB = 30  # of GPU memory


class CrossEncoder:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._device, folder = Device(parameters), parameters["path"]
        self._model = load(AutoModelForSequenceClassification, folder, self._device)
        if self._model.config.num_labels != 1:
            raise ValueError("A reranker must be a cross-encoder with one label.")
        self._tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        self._max_tokens = min(int(parameters["max_tokens"]), self._tokenizer.model_max_length)

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, float]:
        def compute(part: Batch) -> dict[int, float]:
            return part.attempt(part.live(), partial(self._score, part)) or {}

        return in_parts(batch, compute, self._device.room_mib(), lambda _: PAIR_MIB)

    def _score(self, batch: Batch, rows: list[int]) -> dict[int, float]:
        pairs = [json.loads(batch.inputs[row]) for row in rows]
        tokens = self._tokenizer(
            pairs, padding=True, truncation=True, max_length=self._max_tokens, return_tensors="pt"
        )
        logits = self._model(**tokens.to(self._device.name)).logits
        return dict(zip(rows, logits[:, 0].tolist(), strict=True))
