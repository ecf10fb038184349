"""ONNX models that stop in the middle of a run when their rows are cancelled."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, wait
from pathlib import Path
from typing import Any, TypeVar

import onnxruntime
from numpy.typing import NDArray

from inference_sidecar.batch import POLL_SECONDS, Batch

T = TypeVar("T")
Switch = Any  # onnxruntime's RunOptions: setting `terminate` stops every run that was given it

# A container may be allowed fewer cores than it sees, and says so in this variable.
CORES = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))


class Session:
    def __init__(self, model: Path | bytes, threads: int) -> None:
        """`threads` are for one run. Small inputs do better on one each, side by side."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a stopped run would be logged as an error
        options.intra_op_num_threads = threads
        # Models share the cores, so a thread without work must not spin.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Its own arena would keep the memory of the largest picture for ever.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its parts
        )
        self._input = self._session.get_inputs()[0].name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, values: NDArray[Any], switch: Switch) -> NDArray[Any]:
        return self._session.run(None, {self._input: values}, switch)[0]


def longest_first(batch: Batch) -> list[int]:
    """Order the live rows so that the cores finish together."""
    return sorted(batch.live(), key=lambda row: -len(batch.inputs[row]))


def for_each_row(
    batch: Batch, rows: Iterable[int], work: Callable[[bytes, Switch], T], threads: Executor
) -> dict[int, T]:
    """Work on the rows side by side. A cancelled one is stopped and left out, and the others go on."""
    switches = {row: onnxruntime.RunOptions() for row in rows}
    futures = {row: threads.submit(work, batch.inputs[row], switch) for row, switch in switches.items()}
    while running := [row for row, future in futures.items() if not future.done()]:
        with batch.computing(running, stop_when=any):  # so that a row counts as dropped once it has stopped
            for row in set(running).difference(batch.live(running)):
                switches[row].terminate = True
                futures[row].cancel()
        wait(futures.values(), POLL_SECONDS)
    return {row: futures[row].result() for row in batch.live(futures)}
