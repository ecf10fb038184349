"""Calls one configured installation. Nothing else is ever called, and no redirect is followed."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx

from ingest_service.artemis.messages import Revocations
from ingest_service.artemis.runs import Recipient
from ingest_service.domain.unit import tenant_of
from ingest_service.settings import Installation

logger = logging.getLogger(__name__)

ANSWER_SECONDS = 10
CLAIM_SECONDS = 60  # Artemis reads and encodes the decks before it answers
WORKER = "api/iris/internal/ingestion/worker"


class Unreachable(Exception):
    """A call failed. The text holds no link, since a callback's link contains a credential."""


class ArtemisClient:
    def __init__(self, installation: Installation, boot_id: str) -> None:
        self.tenant = tenant_of(installation.base_url)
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
        """Ask for up to `count` jobs, and yield the answer's body."""
        body = {"bootId": self._boot_id, "maxJobs": count}
        async with (
            self._trying("claim"),
            self._client.stream(
                "POST", f"{WORKER}/claim", json=body, headers=self._secret, timeout=CLAIM_SECONDS
            ) as response,
        ):
            _require_success(response)
            yield response.aiter_bytes()

    async def heartbeat(self, run_ids: list[str]) -> set[str]:
        """Renew the leases of these runs. Return those that Artemis has revoked."""
        body = {"bootId": self._boot_id, "activeRunIds": run_ids, "activeJobTokens": run_ids}
        async with self._trying("heartbeat"), asyncio.timeout(ANSWER_SECONDS):
            response = await self._client.post(f"{WORKER}/heartbeat", json=body, headers=self._secret)
            _require_success(response)
            answer = Revocations.model_validate_json(response.content or b"{}")
        return {*answer.revoked_run_ids, *answer.revoked_job_tokens} & {*run_ids}

    async def call_back(self, recipient: Recipient, body: dict[str, Any]) -> int:
        """Send a callback, and return Artemis's status code."""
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
        """Raise `Unreachable` if the block's call fails, and log when an outage begins and ends."""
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
