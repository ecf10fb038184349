"""Puts a model on its device, with cancellation points throughout."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from inference_sidecar import memory
from inference_sidecar.batch import checkpoint
from inference_sidecar.models import cpu
from inference_sidecar.models.device import Device

LARGE_INPUT = 1 << 24

transformers.logging.disable_progress_bar()


def load(model_class: Any, folder: str, device: Device, in_int8: str = "") -> Any:
    """Load a checkpoint straight onto its device. `in_int8` is as for `cpu.pack`."""
    model = model_class.from_pretrained(
        folder, dtype=device.dtype, device_map=device.name, use_safetensors=True, use_kernels=False
    )
    return prepared(model, device, in_int8)


def prepared(model: Any, device: Device, in_int8: str = "") -> Any:
    if device.uses_onednn:
        cpu.pack(model, in_int8)
        model.set_attn_implementation(cpu.ATTENTION)
        memory.release()
    return cancellable(model, device)


def cancellable(model: Any, device: Device) -> Any:
    for module in model.modules():
        if isinstance(module, torch.nn.Linear | cpu.FastLinear | torch.nn.Conv1d | torch.nn.Conv2d):
            module.register_forward_pre_hook(_checkpoint_in_step if device.is_gpu else checkpoint)
    return model.eval()


def leave_on_disk(model: Any, table: str, folder: str) -> None:
    """Map a large lookup table from its file, in the file's type, so that only the rows in use take memory.

    The other parameters are copied, since they may keep a mapping alive whose pages have all been read.
    """
    for name, parameter in model.named_parameters():
        if name != table:
            parameter.data = parameter.data.clone()
    for file in Path(folder).glob("*.safetensors"):
        with safe_open(file, "pt") as weights:
            if table in weights.keys():  # noqa: SIM118  # not a dict
                model.get_parameter(table).data = weights.get_tensor(table)
    memory.release()


def _checkpoint_in_step(module: Any, inputs: tuple[torch.Tensor, ...]) -> None:
    """Python would queue seconds of large kernels, and those cannot be cancelled."""
    if inputs[0].numel() > LARGE_INPUT and not torch.cuda.is_current_stream_capturing():
        torch.cuda.synchronize()
    checkpoint()
