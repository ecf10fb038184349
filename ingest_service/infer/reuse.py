"""A job's model calls. Every result is stored as it arrives, and no stored one is computed again."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar

from ingest_service.domain.job import Job
from ingest_service.domain.report import Report
from ingest_service.infer.base import ModelCard, Models
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.observe import metrics
from ingest_service.tasks import KeyedLocks

K = TypeVar("K")


class Results:
    def __init__(self, models: Models, ledger: Ledger) -> None:
        self.models = models
        self._ledger = ledger
        self._in_flight = KeyedLocks()

    async def get(
        self, job: Job, report: Report, card: ModelCard, inputs: Sequence[bytes], recipe: str | None = None
    ) -> list[bytes]:
        """Return the outputs for at most one batch of inputs, computing those that are not stored.

        A single input can also be found by its `recipe`, which must name all that it was made from.
        """
        card.require_allowed(job.order.is_local_only)
        keys = [_key(job, card, hashlib.sha256(item).hexdigest()) for item in inputs]
        distinct = dict(zip(keys, inputs, strict=True))
        pointer = {_key(job, card, f"recipe {recipe}"): keys[0].encode()} if recipe else {}
        async with AsyncExitStack() as held:
            # If another task is computing one of these, wait for it and take its result.
            for key in sorted(distinct):
                await held.enter_async_context(self._in_flight[key])
            found = await self._ledger.write(artifacts.reuse_results, job.id, list(distinct))
            missing = {key: item for key, item in distinct.items() if key not in found}
            _count(report, card, reused=len(keys) - len(missing))
            if missing:
                outputs = await self.models.infer(card, list(missing.values()), label=job.id, report=report)
                found |= dict(zip(missing, outputs, strict=True))
                _count(report, card, computed=len(missing))
            # An empty output is a refusal, which may not last.
            fresh = {key: found[key] for key in missing if found[key]} | (pointer if found[keys[0]] else {})
            if fresh:
                await self._ledger.write(artifacts.store_results, job.id, fresh)
        return [found[key] for key in keys]

    async def by_recipe(
        self, job: Job, report: Report, card: ModelCard, recipes: Mapping[K, str]
    ) -> dict[K, bytes]:
        """Return the outputs that are stored under these recipes, so that their inputs need not be made."""
        keys = {name: _key(job, card, f"recipe {recipe}") for name, recipe in recipes.items()}

        def look_up(tx: Transaction) -> dict[K, bytes]:
            pointers = artifacts.reuse_results(tx, job.id, set(keys.values()))
            targets = {name: pointers[key].decode() for name, key in keys.items() if key in pointers}
            outputs = artifacts.reuse_results(tx, job.id, set(targets.values()))
            return {name: outputs[target] for name, target in targets.items() if target in outputs}

        found = await self._ledger.write(look_up)
        _count(report, card, reused=len(found))
        return found


def _count(report: Report, card: ModelCard, **by_outcome: int) -> None:
    report.count(card.model, **by_outcome)
    for outcome, count in by_outcome.items():
        metrics.model_inputs.labels(card.model, outcome).inc(count)


def _key(job: Job, card: ModelCard, what: str) -> str:
    return artifacts.key_for(job.unit.tenant, card.model, card.identity, what)
