"""Text to unit vectors."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from inference_sidecar.batch import Batch
from inference_sidecar.models.bert import Int8Encoder
from inference_sidecar.models.onnx import CORES, Switch, for_each_row, longest_first

# The weights whose vectors were measured in int8: granite-embedding-107m-multilingual.
BEAR_INT8 = {"9fed8f9d2f99191296c142d970a54a1b529daa71a35114a2afffe38d77a8d60c"}


class Embedder:
    """The default model runs in int8 on the CPU of every machine, and any other in sentence-transformers."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        folder = Path(parameters["path"])
        self._embed: Callable[[Batch], dict[int, bytes]]
        if parameters["weights"] in BEAR_INT8 and (folder / "sentencepiece.bpe.model").exists():
            self._embed = partial(_embed_in_int8, Int8Encoder(folder), ThreadPoolExecutor(CORES))
        else:
            from inference_sidecar.models.sentence_model import SentenceModel  # imports torch

            self._embed = SentenceModel(parameters)
        if not np.isfinite(np.frombuffer(self(Batch([b"A first text"]))[0], np.float32)).all():
            raise ValueError("The embedding model gives vectors that are not finite.")

    def __call__(self, batch: Batch) -> dict[int, bytes]:
        return self._embed(batch)


def _embed_in_int8(encoder: Int8Encoder, threads: Executor, batch: Batch) -> dict[int, bytes]:
    def embed(text: bytes, switch: Switch) -> bytes:
        state = encoder.first_state(encoder.tokens(text.decode()), switch)
        return (state / np.linalg.norm(state)).tobytes()

    return for_each_row(batch, longest_first(batch), embed, threads)
