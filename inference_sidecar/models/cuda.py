"""Checks that torch can use the GPU. As a program, it exits with the reason if not."""

import sys

import torch

from inference_sidecar.contract import SidecarError
from inference_sidecar.gpu import WITHOUT_GPU, find


def require_usable() -> None:
    """Run one kernel, since torch answers an old driver with a warning and computes on the CPU."""
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        gpu, cuda = find(), torch.version.cuda
        driver = f"NVIDIA driver {gpu.driver}" if gpu else "no NVIDIA driver"
        advice = (
            f"It needs a driver for CUDA {cuda} (580 or later for CUDA 13)."
            if cuda
            else "It was built without CUDA: install it again with `make install TORCH=default`."
        )
        cause = str(error).partition("\n")[0][:200]
        raise SidecarError(
            f"torch {torch.__version__} cannot use the GPU with {driver} ({cause}). {advice} {WITHOUT_GPU}"
        ) from error


if __name__ == "__main__":
    try:
        require_usable()
    except SidecarError as refusal:
        sys.exit(str(refusal))
