"""Everything that calls Artemis. Each installation has its own tasks, so a hung one delays no other."""

import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from ingest_service.app.service import Service
from ingest_service.artemis.courier import Courier
from ingest_service.artemis.intake import Intake
from ingest_service.artemis.peer import Peer, Unreachable
from ingest_service.artemis.puller import Puller
from ingest_service.domain.unit import tenant_of
from ingest_service.ledger import facts
from ingest_service.tasks import in_background, repeat


async def boot_id(service: Service) -> str:
    """One for all replicas and restarts. Jobs outlive both, and a new id would make Artemis requeue them."""
    return await service.ledger.write(facts.setdefault, "boot id", str(uuid.uuid4()))


@asynccontextmanager
async def working_for_artemis(service: Service) -> AsyncIterator[None]:
    settings, puller = service.settings, Puller(service, Intake(service))
    # With two secrets for one installation, the first is the one that we send.
    installations = {tenant_of(it.base_url): it for it in reversed(settings.artemis)}
    boot = await boot_id(service)
    async with AsyncExitStack() as stack:
        for installation in installations.values():
            peer = Peer(service, installation, boot)
            stack.push_async_callback(peer.close)
            chores = [Courier(service, peer).run()]
            if peer.pulls:
                chores.append(repeat(partial(_beat, peer), settings.artemis_beat_seconds))
                chores.append(repeat(partial(puller.claim, peer), settings.artemis_claim_seconds))
            await stack.enter_async_context(in_background(*chores))
        yield


async def _beat(peer: Peer) -> None:
    with suppress(Unreachable):  # logged already
        await peer.beat()
