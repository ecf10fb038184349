"""One configured installation. Nothing else is ever called, and no redirect is followed."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx

from ingest_service.app.service import Service
from ingest_service.artemis.messages import Revocations
from ingest_service.domain.callback import Recipient
from ingest_service.domain.unit import tenant_of
from ingest_service.ledger import callbacks
from ingest_service.settings import Installation

logger = logging.getLogger(__name__)

ANSWER_SECONDS = 10
CLAIM_SECONDS = 60  # Artemis reads and encodes the decks before it answers
WORKER = "api/iris/internal/ingestion/worker"


class Unreachable(Exception):
    """Its text holds no link: a callback's has the run's credential in it."""


class Peer:
    def __init__(self, service: Service, installation: Installation, boot_id: str) -> None:
        self.tenant = tenant_of(installation.base_url)
        self.pulls = installation.pull
        # Claimed runs that are not in the ledger yet, and whether each is still wanted.
        self.arriving: dict[str, bool] = {}
        self._service = service
        self._boot_id = boot_id
        self._secret = {"Authorization": installation.secret.get_secret_value()}
        self._problems: dict[str, str] = {}
        self._client = httpx.AsyncClient(
            base_url=self.tenant, timeout=ANSWER_SECONDS, trust_env=False, verify=httpx.create_ssl_context()
        )

    async def close(self) -> None:
        await self._client.aclose()

    @asynccontextmanager
    async def claim(self, count: int) -> AsyncIterator[AsyncIterator[bytes]]:
        body = {"bootId": self._boot_id, "maxJobs": count}
        async with (
            self._trying("claim"),
            self._client.stream(
                "POST", f"{WORKER}/claim", json=body, headers=self._secret, timeout=CLAIM_SECONDS
            ) as response,
        ):
            _require_success(response)
            yield response.aiter_bytes()

    async def beat(self) -> None:
        """Renew every lease, and stop the runs that Artemis has revoked."""
        active = list({*self.arriving, *await self._service.ledger.read(callbacks.leased, self.tenant)})
        body = {"bootId": self._boot_id, "activeRunIds": active, "activeJobTokens": active}
        async with self._trying("heartbeat"), asyncio.timeout(ANSWER_SECONDS):
            response = await self._client.post(f"{WORKER}/heartbeat", json=body, headers=self._secret)
            _require_success(response)
            answer = Revocations.model_validate_json(response.content or b"{}")
        if revoked := {*answer.revoked_run_ids, *answer.revoked_job_tokens} & {*active}:
            self.arriving |= dict.fromkeys(revoked & self.arriving.keys(), False)
            await self._service.records.revoke(self.tenant, revoked)

    async def call_back(self, recipient: Recipient, body: dict[str, Any]) -> int:
        """Artemis's status code."""
        runs = "faqs/runs" if recipient.is_faq else "runs"
        path = f"api/iris/internal/webhooks/ingestion/{runs}/{quote(recipient.run_id, safe='')}/status"
        async with self._trying("callback"), asyncio.timeout(3 * ANSWER_SECONDS):
            response = await self._client.post(
                path, json=body, headers={"Authorization": f"Bearer {recipient.token}"}
            )
            if response.status_code not in (400, 403, 409, 413, 422, 500):  # these concern one run only
                _require_success(response)
        return response.status_code

    @asynccontextmanager
    async def _trying(self, what: str) -> AsyncIterator[None]:
        """An outage is logged when it begins and when it ends."""
        try:
            yield
        except (Unreachable, httpx.HTTPError, TimeoutError, ValueError) as error:
            cause = str(error) if isinstance(error, Unreachable) else type(error).__name__
            if self._problems.get(what) != cause:
                logger.warning("A %s to %s failed (%s); trying again", what, self.tenant, cause)
            self._problems[what] = cause
            raise Unreachable(cause) from None
        if self._problems.pop(what, None):
            logger.info("A %s to %s works again", what, self.tenant)


def _require_success(response: httpx.Response) -> None:
    if not response.is_success:
        raise Unreachable(f"HTTP {response.status_code}")
