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

transformers.logging.disable_progress_bar()


def location(parameters: Mapping[str, str]) -> str:
    return parameters.get("path", parameters["source"])


def load(model_class: Any, parameters: Mapping[str, str], dtype: torch.dtype) -> Any:
    model = model_class.from_pretrained(location(parameters), dtype=dtype, use_safetensors=True)
    if DEVICE.type == "cpu" and cpu.HAS_ONEDNN:
        cpu.pack(model)
        model.set_attn_implementation(cpu.ATTENTION)
    for module in model.modules():
        if isinstance(module, torch.nn.Linear | cpu.PackedLinear | torch.nn.Conv1d | torch.nn.Conv2d):
            module.register_forward_pre_hook(checkpoint)
    return model.to(DEVICE).eval()
