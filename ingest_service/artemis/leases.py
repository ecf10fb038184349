"""Keeps one installation's claimed runs alive, and stops the runs that it has given up."""

from collections.abc import Collection
from contextlib import suppress

from ingest_service.artemis import outbox
from ingest_service.artemis.client import ArtemisClient, Unreachable
from ingest_service.jobs.records import JobRecords
from ingest_service.ledger.database import Ledger


class Leases:
    def __init__(self, client: ArtemisClient, ledger: Ledger, records: JobRecords) -> None:
        self._client = client
        self._ledger = ledger
        self._records = records
        # Claimed runs that are not in the ledger yet, and whether each is still wanted.
        self.arriving: dict[str, bool] = {}

    async def renew(self) -> None:
        """Renew every lease, and stop the runs that Artemis has revoked."""
        active = {*self.arriving}  # first, since a run leaves this set once it is in the ledger
        active.update(await self._ledger.read(outbox.leased_runs, self._client.tenant))
        if revoked := await self._client.heartbeat(list(active)):
            self.arriving |= dict.fromkeys(revoked & self.arriving.keys(), False)
            await self.revoke(revoked)

    async def try_to_renew(self) -> None:
        with suppress(Unreachable):  # the client has logged it
            await self.renew()

    async def revoke(self, run_ids: Collection[str]) -> None:
        """Cancel the jobs of these runs, and drop their callbacks."""
        tenant = self._client.tenant
        for number, job_id in await self._ledger.read(outbox.of_runs, tenant, run_ids):
            if job_id:
                await self._records.stop(tenant, job_id, "because Artemis revoked its run")
            await self._ledger.write(outbox.remove, number=number)
