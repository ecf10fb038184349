"""Repairs what crashes, stalls and late writes leave behind. Every replica does this."""

import logging
import time
from contextlib import suppress
from functools import partial

from ingest_service.domain.errors import IngestError, Lost
from ingest_service.domain.job import UNFINISHED, Job, State
from ingest_service.domain.unit import UnitKey
from ingest_service.jobs.queue import Queue
from ingest_service.jobs.worker import Worker, out_of_time
from ingest_service.ledger import jobs, replicas, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.locks import Permit, UnitLocks
from ingest_service.publish.publisher import Publisher
from ingest_service.settings import Settings

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 5


class Reaper:
    def __init__(
        self,
        settings: Settings,
        replica: str,
        ledger: Ledger,
        locks: UnitLocks,
        queue: Queue,
        publisher: Publisher,
        worker: Worker,
    ) -> None:
        self._settings = settings
        self._replica = replica
        self._ledger = ledger
        self._locks = locks
        self._queue = queue
        self._publisher = publisher
        self._worker = worker
        self._slots = 0 if settings.role == "api" else settings.slots
        self._beating_since = self._last_beat = 0.0
        self._first_seen: dict[str | None, float] = {}  # by attempt

    async def heartbeat(self) -> None:
        await self._ledger.write(replicas.heartbeat, self._replica, self._slots)
        now = time.monotonic()
        if now - self._last_beat > self._settings.dead_seconds / 2:
            self._beating_since = now
        self._last_beat = now

    async def rescue_jobs(self) -> None:
        """Give the jobs of dead workers back to the queue, and end those that are overdue."""
        dead_seconds = self._settings.dead_seconds
        # After an outage of the ledger everyone looks dead. Give the others time to be heard again.
        if self._last_beat - self._beating_since >= dead_seconds / 3 > time.monotonic() - self._last_beat:
            await self._ledger.write(replicas.remove_dead, dead_seconds)
        for job in await self._ledger.read(jobs.orphans):
            await self._ledger.write(self._take_back, job)
        for job in (running := await self._ledger.read(jobs.in_slots)):
            if job.worker == self._replica and job.attempt not in self._worker.attempts:
                await self._ledger.write(self._take_back, job)  # our worker failed even to free the slot
        # A job's own worker ends it on time, unless that is stuck. The wall clock would count our sleep too.
        now, settings = time.monotonic(), self._settings
        self._first_seen = {job.attempt: self._first_seen.get(job.attempt, now) for job in running}
        for job in running:
            seconds = job.report.seconds_run + now - self._first_seen[job.attempt]
            if not job.ended_at and seconds > settings.job_seconds + settings.publish_seconds + dead_seconds:
                await self._ledger.write(self._time_out, job)
        if self._slots:
            await self._queue.recover_all_but(partial(self._ledger.read, replicas.alive, float("inf")))

    async def repair_index(self) -> None:
        """Finish committed publications, undo the others, and remove rows that landed late."""
        while due := await self._ledger.write(units.claim_due, 1, RECHECK_SECONDS):
            await self.repair(*due)

    async def repair(self, unit: UnitKey) -> None:
        async def check(permit: Permit) -> None:
            began_at = time.time()
            await self._publisher.reconcile(permit)
            await permit.fenced(units.checked, unit, began_at)

        try:
            with suppress(Lost):
                await self._publisher.locked(partial(self._locks.hold, unit), check, retry_seconds=0)
        except IngestError as error:
            logger.warning("Unit %s is not yet repaired: %s", unit.key, error)

    def _take_back(self, tx: Transaction, orphan: Job) -> None:
        units.for_update(tx, orphan.unit)
        if job := jobs.find(tx, id=orphan.id, attempt=orphan.attempt or ""):
            jobs.change(tx, job.id, worker=None, attempt=None, crashes=job.crashes + 1)
            jobs.add_history(tx, job.id, f"lost its worker {job.worker}")
        # The lost worker would also have started the job's successor.
        if job and (job.state in UNFINISHED or job.superseded_by):
            self._queue.add(tx, job.unit)

    def _time_out(self, tx: Transaction, job: Job) -> None:
        units.for_update(tx, job.unit)
        jobs.end(tx, job.id, State.FAILED, failure=out_of_time(self._settings.job_seconds))
