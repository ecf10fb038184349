"""Models in Triton servers."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
from grpc import StatusCode
from tritonclient.grpc.aio import InferInput
from tritonclient.utils import InferenceServerException

from inference_sidecar import contract, repository
from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError
from ingest_service.domain.report import Report
from ingest_service.infer.base import FAILURES, TRIES, URGENT_SECONDS, ModelCard, Models
from ingest_service.infer.pool import SLOW, Pool, Sidecar
from ingest_service.observe import traces
from ingest_service.retries import FOR_SERVER, retry

T = TypeVar("T")

OUTAGES = {str(StatusCode.UNAVAILABLE), str(StatusCode.CANCELLED), SLOW}
NO_SUCH_MODEL = str(StatusCode.NOT_FOUND)
CALL_SECONDS = 900
DEAD_MODEL = re.compile("Stub process .* is not healthy")  # Triton has no status code for this
# A call that has lost this many sidecars goes on alone. If it loses as many again, its job fails.
LOSSES = 2

Isolation = Callable[[], AbstractAsyncContextManager[object]]


class _KeepsCrashing(Exception):
    pass


def card_from(model: Model, config: Any) -> ModelCard:
    parameters = repository.parameters_of(config)
    return ModelCard(model, contract.identity(parameters), config.max_batch_size, parameters)


class Triton(Models):
    def __init__(self, pool: Pool, isolation: Isolation = nullcontext) -> None:
        """`isolation` keeps other replicas from trying a suspect input while this one does."""
        self.pool = pool
        self._isolation = isolation
        self._one_suspect = asyncio.Lock()

    def hosts(self, model: Model) -> int:
        return len(self.pool.ready)

    async def check(self) -> None:
        await self._retrying(
            Model.EMBED, None, True, lambda it: it.client.is_server_live(client_timeout=URGENT_SECONDS)
        )

    async def prepare(self, model: Model, report: Report) -> bool:
        async def is_there(sidecar: Sidecar) -> bool:
            try:
                await sidecar.client.get_model_config(model.value, client_timeout=URGENT_SECONDS)
            except InferenceServerException as error:
                if error.status() != NO_SUCH_MODEL:
                    raise
                return False
            return True

        if self.pool.ready:
            return await self._retrying(model, None, False, is_there)
        # A stage of its own, so that whoever follows the job sees why nothing moves.
        with traces.stage(report, "wait") as progress:
            progress.done, progress.total = 0, 1
            is_offered = await self._retrying(model, None, False, is_there)
            progress.done = 1
        return is_offered

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard:
        async def ask(sidecar: Sidecar) -> ModelCard:
            answer = await sidecar.client.get_model_config(model.value, client_timeout=URGENT_SECONDS)
            card = card_from(model, answer.config)
            sidecar.identities[model] = card.identity
            return card

        return await self._retrying(model, None, urgent, ask)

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

        async def ask(sidecar: Sidecar) -> list[bytes] | None:
            timeout = URGENT_SECONDS if urgent else CALL_SECONDS
            answer = await sidecar.client.infer(
                card.model.value, [tensor], request_id=label, client_timeout=timeout
            )
            sidecar.identities[card.model] = identity = answer.as_numpy(contract.IDENTITY).item(0).decode()
            return list(answer.as_numpy(contract.OUTPUT).ravel()) if identity == card.identity else None

        return await self._retrying(card.model, card.identity, urgent, ask)

    async def _retrying(
        self, model: Model, identity: str | None, urgent: bool, ask: Callable[[Sidecar], Awaitable[T | None]]
    ) -> T:
        """Call `ask` on a sidecar, and try again after a model's error.

        `ask` returns None if another model answered, as happens during an upgrade.
        """

        async def ask_until_one_answers() -> T:
            borrow = partial(self.pool.borrowed, model, identity, urgent)
            with suppress(_KeepsCrashing):
                # A call that brings no input cannot be what crashes a sidecar.
                most = LOSSES if identity or urgent else math.inf
                return await self._ask(model, identity, urgent, ask, borrow, most)
            if urgent:
                raise self.pool.unavailable()
            # A crash ends every call in flight. Only by running alone can this one be found guilty.
            with suppress(_KeepsCrashing):
                async with self._one_suspect, self._isolation():
                    reserve = partial(self.pool.reserved, model, identity)
                    return await self._ask(model, identity, urgent, ask, reserve, LOSSES)
            raise IngestError(
                FAILURES[model],
                f"A part of this upload keeps crashing the {model} model. Export the file again, and see the "
                "sidecar's log.",
            )

        try:
            tries = 1 if urgent else TRIES
            return await retry(ask_until_one_answers, InferenceServerException, FOR_SERVER, tries=tries)
        except InferenceServerException as error:
            raise IngestError(
                FAILURES[model],
                f"The {model} model failed ({error.message()[:300]}). See the sidecar's log, then try again.",
            ) from error

    async def _ask(
        self,
        model: Model,
        identity: str | None,
        urgent: bool,
        ask: Callable[[Sidecar], Awaitable[T | None]],
        borrow: Callable[[], AbstractAsyncContextManager[Sidecar]],
        most_losses: float,
    ) -> T:
        """Ask one sidecar after another, until one answers or too many were lost on the way."""
        losses = 0
        while losses < most_losses:  # no pause: the pool waits until another sidecar is ready
            async with borrow() as sidecar:
                try:
                    if (answer := await ask(sidecar)) is not None:
                        return answer
                except InferenceServerException as error:
                    if urgent and error.status() == SLOW:
                        raise self.pool.unavailable() from error
                    if error.status() in OUTAGES or DEAD_MODEL.search(error.message()):
                        losses += 1
                        self.pool.mark(sidecar, is_ready=False)
                    elif error.status() == NO_SUCH_MODEL and identity:  # as during an upgrade that drops it
                        sidecar.identities[model] = ""
                    else:
                        raise
        raise _KeepsCrashing
