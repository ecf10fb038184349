"""Runs jobs in this replica's slots, and stops them when they lose."""

import asyncio
import copy
import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ingest_service.domain.errors import (
    Failure,
    IngestError,
    LedgerUnavailable,
    Lost,
    ModelReplaced,
    Reason,
    internal,
)
from ingest_service.domain.events import JobStarted
from ingest_service.domain.job import Job, State
from ingest_service.domain.report import Report
from ingest_service.domain.unit import UnitKey
from ingest_service.jobs.ingestion import Ingestion
from ingest_service.jobs.queue import Queue
from ingest_service.ledger import jobs, replicas, secrets, signals, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.observe import logs, metrics, traces
from ingest_service.retries import FOR_STORE, retry
from ingest_service.settings import Settings
from ingest_service.tasks import in_background, task_group, wait_for_event

T = TypeVar("T")

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
REPORT_SECONDS = 0.2
OUTAGE_PAUSE_SECONDS = 0.5
EXTRA_SLOT_POLL_SECONDS = 0.5


def out_of_time(seconds: float) -> Failure:
    return Failure(
        Reason.DEADLINE_EXCEEDED,
        f"The job passed its deadline of {seconds:g} s. Send it again, and it goes on from its stored "
        "results; or raise LECTURE_INGEST_JOB_SECONDS.",
    )


class Worker:
    def __init__(
        self, settings: Settings, replica: str, ledger: Ledger, queue: Queue, ingestion: Ingestion
    ) -> None:
        self._settings = settings
        self._replica = replica
        self._ledger = ledger
        self._queue = queue
        self._ingestion = ingestion
        self._draining = False
        self._slots: dict[asyncio.Future[None], asyncio.Event] = {}  # when each is free, and its stop event
        self.attempts: set[str] = set()  # those that this replica is really running

    async def run_unit(self, unit: UnitKey, only_short: bool = False) -> bool:
        """Run the unit's waiting job, and then each successor, in one slot. Return whether there was one."""
        free, stop = asyncio.get_running_loop().create_future(), asyncio.Event()
        self._slots[free] = stop
        has_run = False
        try:
            while await self._run_next(unit, stop, only_short):
                stop.clear()
                has_run = True
            return has_run
        finally:
            del self._slots[free]
            free.set_result(None)

    async def serve_extra_slot(self) -> None:
        """Run short jobs in an extra slot, whenever long ones hold all the others.

        Their entries stay in the queue, and later find nothing to do.
        """
        queued = asyncio.Event()

        def waiting(tx: Transaction) -> Job | None:
            return jobs.next_short(tx) if self._replica in replicas.with_free_extra_slot(tx) else None

        with self._ledger.signals.listening(signals.WORK_QUEUED, queued.set):
            while True:
                queued.clear()
                is_full = len(self._slots) >= self._settings.slots and not self._draining
                job = await self._ledger.read(waiting) if is_full else None
                if not (job and await self.run_unit(job.unit, only_short=True)):
                    await wait_for_event(queued, EXTRA_SLOT_POLL_SECONDS)

    async def drain(self) -> None:
        """Hand every running job back to the queue. Its stored results go with it."""
        self._draining = True
        while self._slots:
            for stop in self._slots.values():
                stop.set()
            await asyncio.wait(self._slots, timeout=0.1)

    async def _run_next(self, unit: UnitKey, stop: asyncio.Event, only_short: bool) -> bool:
        """Make one attempt at the unit's waiting job. Return False if it has none for us."""
        attempt, job = uuid.uuid4().hex, None
        self.attempts.add(attempt)
        try:
            job = await self._write(partial(self._start, unit=unit, attempt=attempt, only_short=only_short))
            if job:
                with logs.about(job), traces.span("job", job.order.trace, **logs.fields_of(job)):
                    await self._run(job, stop)
        except Exception as error:  # a bug around the job, which must not leave it in its slot
            logger.exception("Running unit %s failed", unit.key)
            if job:
                await self._write(partial(_leave, job=job, report=job.report, failure=internal(error)))
            else:
                return await self._write(partial(_fail_waiting_job, unit=unit, failure=internal(error)))
        finally:
            self.attempts.remove(attempt)
        return job is not None

    def _start(self, tx: Transaction, unit: UnitKey, attempt: str, only_short: bool) -> Job | None:
        """Put the unit's waiting job into a slot, and return it with its secrets."""
        replicas.heartbeat(tx, self._replica, self._settings.slots)
        owner = units.for_update(tx, unit).owner
        if owner is None:
            return None
        job = jobs.get(tx, owner)
        if job.worker:  # ours only if the commit's answer was lost
            return secrets.restore(tx, job) if job.attempt == attempt else None
        if any(other.unit.key == unit.key and other.worker == self._replica for other in jobs.in_slots(tx)):
            return None  # the loser is still leaving, and this job will then get its slot
        if self._draining or (only_short and job.report.left.is_long):
            self._queue.add(tx, unit, delay_seconds=0.5)
            return None
        if job.crashes >= MAX_CRASHES:
            message = f"The service died {job.crashes} times while running this job. See its log."
            jobs.end(tx, job.id, State.FAILED, failure=Failure(Reason.CRASHED, message))
            return None
        started_at = job.started_at or tx.now
        jobs.change(
            tx,
            job.id,
            state=State.RUNNING,
            worker=self._replica,
            attempt=attempt,
            started_at=started_at,
            deadline_at=tx.now + self._settings.job_seconds - job.report.seconds_run,
        )
        tx.emit(JobStarted(job.id))
        jobs.add_history(tx, job.id, f"{'resumed' if job.started_at else 'started'} on {self._replica}")
        return secrets.restore(tx, jobs.get(tx, job.id))

    async def _run(self, job: Job, stop: asyncio.Event) -> None:
        before, began_at = job.report, time.monotonic()
        report = Report(
            before.size,
            seconds_run=before.seconds_run,
            model_calls=before.model_calls,
            tokens=copy.deepcopy(before.tokens),
        )
        with self._ledger.signals.listening(signals.job_stopped(job.id), stop.set):
            async with task_group() as group:
                work = group.create_task(self._work(job, report))
                async with in_background(_cancel_on(stop, work), self._save_progress(job, report, stop)):
                    await asyncio.wait([work])
                    stopped_at = time.time()
        report.seconds_run += time.monotonic() - began_at
        failure = None if work.cancelled() else work.result()
        ended = await self._write(partial(_leave, job=job, report=report, failure=failure))
        _measure(ended, stopped_at)
        outcome = ended.failure.message if ended.failure else ended.state if ended.ended_at else "interrupted"
        logger.info("Job %s for unit %s: %s", job.id, job.unit.unit_id, outcome)

    async def _work(self, job: Job, report: Report) -> Failure | None:
        """Do the job within its deadline, and return its failure. If it has not ended, it starts again."""
        seconds = self._settings.job_seconds
        deadline = asyncio.timeout(seconds - report.seconds_run)  # time without a worker does not count
        try:
            async with deadline:
                await self._ingestion.run(job, report)
        except (Lost, ModelReplaced):
            pass
        except LedgerUnavailable:
            await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
        except IngestError as error:
            return error.failure
        except Exception as error:
            if deadline.expired():
                return out_of_time(seconds)
            logger.exception("Job %s failed", job.id)
            return internal(error)
        return None

    async def _save_progress(self, job: Job, report: Report, stop: asyncio.Event) -> None:
        """Store the report whenever it changes. Also stop a job that has lost and missed the signal."""
        saved = job.report
        while True:
            with suppress(LedgerUnavailable):
                current = await self._ledger.read(jobs.find, id=job.id)
                if not current or current.state is not State.RUNNING or current.attempt != job.attempt:
                    stop.set()
                    return
                if report != saved:
                    await self._ledger.write(jobs.save_report, job, latest := copy.deepcopy(report))
                    saved = latest
            await asyncio.sleep(REPORT_SECONDS)

    async def _write(self, change: Callable[[Transaction], T]) -> T:
        """Run a transaction, however long the ledger is down."""
        return await retry(partial(self._ledger.write, change), LedgerUnavailable, FOR_STORE)


