"""Text to unit vectors, with a sentence-transformers checkpoint."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils.hub import cached_file

from inference_sidecar.batch import Batch
from inference_sidecar.models.loading import DEVICE, load, location
from inference_sidecar.models.memory import in_parts

MAX_TOKENS = 512
TEXT_MIB = 30  # of GPU memory


class Embedder:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(location(parameters))
        # No int8, and float32 between layers: an index must not depend on the hardware that filled it.
        self._model = load(AutoModel, parameters, torch.float32)
        pooling_file = cached_file(location(parameters), "1_Pooling/config.json")
        pooling = json.loads(Path(str(pooling_file)).read_bytes())
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        if not (self._first_token_only or pooling.get("pooling_mode_mean_tokens")):
            raise ValueError("The embedding model must use CLS or mean pooling.")
        if self._first_token_only and self._model.config.model_type in ("bert", "roberta", "xlm-roberta"):
            # After the last attention, no other token matters.
            after_attention = self._model.encoder.layer[-1].attention.output
            after_attention.register_forward_pre_hook(lambda _, inputs: tuple(it[:, :1] for it in inputs))

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        return in_parts(
            batch, lambda part: part.attempt(part.live(), partial(self._embed, part)) or {}, TEXT_MIB
        )

    def _embed(self, batch: Batch, rows: list[int]) -> dict[int, bytes]:
        encoded = self._tokenizer(
            [batch.inputs[row].decode() for row in rows],
            padding=True,
            pad_to_multiple_of=16,  # each new shape costs the CPU a kernel to compile
            truncation=True,
            max_length=min(MAX_TOKENS, self._tokenizer.model_max_length),
            split_special_tokens=True,  # "</s>" on a slide is text
            return_tensors="pt",
        ).to(DEVICE)
        states = self._model(**encoded).last_hidden_state
        if self._first_token_only:
            pooled = states[:, 0]
        else:
            pooled = (states * encoded["attention_mask"][..., None]).sum(dim=1)
        vectors = torch.nn.functional.normalize(pooled).cpu().numpy()
        return {row: vector.tobytes() for row, vector in zip(rows, vectors, strict=True)}
