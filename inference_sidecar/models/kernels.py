"""Chooses the kernels for Qwen3.5's linear attention.

transformers takes those of `fla-core` if it can import them, and else its own slow ones. They are
compiled on first use, which needs a C compiler and a recent GPU, so they are tried before it looks.
"""

import logging
import sys

import torch

from inference_sidecar.models.device import Device

logger = logging.getLogger(__name__)


def choose(device: Device) -> None:
    """Call this before the model's code is imported."""
    if device.is_gpu:
        try:
            return _try_out(device)
        except Exception as error:  # compilers fail in many ways
            logger.warning("Using slow reference kernels, since those of fla-core fail here: %r", error)
    sys.modules["fla"] = None  # type: ignore[assignment]  # an import then fails


def _try_out(device: Device) -> None:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule, fused_recurrent_gated_delta_rule

    values = torch.randn(1, 80, 2, 128, dtype=device.dtype, device=device.name)  # tokens, heads, depth
    gates = torch.rand(1, 80, 2, device=device.name)
    whole, stepwise = (
        rule(values, values, values, g=-gates, beta=gates.to(device.dtype), use_qk_l2norm_in_kernel=True)[0]
        for rule in (chunk_gated_delta_rule, fused_recurrent_gated_delta_rule)
    )
    torch.testing.assert_close(whole, stepwise, atol=0.02, rtol=0.05)
