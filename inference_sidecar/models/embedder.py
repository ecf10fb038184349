"""Text to unit vectors."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from inference_sidecar.batch import Batch
from inference_sidecar.models.bert import Int8Encoder

# The weights whose vectors were measured in int8: granite-embedding-107m-multilingual.
BEAR_INT8 = {"9fed8f9d2f99191296c142d970a54a1b529daa71a35114a2afffe38d77a8d60c"}


class Embedder:
    """The default model runs in int8 on the CPU of every machine, and any other in sentence-transformers."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        folder = Path(parameters["path"])
        self._embed: Callable[[Batch], dict[int, bytes]]
        if parameters["weights"] in BEAR_INT8 and (folder / "sentencepiece.bpe.model").exists():
            self._embed = partial(_embed_in_int8, Int8Encoder(folder))
        else:
            from inference_sidecar.models.sentence_model import SentenceModel  # imports torch

            self._embed = SentenceModel(parameters)
        if not np.isfinite(np.frombuffer(self(Batch([b"A first text"]))[0], np.float32)).all():
            raise ValueError("The embedding model gives vectors that are not finite.")

    def __call__(self, batch: Batch) -> dict[int, bytes]:
        return self._embed(batch)


def _embed_in_int8(encoder: Int8Encoder, batch: Batch) -> dict[int, bytes]:
    def embed(rows: list[int]) -> dict[int, bytes]:
        rows = sorted(rows, key=lambda row: -len(batch.inputs[row]))  # so that the cores finish together
        states = encoder.session.map(encoder.first_state, [batch.inputs[row].decode() for row in rows])
        return {
            row: (state / np.linalg.norm(state)).tobytes() for row, state in zip(rows, states, strict=True)
        }

    return batch.attempt(batch.live(), embed) or {}
