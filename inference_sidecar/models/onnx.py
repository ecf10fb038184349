"""ONNX models that stop in the middle of a run when their rows are cancelled."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from inference_sidecar.batch import POLL_SECONDS, Interrupted, checkpoint


class Session:
    def __init__(self, file: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a stopped run would be logged as an error
        # Models share the cores, so a thread without work must not spin.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._thread = ThreadPoolExecutor(1)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        options = onnxruntime.RunOptions()
        checkpoint()
        running = self._thread.submit(self._session.run, None, {self._input: values}, options)
        try:
            while not wait([running], POLL_SECONDS).done:
                checkpoint()
        except Interrupted:
            options.terminate = True
            wait([running])
            raise
        return running.result()[0]
