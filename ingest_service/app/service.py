"""One replica: its stores, its models, and the parts that its servers call."""

import os
import socket
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from inference_sidecar.contract import Model
from ingest_service.app.folder import RESERVE, ledger_url, process_folder
from ingest_service.app.models import models_for
from ingest_service.app.stores import IndexStore, index_store
from ingest_service.artemis.subscriber import record_callbacks
from ingest_service.blobs import Blobs
from ingest_service.catalog.outline import Outline
from ingest_service.catalog.pages import Pages
from ingest_service.catalog.pictures import Pictures
from ingest_service.catalog.units import UnitCatalog
from ingest_service.catalog.versions import Versions
from ingest_service.domain.errors import IngestError, LedgerUnavailable, Reason
from ingest_service.embedder import Embedder
from ingest_service.infer.base import Models
from ingest_service.jobs.admission import Admission
from ingest_service.jobs.edits import Edits
from ingest_service.jobs.ingestion import Ingestion
from ingest_service.jobs.queue import Queue
from ingest_service.jobs.reaper import Reaper
from ingest_service.jobs.rebuild import Rebuilder
from ingest_service.jobs.records import JobRecords
from ingest_service.jobs.restoring import Restorer
from ingest_service.jobs.retention import Retention
from ingest_service.jobs.visibility import HiddenSlides
from ingest_service.jobs.worker import Worker
from ingest_service.ledger import facts, migrations, replicas, units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks, leading
from ingest_service.ledger.reserve import Reserve
from ingest_service.observe import health
from ingest_service.pipeline.decks import Decks
from ingest_service.pipeline.lecture import Pipeline
from ingest_service.pipeline.passages import SLIDE_BYTES
from ingest_service.publish.publisher import Publisher
from ingest_service.read import processes
from ingest_service.read.file import Limits
from ingest_service.read.sources import Reader
from ingest_service.search.candidates import Candidates
from ingest_service.search.reranker import Reranker
from ingest_service.search.searcher import Searcher
from ingest_service.settings import MIB, Settings
from ingest_service.tasks import blocking, in_background, repeat

LEASE_MARGIN_SECONDS = 5
SWEEP_SECONDS = 600


