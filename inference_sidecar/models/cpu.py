"""Faster layers for x86 CPUs. torch's default matrix products reach a third of oneDNN's speed on AMD's."""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from inference_sidecar.batch import checkpoint

CAPABILITIES = torch.cpu.get_capabilities()
HAS_ONEDNN = bool(CAPABILITIES.get("avx2")) and torch.backends.mkldnn.is_available()
# Other CPUs emulate it, many times slower than float32.
HAS_BFLOAT16 = HAS_ONEDNN and bool(CAPABILITIES.get("avx512_bf16"))
ATTENTION = "onednn"
LONG_SEQUENCE = 512

_plain_attention = AttentionInterface()["sdpa"]


class PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not at each call."""

    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias  # mapped from its file, and not read again
        self._packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), None)

    def forward(self, values: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(values, self._packed, self.bias, "none", [], "")


def pack(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is torch.nn.Linear:
                setattr(parent, name, PackedLinear(child))


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """For an encoder's long sequences, head by head, so that the scores stay in the cache."""
    is_causal = options.get("is_causal") or getattr(module, "is_causal", True)
    if (
        attention_mask is not None
        or is_causal
        or query.shape[2] < LONG_SEQUENCE
        or query.dtype != torch.bfloat16
    ):
        return _plain_attention(module, query, key, value, attention_mask, **options)
    query = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    result = torch.empty_like(query, memory_format=torch.contiguous_format)
    for head in torch.cartesian_prod(*map(torch.arange, query.shape[:2])).tolist():
        checkpoint()
        at = tuple(head)
        scores = query[at].contiguous() @ key[at].contiguous().T
        torch.mm(scores.softmax(dim=-1), value[at].contiguous(), out=result[at])
    return result.transpose(1, 2).contiguous(), None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
