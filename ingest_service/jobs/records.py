"""Reads, watches and cancels jobs."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from ingest_service.domain import paging
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import HistoryEntry, Job, State
from ingest_service.domain.unit import Scope
from ingest_service.ledger import jobs, signals
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks
from ingest_service.tasks import wait_for_event

POLL_SECONDS = 1
EXIT_SECONDS = 2


class JobRecords:
    def __init__(self, ledger: Ledger, locks: UnitLocks) -> None:
        self._ledger = ledger
        self._locks = locks

    async def get(self, tenant: str, job_id: str) -> Job:
        job = await self._ledger.read(jobs.of_tenant, tenant, job_id)
        if job is None:
            raise IngestError(Reason.JOB_NOT_FOUND, f"{tenant} has no job with this id. Check both.")
        return job

    async def history(self, job: Job) -> list[HistoryEntry]:
        return await self._ledger.read(jobs.history, job.id)

    async def newest(
        self, scope: Scope, token: str, size: int, state: State | None = None
    ) -> paging.Listing[Job]:
        (before,) = paging.position(token, (paging.LARGEST,))
        found = await self._ledger.read(jobs.newest, scope, before, size + 1, state)
        return paging.listing(found, size, lambda job: (job.number,))

    async def counts(self, scope: Scope) -> dict[State, int]:
        return await self._ledger.read(jobs.counts, scope)

    async def predecessor(self, job: Job) -> Job | None:
        """Return the job that this one superseded."""
        return await self._ledger.read(jobs.find, unit_key=job.unit.key, superseded_by=job.id)

    async def watch(self, tenant: str, job_id: str) -> AsyncGenerator[Job, None]:
        """Yield the job at each change. Its final state comes last and once, when its slot is free."""
        changed, last = asyncio.Event(), None
        job_id = (await self.get(tenant, job_id)).id if len(job_id) < 32 else job_id  # signals name it whole
        with self._ledger.signals.listening(signals.job_changed(job_id), changed.set):
            while True:
                changed.clear()
                job = await self.get(tenant, job_id)
                if job.is_over:
                    yield job
                    return
                if job != last and job.ended_at is None:
                    yield (last := job)
                await wait_for_event(changed, POLL_SECONDS)

    async def cancel(self, tenant: str, job_id: str) -> Job:
        """Cancel a job, and return it once it has stopped."""
        await self.stop(tenant, job_id, "by request")
        return await self.wait_until_stopped(tenant, job_id)

    async def stop(self, tenant: str, job_id: str, why: str) -> None:
        """Cancel a job unless it has ended. `why` goes into its history."""
        job = await self.get(tenant, job_id)
        if not job.ended_at:
            await self._locks.transact(job.unit, lambda tx, _: jobs.end(tx, job.id, State.CANCELLED, why=why))

    async def wait_until_stopped(self, tenant: str, job_id: str) -> Job:
        """Return an ended job, after a short wait for it to leave its slot."""
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(EXIT_SECONDS),
                aclosing(self.watch(tenant, job_id)) as changes,
            ):
                return [job async for job in changes][-1]
        return await self.get(tenant, job_id)
