"""Moves a stopped service's units to another index or embedding model."""

import shutil
from collections.abc import Callable

from inference_sidecar.contract import Model
from ingest_service.app.service import INDEX_FOLDER, assembled
from ingest_service.domain.errors import invalid
from ingest_service.domain.report import Report
from ingest_service.jobs.reindex import reindex
from ingest_service.ledger import facts, replicas
from ingest_service.settings import Settings


async def move_units(settings: Settings, on_unit: Callable[[int, int], None]) -> Report:
    async with assembled(settings) as service:
        ledger = service.ledger
        others = await ledger.read(replicas.alive, settings.dead_seconds)
        if others and ledger.is_postgres:  # on SQLite, the folder's lock has settled this
            raise invalid("Replicas are running on this ledger. Stop them, then run reindex.")
        await ledger.write(replicas.bury, 0)
        # Whatever can refuse does so before anything is changed.
        if settings.weaviate_url:
            await service.embedder.card(urgent=True)
        else:
            await service.models.card(Model.EMBED, urgent=True)
        await ledger.write(facts.put, "index", "moving")  # `serve` refuses half an index
        if not settings.weaviate_url:  # the ledger holds all that is in it
            shutil.rmtree(settings.data / INDEX_FOLDER)
            await service.index.open()
        report = await reindex(
            ledger, service.locks, service.pipeline, service.embedder, service.publisher, on_unit
        )
        await ledger.write(facts.put, "index", await service.index_identity())
        return report
