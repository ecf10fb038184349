"""Puts a model on the best device, with cancellation points throughout."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers

from inference_sidecar.batch import checkpoint
from inference_sidecar.models import cpu

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
if DEVICE.type == "cpu":
    GENERATIVE_DTYPE = torch.bfloat16 if cpu.HAS_BFLOAT16 else torch.float32
else:
    GENERATIVE_DTYPE = (
        torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    )

LARGE_INPUT = 1 << 24

transformers.logging.disable_progress_bar()


def location(parameters: Mapping[str, str]) -> str:
    return parameters.get("path", parameters["source"])


def load(model_class: Any, parameters: Mapping[str, str], dtype: torch.dtype) -> Any:
    return prepared(
        model_class.from_pretrained(location(parameters), dtype=dtype, use_safetensors=True),
        parameters.get("int8", ""),
    )


def prepared(model: Any, in_int8: str = "") -> Any:
    if DEVICE.type == "cpu" and cpu.HAS_ONEDNN:
        cpu.pack(model, in_int8)
        model.set_attn_implementation(cpu.ATTENTION)
    for module in model.modules():
        if isinstance(module, torch.nn.Linear | cpu.FastLinear | torch.nn.Conv1d | torch.nn.Conv2d):
            module.register_forward_pre_hook(checkpoint if DEVICE.type == "cpu" else _checkpoint_in_step)
    return model.to(DEVICE).eval()


def _checkpoint_in_step(module: Any, inputs: tuple[torch.Tensor, ...]) -> None:
    """Python would queue seconds of large kernels, and those cannot be cancelled."""
    if inputs[0].numel() > LARGE_INPUT and not torch.cuda.is_current_stream_capturing():
        torch.cuda.synchronize()
    checkpoint()
