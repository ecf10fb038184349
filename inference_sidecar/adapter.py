"""Runs a `BatchModel` in Triton's Python backend. Importable only inside that backend."""

import json
import time
import traceback
from typing import Any, ClassVar

import numpy as np
import triton_python_backend_utils as backend

from inference_sidecar import contract, cores, memory
from inference_sidecar.batch import Batch, BatchModel
from inference_sidecar.heartbeat import Heartbeat


class Adapter:
    model_class: ClassVar[type[BatchModel]]

    def initialize(self, arguments: dict[str, str]) -> None:
        if int(np.__version__.split(".")[0]) >= 2:
            raise RuntimeError("This Triton corrupts tensors under numpy 2. Install numpy<2.")
        configured = json.loads(arguments["model_config"])["parameters"]
        parameters = {name: value["string_value"] for name, value in configured.items()}
        self._name = arguments["model_name"]
        self._identity = contract.identity(parameters).encode()
        if self._name not in (contract.Model.EMBED, contract.Model.RERANK):  # a search waits for these
            cores.be_nice()
        self._model = self.model_class(parameters)
        self._heartbeat = Heartbeat(self._name, on_idle=memory.release)

    def execute(self, requests: list[Any]) -> list[Any]:
        self._heartbeat.busy = self._heartbeat.advanced = True
        try:
            return self._answer(requests)
        finally:
            self._heartbeat.busy = False

    def _answer(self, requests: list[Any]) -> list[Any]:
        inputs: list[bytes] = []
        rows: list[range] = []
        for request in requests:
            values = backend.get_input_tensor_by_name(request, contract.INPUT).as_numpy().ravel()
            rows.append(range(len(inputs), len(inputs) + len(values)))
            inputs.extend(values)
        unreported = list(zip(requests, rows, strict=True))

        def cancelled() -> set[int]:
            self._heartbeat.advanced = True
            pairs = zip(requests, rows, strict=True)
            return {row for request, own in pairs if request.is_cancelled() for row in own}

        def report(dropped: set[int]) -> None:
            for request, own in [pair for pair in unreported if dropped.issuperset(pair[1])]:
                unreported.remove((request, own))
                self._log("dropped", request)

        for request in requests:
            self._log("began", request)
        try:
            outputs = self._model(Batch(inputs, cancelled, report))
        except Exception as error:
            if len(requests) > 1:  # one bad input must not fail its batch-mates
                return [response for request in requests for response in self._answer([request])]
            backend.Logger.log_error(traceback.format_exc())
            return [_failure(f"{type(error).__name__}: {error}", backend.TritonError.INTERNAL)]
        for request, _ in unreported:
            self._log("ended", request)
        return [self._response([outputs.get(row) for row in own]) for own in rows]

    def _response(self, outputs: list[bytes | None]) -> Any:
        if None in outputs:
            return _failure("cancelled", backend.TritonError.CANCELLED)
        columns = {contract.OUTPUT: outputs, contract.IDENTITY: [self._identity] * len(outputs)}
        return backend.InferenceResponse(
            [
                backend.Tensor(name, np.array(column, dtype=object).reshape(-1, 1))
                for name, column in columns.items()
            ]
        )

    def _log(self, event: str, request: Any) -> None:
        """These lines show how long a request, cancelled or not, kept the model."""
        backend.Logger.log_info(
            f"request {event} model={self._name} id={request.request_id()} at={time.time():.6f}"
        )


def _failure(message: str, code: Any) -> Any:
    return backend.InferenceResponse(error=backend.TritonError(message, code))
