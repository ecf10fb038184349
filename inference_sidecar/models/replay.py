"""Decoding steps as CUDA graphs. A step is hundreds of small kernels, and launching them from Python
takes longer than running them."""

import logging
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from inference_sidecar.batch import uninterruptible

T = TypeVar("T")
# Takes a function of fixed tensors. Gives its result, and a way to do the same again without Python.
Recorder = Callable[[Callable[[], Any]], tuple[Any, Callable[[], Any]]]

logger = logging.getLogger(__name__)


class CannotRecord(Exception):
    """Nothing of the step has run."""


def cuda_graph(step: Callable[[], T]) -> tuple[T, Callable[[], T]]:
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            result = step()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # some layer asks the GPU for a value
        raise CannotRecord(error) from error

    def again() -> T:
        graph.replay()
        return result

    return again(), again


def recorder_for(model: Any) -> Recorder | None:
    return cuda_graph if model.device.type == "cuda" else None


class Replay(Generic[T]):
    """Runs a step once as it is, records it the second time, and replays it from then on.

    The step keeps all of its state in tensors that stay in place. Its result is overwritten by the next.
    """

    def __init__(self, step: Callable[[Tensor], T], recorder: Recorder | None) -> None:
        self._step, self._recorder = step, recorder
        self._tokens: Tensor | None = None
        self._again: Callable[[], T] | None = None

    def __call__(self, tokens: Tensor) -> T:
        if self._recorder is None or self._tokens is None:
            self._tokens = tokens.clone()
            return self._step(tokens)
        fixed = self._tokens.copy_(tokens)
        if self._again:
            return self._again()
        try:
            with uninterruptible():
                result, self._again = self._recorder(lambda: self._step(fixed))
        except CannotRecord as error:
            logger.warning("Decoding without a CUDA graph: %s", error)
            self._recorder = None
            return self._step(fixed)
        return result


class Slots:
    """Which places of a batch are still in use. A recorded step has a fixed shape, so finished rows
    ride along until they are half of it; without a recording they leave at once."""

    def __init__(self, count: int, is_recorded: bool) -> None:
        self.count, self.used, self._is_recorded = count, list(range(count)), is_recorded

    def keep(self, rows: list[int]) -> list[int] | None:
        """`rows` index those in use. Returns the places to shrink the batch to, if it is time."""
        self.used = [self.used[row] for row in rows]
        if len(rows) == self.count or (self._is_recorded and 2 * len(rows) > self.count):
            return None
        kept, self.count, self.used = self.used, len(rows), list(range(len(rows)))
        return kept

    def spread(self, values: Tensor) -> Tensor:
        """From one entry for each row to one for each place."""
        if len(self.used) == self.count:
            return values
        whole = values.new_zeros(self.count, *values.shape[1:])
        whole[self.used] = values
        return whole

    def gathered(self, values: Tensor) -> Tensor:
        return values if len(self.used) == self.count else values[self.used]
