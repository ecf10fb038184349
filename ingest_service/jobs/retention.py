"""Removes the files, results and records that nothing needs any more."""

import time

from ingest_service.blobs import Blobs
from ingest_service.jobs.queue import Queue
from ingest_service.ledger import artifacts, jobs
from ingest_service.ledger.database import Ledger
from ingest_service.settings import Settings

ROWS_AT_ONCE = 1000
WORKFLOWS_KEPT_SECONDS = 600


class Retention:
    def __init__(self, settings: Settings, ledger: Ledger, blobs: Blobs, queue: Queue) -> None:
        self._settings = settings
        self._ledger = ledger
        self._blobs = blobs
        self._queue = queue

    async def remove_unused(self) -> None:
        before = time.time() - self._settings.grace_seconds
        while await self._ledger.write(artifacts.release, before, ROWS_AT_ONCE) == ROWS_AT_ONCE:
            pass
        await self._blobs.remove_abandoned()

    async def sweep(self) -> None:
        await self.remove_unused()
        await self._blobs.measure_old_files()
        before = time.time() - self._settings.history_days * 86_400
        while await self._ledger.write(jobs.forget, before, ROWS_AT_ONCE):
            pass
        await self._queue.forget_finished(time.time() - WORKFLOWS_KEPT_SECONDS)
