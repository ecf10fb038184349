"""Faster layers for x86 CPUs. torch's default matrix products reach a third of oneDNN's speed on AMD's."""

import re
from itertools import product
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import GELUTanh

from inference_sidecar.batch import checkpoint

CAPABILITIES = torch.cpu.get_capabilities()
HAS_ONEDNN = bool(CAPABILITIES.get("avx2")) and torch.backends.mkldnn.is_available()
# Other CPUs emulate these, many times slower than float32.
HAS_BFLOAT16 = HAS_ONEDNN and bool(CAPABILITIES.get("avx512_bf16"))
HAS_INT8 = HAS_ONEDNN and bool(CAPABILITIES.get("avx512_vnni"))
ATTENTION = "onednn"
LONG_SEQUENCE = 512

_plain_attention = AttentionInterface()["sdpa"]


class FastLinear(torch.nn.Module):
    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias  # only so that the model finds them


class PackedLinear(FastLinear):
    """Its weights are laid out for oneDNN once, and not at each call."""

    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__(plain)
        self._dtype = torch.bfloat16 if HAS_BFLOAT16 else plain.weight.dtype
        self._packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach().to(self._dtype), None)
        self._bias = None if plain.bias is None else plain.bias.detach().to(self._dtype)

    def forward(self, values: Tensor) -> Tensor:
        result = torch.ops.mkldnn._linear_pointwise(
            values.to(self._dtype), self._packed, self._bias, "none", [], ""
        )
        return result.to(values.dtype)


class Int8Linear(FastLinear):
    """Each weight row and each token has its own scale, so a batch-mate cannot change a result."""

    _latest: tuple[Tensor, Tensor, Tensor] | None = None  # queries, keys and values share their input

    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__(plain)
        weights, scales = _quantised(plain.weight.detach().float())
        self._packed = torch.ops.onednn.qlinear_prepack(weights, None)
        self._scales, self._zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        if not Int8Linear._latest or Int8Linear._latest[0] is not values:
            signed, scales = _quantised(values)
            # With signed inputs, oneDNN falls back to a kernel that is thousands of times slower.
            Int8Linear._latest = (values, signed.view(torch.uint8).bitwise_xor_(128), scales)
        _, whole, scales = Int8Linear._latest
        weights = (self._packed, self._scales, self._zeros)
        result = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *weights, None, 1.0, 0, values.dtype, "none", [], ""
        )
        return (
            result.mul_(scales) if self.bias is None else torch.addcmul(self.bias, result, scales, out=result)
        )


def _quantised(values: Tensor) -> tuple[Tensor, Tensor]:
    scales = values.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-6) / 126
    return (values / scales).round_().to(torch.int8), scales


def pack(model: torch.nn.Module, in_int8: str) -> None:
    """`in_int8` is a pattern for the names of the layers that bear it."""
    for path, parent in list(model.named_modules()):
        for name, child in parent.named_children():
            is_small = HAS_INT8 and in_int8 and re.search(in_int8, f"{path}.{name}")
            if type(child) is torch.nn.Linear:
                setattr(parent, name, Int8Linear(child) if is_small else PackedLinear(child))
            elif is_small and isinstance(child, GELUTanh):  # four times slower, and int8 hides the difference
                setattr(parent, name, torch.nn.GELU())


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """For encoders. Long sequences go head by head, so that the scores stay in the cache."""
    if not HAS_BFLOAT16 or options.get("is_causal") or getattr(module, "is_causal", True):
        return _plain_attention(module, query, key, value, attention_mask, **options)
    dtype, scaled = query.dtype, query * (options.get("scaling") or query.shape[-1] ** -0.5)
    query, key, value = (
        it.to(torch.bfloat16, memory_format=torch.contiguous_format).contiguous()
        for it in (scaled, key, value)
    )
    if attention_mask is not None or query.shape[2] <= LONG_SEQUENCE:
        scores = query @ key.transpose(2, 3)
        if attention_mask is not None:
            scores.masked_fill_(~attention_mask, -torch.inf)
        result = scores.softmax(dim=-1) @ value
    else:
        result = torch.empty_like(query)
        for head in product(*map(range, query.shape[:2])):
            checkpoint()
            torch.mm((query[head] @ key[head].T).softmax(dim=-1), value[head], out=result[head])
    return result.transpose(1, 2).to(dtype, memory_format=torch.contiguous_format).contiguous(), None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