class Service:
    def __init__(
        self,
        settings: Settings,
        replica: str,
        folder: Path,
        ledger: Ledger,
        store: IndexStore,
        models: Models,
    ) -> None:
        self.settings = settings
        self.ledger = ledger
        self.index = index = store.index
        self.shared = shared = store.shared
        self.inventory = store.inventory
        self.models = models
        self.replica = replica
        self._index_identity = ""
        self.scratch = folder / "scratch"
        self.reserve = Reserve(folder / RESERVE)
        self.blobs = Blobs(settings, ledger, self.scratch)
        self.locks = locks = UnitLocks(ledger, self.replica, settings.publish_seconds + LEASE_MARGIN_SECONDS)
        self.queue = queue = Queue(ledger)
        text_bytes = settings.max_passages * SLIDE_BYTES
        reader = Reader(
            Limits(
                settings.read_seconds,
                settings.max_pages,
                settings.max_hours,
                text_bytes,
                settings.max_megapixels,
                settings.libreoffice,
            )
        )
        self.embedder = embedder = Embedder(models, index, shared)
        self.publisher = publisher = Publisher(index, shared, settings)
        self.pipeline = Pipeline(settings, ledger, self.blobs, reader, models)
        self.pictures = Pictures(ledger, self.blobs, reader)
        self.catalog = UnitCatalog(ledger)
        self.outline = Outline(ledger, shares_ids=bool(settings.artemis or settings.weaviate_url))
        self.versions = Versions(ledger, self.blobs, reader, settings.grace_seconds)
        self.pages = Pages(self.catalog, self.pictures)
        self.records = JobRecords(ledger, locks)
        self.retention = Retention(settings, ledger, self.blobs, queue)
        hidden = HiddenSlides(ledger, locks, Decks(self.blobs, reader))
        self.admission = Admission(settings, ledger, locks, queue, self.blobs, reader, hidden)
        self.restorer = Restorer(ledger, self.admission, self.records, self.versions)
        retry_seconds = settings.store_wait_seconds
        self.edits = Edits(
            ledger,
            locks,
            self.admission.arrivals,
            shared,
            publisher,
            embedder,
            self.records,
            self.retention,
            hidden,
            self.reserve,
            retry_seconds,
        )
        ingestion = Ingestion(ledger, locks, self.pipeline, embedder, publisher, hidden, retry_seconds)
        self.worker = Worker(settings, self.replica, ledger, queue, ingestion)
        self.reaper = Reaper(settings, self.replica, ledger, locks, queue, publisher, self.worker)
        self.rebuilder = Rebuilder(ledger, index, self.reaper)
        reranks = settings.needs_sidecar and Model.RERANK not in settings.skip_models
        candidates = Candidates(ledger, index, settings.search_cache_mib * MIB)
        self.searcher = Searcher(
            candidates, embedder, Reranker(models) if reranks else None, self.rebuilder.when_whole
        )
        self.health = health.Health(
            {
                "ledger": partial(ledger.read, facts.get, "format"),
                "index": self._check_index,
                "sidecar": models.check,
                # Only Artemis is told; the others learn it from their calls.
                **({"embedder": partial(embedder.card, urgent=True)} if settings.artemis else {}),
            }
        )

    async def index_identity(self) -> str:
        return str(await self.index.fact("identity", uuid.uuid4().hex))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Take part in the work. On leaving, running jobs are handed back to the queue."""
        settings, ledger = self.settings, self.ledger
        works = settings.role != "api"
        await self._check_stores()
        for unit in await ledger.read(units.marked_by_migration):  # before anyone can search
            await ledger.write(units.conceal_anew, unit)
        await self.queue.create(settings.slots if works else 0)
        if not ledger.is_postgres:  # we hold the folder's lock, so any other replica is dead
            await ledger.write(replicas.remove_dead, 0)
        await self.reaper.heartbeat()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._deregister)
            pause = min(1, settings.dead_seconds / 10)
            await stack.enter_async_context(in_background(repeat(self.reaper.heartbeat, pause)))
            if settings.ledger_url:
                url = (settings.ledger_listen_url or settings.ledger_url).get_secret_value()
                await stack.enter_async_context(in_background(ledger.signals.relay(url)))
            if works:
                stack.push_async_callback(self.worker.drain)  # jobs that began as DBOS stopped
                await stack.enter_async_context(self.queue.served_by(self.replica, self.worker.run_unit))
                await stack.enter_async_context(in_background(repeat(self.worker.serve_extra_slot, pause)))
                stack.push_async_callback(self.worker.drain)
            if not (ledger.is_postgres and settings.weaviate_url):
                stack.callback(self.reserve.release)
                await blocking(self.reserve.refill)
                refill = partial(blocking, self.reserve.refill)
                await stack.enter_async_context(in_background(repeat(refill, health.PAUSE_SECONDS)))
            await self.health.check()
            loops = (
                repeat(self.health.check, health.PAUSE_SECONDS),
                repeat(self.reaper.rescue_jobs, pause),
                repeat(self.locks.release_abandoned, pause),
                repeat(self.reaper.repair_index, pause),
                repeat(self.retention.sweep, SWEEP_SECONDS),
            )
            await stack.enter_async_context(in_background(*loops))
            yield

    async def _check_stores(self) -> None:
        """Refuse an index or a file store that is not the ledger's, where searches would find nothing."""
        index, blobs = await self.index_identity(), await self.blobs.identity()
        self._index_identity = index
        if await self.ledger.write(facts.setdefault, "index", index) != index:
            raise IngestError(
                Reason.INDEX_MISMATCH,
                "The ledger's units are in another index, or a reindex has not finished. Replicas must "
                "share one Weaviate or one --data. To move the units here, run `lecture-ingest reindex`.",
            )
        if await self.ledger.write(facts.setdefault, "blobs", blobs) != blobs:
            raise IngestError(
                Reason.BLOB_STORE_UNAVAILABLE,
                "The ledger's files are in another store. Give all replicas the same "
                "LECTURE_INGEST_BLOBS_URL; to move the files, copy all of them.",
            )

    async def _check_index(self) -> None:
        if await self.index.fact("identity") != self._index_identity:
            message = "The index was emptied or replaced. Stop the service, and run `lecture-ingest reindex`."
            raise IngestError(Reason.INDEX_MISMATCH, message)
        with suppress(LedgerUnavailable):  # which is another part's problem
            await self.rebuilder.check()

    async def _deregister(self) -> None:
        with suppress(LedgerUnavailable):
            await self.ledger.write(replicas.deregister, self.replica)


@asynccontextmanager
async def assembled(settings: Settings) -> AsyncIterator[Service]:
    """Open the stores and the models, and yield a service that does nothing by itself yet."""
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(process_folder(settings, shared=bool(settings.ledger_url)))
        processes.warm_up()
        ledger = Ledger(ledger_url(settings))
        stack.callback(ledger.close)
        await ledger.write(migrations.migrate)
        ledger.subscribers.append(record_callbacks)  # on every replica, since any may end Artemis's job
        store = index_store(settings, ledger)
        stack.push_async_callback(store.index.close)
        await store.index.open()
        replica = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
        isolation = partial(leading, ledger, "suspect inputs", replica)
        models = await stack.enter_async_context(models_for(settings, folder, isolation))
        yield Service(settings, replica, folder, ledger, store, models)