async def _cancel_on(stop: asyncio.Event, work: asyncio.Task[Failure | None]) -> None:
    await stop.wait()
    work.cancel()


def _measure(job: Job, stopped_at: float) -> None:
    if not (job.started_at and job.ended_at):
        return
    if job.state in (State.SUPERSEDED, State.CANCELLED):
        metrics.abort_seconds.observe(max(0, stopped_at - job.ended_at))
    if job.state is State.SUCCEEDED:
        metrics.queue_seconds.observe(job.started_at - job.created_at)
        metrics.job_seconds.observe(job.ended_at - job.started_at)
        for name, progress in job.report.stages.items():
            metrics.stage_seconds.labels(name).observe(progress.seconds)


def _fail_waiting_job(tx: Transaction, unit: UnitKey, failure: Failure) -> bool:
    """Fail the unit's job unless a worker has it. Return whether there was such a job."""
    owner = units.for_update(tx, unit).owner
    if owner is None or jobs.get(tx, owner).worker:
        return False
    jobs.end(tx, owner, State.FAILED, failure=failure)
    return True


def _leave(tx: Transaction, job: Job, report: Report, failure: Failure | None) -> Job:
    """Free the slot. A loser's failure is dropped here, since its state is already final."""
    units.for_update(tx, job.unit)
    if jobs.find(tx, id=job.id, attempt=job.attempt or ""):
        jobs.change(tx, job.id, worker=None, attempt=None, report=report)
        if failure:
            jobs.end(tx, job.id, State.FAILED, failure=failure)
        jobs.add_history(tx, job.id, "left its slot")
    return jobs.find(tx, id=job.id) or job
