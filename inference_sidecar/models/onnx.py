"""ONNX models that stop in the middle of a run when their rows are cancelled."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import onnxruntime
from numpy.typing import NDArray

from inference_sidecar.batch import POLL_SECONDS, Interrupted, checkpoint

S = TypeVar("S")
T = TypeVar("T")
Run = Callable[[NDArray[Any]], NDArray[Any]]

CORES = len(os.sched_getaffinity(0))


class Session:
    def __init__(self, model: Path | bytes, side_by_side: bool = False) -> None:
        """Small inputs do better `side_by_side`, on a core each."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a stopped run would be logged as an error
        options.intra_op_num_threads = 1 if side_by_side else CORES
        # Models share the cores, so a thread without work must not spin.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its parts
        )
        self._input = self._session.get_inputs()[0].name
        self._threads = ThreadPoolExecutor(CORES if side_by_side else 1)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def map(self, work: Callable[[Run, S], T], items: Sequence[S]) -> list[T]:
        """`work` gets an item, and the means to run the model."""
        options = onnxruntime.RunOptions()

        def run(values: NDArray[Any]) -> NDArray[Any]:
            return self._session.run(None, {self._input: values}, options)[0]

        checkpoint()
        running = [self._threads.submit(work, run, item) for item in items]
        try:
            while wait(running, POLL_SECONDS).not_done:
                checkpoint()
        except Interrupted:
            options.terminate = True
            wait([future for future in running if not future.cancel()])
            raise
        return [future.result() for future in running]
