"""A job's model calls. Every result is stored as it arrives, and no stored one is computed again."""

import hashlib
from collections.abc import Sequence
from contextlib import AsyncExitStack

from ingest_service.domain.job import Job, Report
from ingest_service.infer.base import ModelCard, Models
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger
from ingest_service.tasks import KeyedLocks


class Results:
    def __init__(self, models: Models, ledger: Ledger) -> None:
        self._models = models
        self._ledger = ledger
        self._in_flight = KeyedLocks()

    async def get(self, job: Job, report: Report, card: ModelCard, inputs: Sequence[bytes]) -> list[bytes]:
        """The outputs for at most one batch of inputs."""
        card.require_allowed(job)
        keys = [
            artifacts.key_for(job.unit.tenant, card.model, card.identity, hashlib.sha256(item).hexdigest())
            for item in inputs
        ]
        distinct = dict(zip(keys, inputs, strict=True))
        async with AsyncExitStack() as held:
            # If another task is computing one of these, wait for it and take its result.
            for key in sorted(distinct):
                await held.enter_async_context(self._in_flight[key])
            found = await self._ledger.write(artifacts.reuse_results, job.id, list(distinct))
            missing = {key: item for key, item in distinct.items() if key not in found}
            report.reused += len(keys) - len(missing)
            if missing:
                outputs = await self._models.infer(card, list(missing.values()), label=job.id, report=report)
                fresh = dict(zip(missing, outputs, strict=True))
                report.model_calls += len(fresh)
                await self._ledger.write(artifacts.store_results, job.id, fresh)
                found |= fresh
        return [found[key] for key in keys]
