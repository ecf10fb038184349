"""The service's own sidecar, which fetches and loads each model when it is first needed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from inference_sidecar.contract import Model, SidecarError
from inference_sidecar.supervisor import Supervisor
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.report import Report
from ingest_service.infer.base import FAILURES, ModelCard
from ingest_service.infer.pool import Pool
from ingest_service.infer.triton import Triton, card_from
from ingest_service.observe import traces
from ingest_service.tasks import KeyedLocks

PROGRESS_SECONDS = 0.1
# How long a search waits for the embedder to load, and then does not try a failed one again.
URGENT_LOAD_SECONDS = 30

Step = Callable[[Model], Coroutine[Any, Any, None]]


class LocalTriton(Triton):
    """A model's card needs only its files, so a job that finds all its results stored loads nothing."""

    def __init__(self, pool: Pool, supervisor: Supervisor) -> None:
        super().__init__(pool)
        self._supervisor, self._store = supervisor, supervisor.store
        # These belong to no job: the successor of the job that began a download needs it too.
        self._steps: dict[tuple[Step, Model], asyncio.Task[None]] = {}
        self._began_at: dict[tuple[Step, Model], float] = {}
        self._one_stage_for_a_job = KeyedLocks()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for task in self._steps.values():
                task.cancel()
            await asyncio.gather(*self._steps.values(), return_exceptions=True)

    async def prepare(self, model: Model, report: Report) -> bool:
        if model not in self._store.models:
            return False
        if model is Model.EMBED and Model.RERANK in self._store.models:
            self._started(self._store.fetch, Model.RERANK, urgent=True)  # a search will follow
        if model in self._store.configs:
            return True
        fetching = self._started(self._store.fetch, model)
        with ExitStack() as stage:
            progress, before = None, 0
            while not fetching.done():
                await asyncio.wait([fetching], timeout=PROGRESS_SECONDS)
                if (download := self._store.downloads[model]).total:
                    if not progress:
                        progress = stage.enter_context(traces.stage(report, "download"))
                        before = progress.done
                    progress.done, progress.total = before + download.done, before + download.total
        await self._finish(fetching, model, urgent=False)
        return True

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard:
        if model not in self._store.models:
            raise IngestError(FAILURES[model], f"The sidecar has no {model} model.")
        if model not in self._store.configs:
            await self._finish(self._started(self._store.fetch, model, urgent), model, urgent)
        return card_from(model, self._store.configs[model])

    async def infer(
        self,
        card: ModelCard,
        inputs: Sequence[bytes],
        *,
        label: str = "",
        urgent: bool = False,
        report: Report | None = None,
    ) -> list[bytes]:
        if card.model not in self._supervisor.loaded:
            await self._load(card.model, label, urgent, report or Report())
        return await super().infer(card, inputs, label=label, urgent=urgent, report=report)

    async def _load(self, model: Model, label: str, urgent: bool, report: Report) -> None:
        if urgent:
            return await self._finish(self._started(self._supervisor.load, model, urgent), model, urgent)
        async with self._one_stage_for_a_job[f"{label} {model}"]:
            if model not in self._supervisor.loaded:
                with traces.stage(report, "load") as progress:
                    progress.total += 1
                    await self._finish(self._started(self._supervisor.load, model), model, urgent)
                    progress.done += 1

    def _started(self, step: Step, model: Model, urgent: bool = False) -> asyncio.Task[None]:
        """Return the task for a step, starting one unless it is under way. A job retries a failed one."""
        key = (step, model)
        task = self._steps.get(key)
        is_recent = time.monotonic() < self._began_at.get(key, 0) + URGENT_LOAD_SECONDS
        if task is None or (task.done() and task.exception() and not (urgent and is_recent)):
            self._steps[key] = task = asyncio.create_task(step(model))
            self._began_at[key] = time.monotonic()
        return task

    async def _finish(self, task: asyncio.Task[None], model: Model, urgent: bool) -> None:
        """Wait for a step. A search gives up if it takes a download or too long, and goes by keyword."""
        give_up_at = time.monotonic() + URGENT_LOAD_SECONDS
        while not task.done():
            is_downloading = model not in self._store.configs and self._store.downloads[model].total
            if urgent and (is_downloading or time.monotonic() > give_up_at):
                raise IngestError(
                    Reason.SIDECAR_UNAVAILABLE, f"The {model} model is not ready yet. Try again."
                )
            await asyncio.wait([task], timeout=PROGRESS_SECONDS)
        try:
            task.result()
        except SidecarError as error:
            raise IngestError(
                Reason.SIDECAR_UNAVAILABLE if urgent else FAILURES[model], str(error)
            ) from error
