"""Claims jobs from the installations' queues, for free slots only."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from ingest_service.app.service import Service
from ingest_service.artemis.intake import Intake
from ingest_service.artemis.peer import Peer, Unreachable
from ingest_service.artemis.unpacking import Malformed, Unpacked
from ingest_service.domain.errors import Reason, invalid
from ingest_service.domain.unit import is_tenant
from ingest_service.ledger import callbacks, replicas
from ingest_service.tasks import task_group

logger = logging.getLogger(__name__)

MOST_AT_ONCE = 8


class Puller:
    def __init__(self, service: Service, intake: Intake) -> None:
        self._service = service
        self._intake = intake
        self._turn = asyncio.Lock()

    async def claim(self, peer: Peer) -> None:
        """Installations take turns, so that no slot is promised twice. A hung one loses its turn."""
        with suppress(Unreachable):  # logged already
            async with task_group() as group, self._turn:
                claiming = group.create_task(self._claim(peer))
                await asyncio.wait([claiming], timeout=self._service.settings.artemis_claim_seconds)

    async def _claim(self, peer: Peer) -> None:
        service, settings = self._service, self._service.settings
        # Jobs that are sure to fail would use up their retries.
        mismatch = service.health.problems.get("embedder")
        if service.health.problems.get("index") or (mismatch and mismatch.reason is Reason.INDEX_MISMATCH):
            return
        if not await service.ledger.write(replicas.leads, "claims", service.replica):
            return
        if count := min(await service.ledger.read(replicas.free_slots, settings.dead_seconds), MOST_AT_ONCE):
            async with peer.claim(count) as body, self._intake.unpacked(body, count) as claimed:
                await self._accept(peer, claimed)

    async def _accept(self, peer: Peer, claimed: list[Unpacked | Malformed]) -> None:
        runs = []
        for job in claimed:
            settings = job.job.settings if isinstance(job, Unpacked) else job.settings
            if settings and is_tenant(settings.artemis_base_url, peer.tenant):
                runs.append((settings.recipient(is_leased=True), job))
            elif settings:
                cause = (
                    f"The job is for {settings.artemis_base_url[:200]}, but was claimed from {peer.tenant}."
                )
                logger.warning("%s Correct the base_url in LECTURE_INGEST_ARTEMIS.", cause)
                runs.append(
                    (
                        replace(settings.recipient(is_leased=True), base_url=peer.tenant),
                        Malformed([{"loc": [], "msg": cause}]),
                    )
                )
            else:
                logger.warning("%s handed out a job that names no run", peer.tenant)
        if not runs:
            return
        peer.arriving |= {recipient.run_id: True for recipient, _ in runs}
        try:
            # A delete or a newer job can overtake a claim's answer. Ask before, so that a revoked run
            # supersedes nothing, and after, for one that was revoked while it was being accepted.
            with suppress(Unreachable):
                await peer.beat()
            for recipient, job in runs:
                if isinstance(job, Malformed):
                    failure = invalid(job.message).failure
                    await self._service.ledger.write(callbacks.refuse, recipient, failure)
                elif peer.arriving[recipient.run_id]:
                    await self._intake.accept(job, is_leased=True)
        finally:
            peer.arriving.clear()
        with suppress(Unreachable):
            await peer.beat()
