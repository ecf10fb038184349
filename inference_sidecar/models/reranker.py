"""A query and a passage to the log-odds that the passage answers the query."""

import json
import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from inference_sidecar.batch import Batch
from inference_sidecar.models.bert import Array, Int8Encoder
from inference_sidecar.models.onnx import CORES, Switch, for_each_row, longest_first

# The weights whose scores were measured in int8: mmarco-mMiniLMv2-L12-H384-v1.
BEAR_INT8 = {"8c5e94c65d42671ab768023335943341ae03046be2dad8e4c0b94e67bb8ecddc"}


class Reranker:
    """The CPU profile's model runs in int8 on the CPU, and any other cross-encoder in transformers."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        folder, max_tokens = Path(parameters["path"]), int(parameters["max_tokens"])
        self._score: Callable[[Batch], dict[int, float]]
        if parameters["weights"] in BEAR_INT8 and (folder / "sentencepiece.bpe.model").exists():
            self._score = partial(_score_in_int8, Int8Encoder(folder), max_tokens, ThreadPoolExecutor(CORES))
        else:
            from inference_sidecar.models.cross_encoder import CrossEncoder  # imports torch

            self._score = CrossEncoder(parameters)
        if not math.isfinite(self._score(Batch([b'["A first query", "A first passage"]']))[0]):
            raise ValueError("The reranking model gives scores that are not finite.")

    def __call__(self, batch: Batch) -> dict[int, bytes]:
        return {row: json.dumps(score).encode() for row, score in self._score(batch).items()}


def _score_in_int8(
    encoder: Int8Encoder, max_tokens: int, threads: Executor, batch: Batch
) -> dict[int, float]:
    def linear(name: str, values: Array) -> Array:
        # Not `@`, whose threads would spin while the other rows need the cores.
        weight, bias = encoder.head[f"classifier.{name}.weight"], encoder.head[f"classifier.{name}.bias"]
        return np.einsum("ij,j->i", weight, values) + bias

    def score(pair: bytes, switch: Switch) -> float:
        query, passage = json.loads(pair)
        state = encoder.first_state(encoder.pair_tokens(query, passage, max_tokens), switch)
        return float(linear("out_proj", np.tanh(linear("dense", state)))[0])

    return for_each_row(batch, longest_first(batch), score, threads)
