"""Starts all calls to Artemis. Each installation has its own tasks, so a hung one delays no other."""

import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from ingest_service.artemis import outbox
from ingest_service.artemis.client import ArtemisClient
from ingest_service.artemis.leases import Leases
from ingest_service.artemis.puller import Puller
from ingest_service.artemis.sender import CallbackSender
from ingest_service.domain.unit import tenant_of
from ingest_service.jobs.edits import Edits
from ingest_service.jobs.records import JobRecords
from ingest_service.ledger import facts
from ingest_service.ledger.database import Ledger
from ingest_service.settings import Settings
from ingest_service.tasks import in_background, repeat

SWEEP_SECONDS = 600


async def boot_id(ledger: Ledger) -> str:
    """Return the id that all replicas share across restarts. A new one makes Artemis requeue all jobs."""
    return await ledger.write(facts.setdefault, "boot id", str(uuid.uuid4()))


@asynccontextmanager
async def connected(
    settings: Settings, boot_id: str, ledger: Ledger, records: JobRecords, edits: Edits, puller: Puller
) -> AsyncIterator[None]:
    """Send callbacks and heartbeats, and claim jobs, for as long as the block lasts."""
    # With two secrets for one installation, the first is the one that we send.
    installations = {tenant_of(it.base_url): it for it in reversed(settings.artemis)}

    async def sweep() -> None:
        await ledger.write(outbox.remove_expired)

    async with AsyncExitStack() as stack:
        loops = [repeat(sweep, SWEEP_SECONDS)]
        for installation in installations.values():
            client = ArtemisClient(installation, boot_id)
            stack.push_async_callback(client.close)
            leases = Leases(client, ledger, records)
            loops.append(CallbackSender(settings, ledger, client, leases, edits).run())
            if installation.pull:
                loops.append(repeat(leases.try_to_renew, settings.artemis_beat_seconds))
                loops.append(repeat(partial(puller.claim, client, leases), settings.artemis_claim_seconds))
        async with in_background(*loops):
            yield
