"""An XLM-RoBERTa encoder in int8 for ONNX Runtime, built from its checkpoint.

It needs no torch, which would take seconds to import and half a gigabyte in each model's process.
"""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import ml_dtypes  # also lets safetensors read bfloat16
import numpy as np
import sentencepiece
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from inference_sidecar.models.onnx import Session, Switch

Array = NDArray[Any]

WEIGHTS_FILE = "model.safetensors"
WORDS = "embeddings.word_embeddings.weight"
START, END, UNKNOWN = 0, 2, 3
FIRST_POSITION = 2
CACHED_ROWS = 10_000
# With 7 bits, a CPU without VNNI cannot overflow, so all CPUs give the same vectors.
WEIGHT_LEVELS = 63
# A layer norm's gains make a few channels huge, and the others would be left with few levels.
# This power of the gains is moved from the activations into the weights, as in SmoothQuant.
SMOOTHING = 0.75
CONTRIBUTED = "com.microsoft"


class Int8Encoder:
    """Gives the state of each text's first token. One text at a time, so with no padding."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        # A fifth of the memory that the same vocabulary takes in `tokenizers`. It knows no special tokens.
        self._pieces = sentencepiece.SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        with safe_open(folder / WEIGHTS_FILE, "numpy", backend="pread") as file:
            names = {name.removeprefix("roberta."): name for name in file.keys()}  # noqa: SIM118  # not a dict
            self._words = _Table(folder / WEIGHTS_FILE, names.pop(WORDS))  # most of the weights
            weights = {short: file.get_tensor(name).astype(np.float32) for short, name in names.items()}
        self.head = {name: values for name, values in weights.items() if name.startswith("classifier.")}
        self._places = (
            weights["embeddings.position_embeddings.weight"][FIRST_POSITION:]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self._session = Session(_Graph(config, weights).serialised(), threads=1)

    def tokens(self, text: str) -> list[int]:
        return [START, *self._encoded(text)[: len(self._places) - 2], END]

    def pair_tokens(self, first: str, second: str, limit: int) -> list[int]:
        """Return at most `limit` tokens for two texts, of which the first gets half at most."""
        start = [START, *self._encoded(first)[: limit // 2], END, END]
        return [*start, *self._encoded(second)[: limit - len(start) - 1], END]

    def _encoded(self, text: str) -> list[int]:
        return [piece + 1 if piece else UNKNOWN for piece in self._pieces.encode(text)]

    def first_state(self, tokens: list[int], switch: Switch) -> Array:
        embedded = self._words.rows(tokens) + self._places[: len(tokens)]
        return self._session.run(embedded[None], switch)[0, 0]


class _Table:
    """A matrix in a safetensors file, read row by row. Mapped, most of it would soon count as ours."""

    def __init__(self, file: Path, name: str) -> None:
        self._file = file.open("rb")
        size = int.from_bytes(self._file.read(8), "little")
        header = json.loads(self._file.read(size))[name]
        self._start = 8 + size + header["data_offsets"][0]
        self._dtype = np.dtype({"BF16": ml_dtypes.bfloat16, "F32": np.float32}[header["dtype"]])
        self._row_bytes = header["shape"][1] * self._dtype.itemsize
        self._row = lru_cache(CACHED_ROWS)(self._read)

    def _read(self, row: int) -> bytes:
        return os.pread(self._file.fileno(), self._row_bytes, self._start + row * self._row_bytes)

    def rows(self, numbers: list[int]) -> Array:
        joined = np.frombuffer(b"".join(map(self._row, numbers)), self._dtype)
        return joined.astype(np.float32).reshape(len(numbers), -1)


class _Graph:
    """The encoder's layers, from the sum of the embeddings on. Values go by name."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        states, norm = self._normalised("input", "embeddings.LayerNorm")
        for number in range(count := self._config["num_hidden_layers"]):
            states, norm = self._layer(f"encoder.layer.{number}", states, norm, is_last=number == count - 1)
        shape: list[int | str] = [1, "tokens", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(states, TensorProto.FLOAT, None)],
            self._constants,
        )
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIBUTED, 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=versions).SerializeToString()

    def _layer(self, layer: str, states: str, norm: str, is_last: bool) -> tuple[str, str]:
        keys, values = (self._linear(states, f"{layer}.attention.self.{it}", norm) for it in ("key", "value"))
        if is_last:  # from here on, only the first token matters
            states = self._node("Slice", states, *np.array([[0], [1], [1]]))
        queries = self._linear(states, f"{layer}.attention.self.query", norm)
        heads = self._config["num_attention_heads"]
        mixed = self._node("MultiHeadAttention", queries, keys, values, domain=CONTRIBUTED, num_heads=heads)
        states = self._node("Add", states, self._linear(mixed, f"{layer}.attention.output.dense"))
        states, norm = self._normalised(states, f"{layer}.attention.output.LayerNorm")
        wide = self._node(
            "Gelu", self._linear(states, f"{layer}.intermediate.dense", norm), domain=CONTRIBUTED
        )
        states = self._node("Add", states, self._linear(wide, f"{layer}.output.dense"))
        return self._normalised(states, f"{layer}.output.LayerNorm")

    def _normalised(self, values: str, norm: str) -> tuple[str, str]:
        gain, bias, epsilon = *self._parameters(norm), self._config["layer_norm_eps"]
        return self._node("LayerNormalization", values, gain, bias, epsilon=epsilon), norm

    def _linear(self, values: str, name: str, after_norm: str = "") -> str:
        weight, bias = self._parameters(name)
        if after_norm:
            gains = np.abs(self._parameters(after_norm)[0]) ** SMOOTHING
            values, weight = self._node("Mul", values, 1 / gains), weight * gains
        scales = np.abs(weight).max(axis=1) / np.float32(WEIGHT_LEVELS)
        whole = np.round(weight.T / scales).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", values, whole, scales, "", bias, domain=CONTRIBUTED)

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, operation: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [it if isinstance(it, str) else self._constant(it) for it in inputs]
        self._nodes.append(
            helper.make_node(operation, names, [output := f"v{len(self._nodes)}"], **attributes)
        )
        return output

    def _constant(self, values: Array) -> str:
        self._constants.append(numpy_helper.from_array(values, name := f"c{len(self._constants)}"))
        return name
