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
# Other CPUs emulate bfloat16, many times slower than float32. oneDNN may also be told not to use it.
HAS_BFLOAT16 = (
    HAS_ONEDNN and bool(CAPABILITIES.get("avx512_bf16")) and torch.ops.mkldnn._is_mkldnn_bf16_supported()
)
ATTENTION = "onednn"
LONG_SEQUENCE = 512

_plain_attention = AttentionInterface()["sdpa"]


class FastLinear(torch.nn.Module):
    """Holds its weights only in oneDNN's layout, which is made once and not at each call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.empty(0, dtype=weight.dtype)  # models look at its type and device
        self.bias = None if bias is None else bias.detach().clone()


class PackedLinear(FastLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__(weight, bias)
        self._dtype = torch.bfloat16 if HAS_BFLOAT16 else weight.dtype
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(self._dtype), None)
        self._bias = None if self.bias is None else self.bias.to(self._dtype)

    def forward(self, values: Tensor) -> Tensor:
        result = torch.ops.mkldnn._linear_pointwise(
            values.to(self._dtype), self._packed, self._bias, "none", [], ""
        )
        return result.to(values.dtype)


class Int8Linear(FastLinear):
    """Each weight row and each token has its own scale, so a batch-mate cannot change a result."""

    _latest: tuple[Tensor, Tensor, Tensor] | None = None  # queries, keys and values share their input

    def __init__(self, weight: Tensor, bias: Tensor | None = None, levels: int | None = None) -> None:
        super().__init__(weight, bias)
        whole, scales = _quantised(weight.detach().float(), levels or WEIGHT_LEVELS)
        self._packed = torch.ops.onednn.qlinear_prepack(whole, None)
        self._scales, self._zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        if not Int8Linear._latest or Int8Linear._latest[0] is not values:
            signed, scales = _quantised(values, 126)  # bfloat16 may round up by one
            # With signed inputs, oneDNN falls back to a kernel that is thousands of times slower.
            Int8Linear._latest = (values, signed.view(torch.uint8).bitwise_xor_(128), scales)
        _, whole, scales = Int8Linear._latest
        weights = (self._packed, self._scales, self._zeros)
        result = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *weights, None, 1.0, 0, values.dtype, "none", [], ""
        )
        if self.bias is None:
            return result.mul_(scales)
        return torch.addcmul(self.bias, result, scales, out=result)


def _quantised(values: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    scales = values.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-6) / levels
    return (values / scales).round_().to(torch.int8), scales


def _weight_levels() -> int:
    """Find how large an int8 weight may be. Without VNNI, two products share 16 bits and can overflow."""
    ones = torch.ones(64, 64)
    return 127 if HAS_ONEDNN and Int8Linear(ones, levels=127)(ones).allclose(64 * ones) else 63


WEIGHT_LEVELS = _weight_levels()


def pack(model: torch.nn.Module, in_int8: str) -> None:
    """Replace a model's linear layers. `in_int8` is a pattern for the names of those that bear int8."""
    for path, parent in list(model.named_modules()):
        for name, child in parent.named_children():
            is_small = in_int8 and re.search(in_int8, f"{path}.{name}")
            if type(child) is torch.nn.Linear:
                setattr(parent, name, (Int8Linear if is_small else PackedLinear)(child.weight, child.bias))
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
