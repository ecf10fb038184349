"""Where a model computes, and how much of a GPU's memory its batches may take."""

import gc
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch

from inference_sidecar import cores
from inference_sidecar.batch import Batch
from inference_sidecar.models import cpu, cuda

T = TypeVar("T")

USABLE = 0.9  # of a share; the allocator wastes the rest


class Device:
    """The GPU if the model's profile gives it a share of one, and else the CPU. It is never a guess."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._share = float(parameters.get("gpu_share", 0))
        self.is_gpu = bool(self._share)
        self.is_like_gpu = self.is_gpu or parameters.get("layers") == "plain"
        self.uses_onednn = cpu.HAS_ONEDNN and not self.is_like_gpu
        if self.is_gpu:
            cuda.require_usable()
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
            self.name, self.dtype = "cuda", torch.bfloat16 if has_bfloat16 else torch.float16
        else:
            self.name, self.dtype = "cpu", torch.bfloat16 if cpu.HAS_BFLOAT16 else torch.float32

    def reserved(self, batch: Batch) -> AbstractContextManager[None]:
        """Wait for the CPU's cores, which the large models use one at a time. A GPU is shared at once."""
        return nullcontext() if self.is_gpu else cores.reserved(batch)

    def room_mib(self) -> float:
        """Return the memory left for a batch. What is free is no guide: the other models see that too."""
        if not self.is_gpu:
            return float("inf")
        free, total = torch.cuda.mem_get_info()
        used = torch.cuda.memory_allocated()
        return USABLE * min(self._share * total - used, free + torch.cuda.memory_reserved() - used) / 2**20


def in_parts(
    batch: Batch, compute: Callable[[Batch], dict[int, T]], room_mib: float, row_mib: Callable[[int], float]
) -> dict[int, T]:
    """Compute a batch in parts that fit. Rows are padded, so each costs as much as its part's largest.

    `row_mib` is an estimate. If a part runs out of memory all the same, it is halved.
    """
    results: dict[int, T] = {}
    costs = {row: row_mib(row) for row in batch.live()}
    rows = sorted(costs, key=costs.__getitem__, reverse=True)
    while rows:
        part = rows[: max(1, int(min(len(rows), room_mib / costs[rows[0]])))]
        try:
            with batch.only(part):
                results |= compute(batch)
        except torch.OutOfMemoryError:
            if len(part) == 1:
                raise
            room_mib = len(part) // 2 * costs[part[0]]
        else:
            rows = rows[len(part) :]
            continue
        gc.collect()  # only now has the exception let go of its tensors
        torch.cuda.empty_cache()
    return results
