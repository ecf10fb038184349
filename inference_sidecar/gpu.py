"""Finds the machine's GPU, without torch."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from inference_sidecar.contract import SidecarError

WITHOUT_GPU = "To run without the GPU, set LECTURE_INGEST_PROFILE=cpu."


@dataclass(frozen=True)
class Gpu:
    driver: str
    memory_mib: int | None  # a MIG slice, or a GPU that shares the host's memory, does not say


def find() -> Gpu | None:
    """Ask the driver for the first GPU that CUDA may use. A broken driver is an error, not a missing GPU."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    if not shutil.which("nvidia-smi") or visible in ("", "-1"):
        return None
    query = [f"--id={visible}", "--query-gpu=driver_version,memory.total", "--format=csv,noheader,nounits"]
    answer = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True, check=False)
    if answer.returncode:
        cause = " ".join(f"{answer.stdout} {answer.stderr}".split()).rstrip(".")
        raise SidecarError(f"The NVIDIA driver finds no usable GPU ({cause}). {WITHOUT_GPU}")
    driver, _, memory = (part.strip() for part in answer.stdout.partition(","))
    return Gpu(driver, int(memory) if memory.isdigit() else None)
