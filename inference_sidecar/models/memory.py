"""Keeps a batch within the GPU's memory, which the models share."""

import gc
from collections.abc import Callable
from contextlib import nullcontext

import torch

from inference_sidecar import cores
from inference_sidecar.batch import Batch

USABLE = 0.8


def rows_that_fit(row_mib: int) -> int | None:
    if not torch.cuda.is_available():
        return None
    free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return max(1, int(USABLE * free) // (row_mib << 20))


def in_its_turn(batch: Batch, compute: Callable[[Batch], dict[int, bytes]], row_mib: int) -> dict[int, bytes]:
    """For a large model: on a CPU it waits for the others, on a GPU it shares their memory."""
    with nullcontext() if torch.cuda.is_available() else cores.turn(batch):
        return in_parts(batch, compute, row_mib)


def in_parts(batch: Batch, compute: Callable[[Batch], dict[int, bytes]], row_mib: int) -> dict[int, bytes]:
    """`row_mib` is an estimate. If a part runs out of memory all the same, it is halved."""
    results: dict[int, bytes] = {}
    rows = batch.live()
    size = rows_that_fit(row_mib) or len(rows)
    while rows:
        try:
            with batch.only(rows[:size]):
                results |= compute(batch)
        except torch.OutOfMemoryError:
            if (size := min(size, len(rows)) // 2) == 0:
                raise
        else:
            rows = rows[size:]
            continue
        gc.collect()  # only now has the exception let go of its tensors
        torch.cuda.empty_cache()
    return results
