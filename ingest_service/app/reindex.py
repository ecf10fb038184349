"""Moves a stopped service's units to another index or embedding model."""

import shutil
from collections.abc import Callable

from inference_sidecar.contract import Model
from ingest_service.app.service import Service, assembled
from ingest_service.app.stores import INDEX_FOLDER
from ingest_service.domain.errors import invalid
from ingest_service.domain.report import Report
from ingest_service.jobs.reindex import reindex, require_allowed
from ingest_service.ledger import facts, replicas, units
from ingest_service.settings import Settings


async def move_units(settings: Settings, on_unit: Callable[[int, int], None]) -> Report:
    async with assembled(settings) as service:
        ledger = service.ledger
        others = await ledger.read(replicas.alive, settings.dead_seconds)
        if others and ledger.is_postgres:  # on SQLite, the folder's lock keeps them out
            raise invalid("Replicas are running on this ledger. Stop them, then run reindex.")
        await ledger.write(replicas.remove_dead, 0)
        await _check_embedder(service)  # before anything is changed
        await ledger.write(facts.put, "index", "moving")  # `serve` refuses half an index
        if not settings.weaviate_url:  # the ledger holds all that is in it
            shutil.rmtree(settings.data / INDEX_FOLDER)
            await service.index.open()
        report = await reindex(
            ledger, service.locks, service.pipeline, service.embedder, service.publisher, on_unit
        )
        await ledger.write(facts.put, "index", await service.index_identity())
        return report


async def _check_embedder(service: Service) -> None:
    """Raise unless the embedder may see every unit, fits the new index, and answers."""
    await service.models.check()
    await service.models.prepare(Model.EMBED, Report())
    card = await service.models.card(Model.EMBED, urgent=True)
    require_allowed(card, await service.ledger.read(units.all_live))
    if service.settings.weaviate_url:  # the embedded index is about to be emptied, and then fits any
        await service.embedder.card(urgent=True)
    await service.models.infer(card, [b"A test of the embedder."])
