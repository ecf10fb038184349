"""Models in a Triton server."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import TypeVar

import numpy as np
from grpc import StatusCode
from tritonclient.grpc.aio import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from inference_sidecar import contract
from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Report
from ingest_service.infer.base import FAILURES, TRIES, URGENT_SECONDS, ModelCard, Models
from ingest_service.tasks import backoff

T = TypeVar("T")

OUTAGES = {str(code) for code in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.CANCELLED)}
CALL_SECONDS = 900


class Triton(Models):
    def __init__(self, address: str, wait_seconds: float) -> None:
        self._address = address
        self._wait_seconds = wait_seconds
        self._embedding = asyncio.Lock()
        self._client = InferenceServerClient(address, channel_args=contract.CHANNEL_OPTIONS)

    async def close(self) -> None:
        await self._client.close()

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard:
        answer = await self._retrying(
            model,
            urgent,
            lambda: self._client.get_model_config(model.value, client_timeout=URGENT_SECONDS),
        )
        parameters = {name: value.string_value for name, value in answer.config.parameters.items()}
        return ModelCard(model, contract.identity(parameters), answer.config.max_batch_size, parameters)

    async def infer(
        self,
        card: ModelCard,
        inputs: Sequence[bytes],
        *,
        label: str = "",
        urgent: bool = False,
        report: Report | None = None,
    ) -> list[bytes]:
        tensor = InferInput(contract.INPUT, [len(inputs), 1], "BYTES")
        # Any other dtype would cut off trailing zeros, which in audio are silence.
        tensor.set_data_from_numpy(np.array([[item] for item in inputs], dtype=object))
        # So that a query waits for one batch of ingestion at most.
        async with self._embedding if card.model is Model.EMBED and not urgent else nullcontext():
            answer = await self._retrying(
                card.model,
                urgent,
                lambda: self._client.infer(
                    card.model.value,
                    [tensor],
                    request_id=label,
                    client_timeout=URGENT_SECONDS if urgent else CALL_SECONDS,
                ),
            )
        if answer.as_numpy(contract.IDENTITY).item(0).decode() != card.identity:
            raise IngestError(
                FAILURES[card.model], f"The {card.model} model was replaced meanwhile. Try again."
            )
        return list(answer.as_numpy(contract.OUTPUT).ravel())

    async def _retrying(self, model: Model, urgent: bool, call: Callable[[], Awaitable[T]]) -> T:
        pauses, errors, give_up_at = backoff(), 0, None
        while True:
            try:
                return await call()
            except InferenceServerException as error:
                if error.status() in OUTAGES:
                    give_up_at = give_up_at or time.monotonic() + self._wait_seconds
                    if urgent or time.monotonic() >= give_up_at:
                        raise IngestError(
                            Reason.SIDECAR_UNAVAILABLE,
                            f"The sidecar at {self._address} does not answer. "
                            "Run `lecture-ingest doctor`, then try again.",
                        ) from error
                elif urgent or (errors := errors + 1) >= TRIES:
                    raise IngestError(
                        FAILURES[model],
                        f"The {model} model failed ({error.message()[:300]}). "
                        "See the sidecar's log, then try again.",
                    ) from error
            await asyncio.sleep(next(pauses))
