"""Claims jobs from the installations' queues, for free slots only."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from ingest_service.artemis import outbox
from ingest_service.artemis.client import ArtemisClient, Unreachable
from ingest_service.artemis.intake import Intake
from ingest_service.artemis.leases import Leases
from ingest_service.artemis.runs import Recipient
from ingest_service.artemis.unpacking import Malformed, Unpacked
from ingest_service.domain.errors import Reason, invalid
from ingest_service.domain.unit import is_tenant
from ingest_service.ledger import replicas
from ingest_service.ledger.database import Ledger
from ingest_service.observe.health import Health
from ingest_service.settings import Settings
from ingest_service.tasks import task_group

logger = logging.getLogger(__name__)

Claimed = Unpacked | Malformed

MOST_AT_ONCE = 8


class Puller:
    def __init__(
        self, settings: Settings, replica: str, ledger: Ledger, health: Health, intake: Intake
    ) -> None:
        self._settings = settings
        self._replica = replica
        self._ledger = ledger
        self._health = health
        self._intake = intake
        self._claiming = asyncio.Lock()

    async def claim(self, client: ArtemisClient, leases: Leases) -> None:
        """Claim from one installation at a time, so that no slot is promised twice.

        A claim that hangs goes on, but gives up the lock to the other installations.
        """
        with suppress(Unreachable):  # the client has logged it
            async with task_group() as group, self._claiming:
                claim = group.create_task(self._claim(client, leases))
                await asyncio.wait([claim], timeout=self._settings.artemis_claim_seconds)

    async def _claim(self, client: ArtemisClient, leases: Leases) -> None:
        if self._would_fail() or not await self._ledger.write(replicas.is_leader, "claims", self._replica):
            return
        free = await self._ledger.read(replicas.free_slots, self._settings.dead_seconds)
        if count := min(free, MOST_AT_ONCE):
            async with client.claim(count) as body, self._intake.unpacked(body, count) as claimed:
                if runs := [run for job in claimed if (run := _run_of(job, client.tenant))]:
                    await self._accept(runs, leases)

    def _would_fail(self) -> bool:
        """Return whether every job is sure to fail now, which would use up its retries in Artemis."""
        embedder = self._health.problems.get("embedder")
        is_mismatch = embedder is not None and embedder.reason is Reason.INDEX_MISMATCH
        return is_mismatch or self._health.problems.get("index") is not None

    async def _accept(self, runs: list[tuple[Recipient, Claimed]], leases: Leases) -> None:
        leases.arriving |= {recipient.run_id: True for recipient, _ in runs}
        try:
            # A delete or a newer job can overtake a claim's answer. Ask before, so that a revoked run
            # supersedes nothing, and after, for one that was revoked while it was being accepted.
            await leases.try_to_renew()
            for recipient, job in runs:
                if isinstance(job, Malformed):
                    await self._ledger.write(outbox.add_refusal, recipient, invalid(job.message).failure)
                elif leases.arriving[recipient.run_id]:
                    await self._intake.accept(job, is_leased=True)
        finally:
            leases.arriving.clear()
        await leases.try_to_renew()


def _run_of(job: Claimed, tenant: str) -> tuple[Recipient, Claimed] | None:
    """Pair a claimed job with its recipient. A job for another installation counts as malformed."""
    settings = job.job.settings if isinstance(job, Unpacked) else job.settings
    if settings is None:
        logger.warning("%s handed out a job that names no run", tenant)
        return None
    recipient = settings.recipient(is_leased=True)
    if is_tenant(settings.artemis_base_url, tenant):
        return recipient, job
    cause = f"The job is for {settings.artemis_base_url[:200]}, but was claimed from {tenant}."
    logger.warning("%s Correct the base_url in LECTURE_INGEST_ARTEMIS.", cause)
    return replace(recipient, base_url=tenant), Malformed([{"loc": [], "msg": cause}])
