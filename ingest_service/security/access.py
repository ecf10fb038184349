"""Who may act for which tenant, and how often."""

import hashlib
import hmac
from collections.abc import Sequence
from functools import lru_cache

from aiolimiter import AsyncLimiter

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.unit import tenant_of
from ingest_service.settings import Credential

TENANTS_COUNTED = 10_000  # without credentials, a caller can make up any number


def tenants_of(credentials: Sequence[Credential], offered: str) -> set[str]:
    """Return the tenants that a token is good for."""
    # Comparing digests, and all of them, takes a time that tells not even a token's length.
    digest = _digest(offered)
    return {
        tenant_of(credential.base_url)
        for credential in credentials
        if hmac.compare_digest(_digest(credential.token.get_secret_value()), digest)
    }


def authenticated(credentials: Sequence[Credential], authorization: str) -> set[str]:
    if allowed := tenants_of(credentials, authorization.removeprefix("Bearer ")):
        return allowed
    raise IngestError(
        Reason.UNAUTHENTICATED, "Send a valid token as `authorization: Bearer TOKEN` (LECTURE_INGEST_TOKEN)."
    )


def authorised_tenant(credentials: Sequence[Credential], authorization: str, base_url: str) -> str:
    """Return the tenant if the caller may act for it. Without credentials (loopback only), anyone may."""
    if credentials and tenant_of(base_url) not in authenticated(credentials, authorization):
        raise IngestError(Reason.WRONG_TENANT, f"This token is not for {tenant_of(base_url)}.")
    return tenant_of(base_url)


class RateLimiter:
    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._limiter_of = lru_cache(TENANTS_COUNTED)(lambda tenant: AsyncLimiter(per_minute, 60))

    async def count_call(self, tenant: str) -> None:
        if not (limiter := self._limiter_of(tenant)).has_capacity():
            raise IngestError(
                Reason.RATE_LIMITED,
                f"This is more than the limit of {self._per_minute} calls a minute. "
                "Slow down, or raise LECTURE_INGEST_MAX_CALLS_PER_MINUTE.",
            )
        await limiter.acquire()


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
