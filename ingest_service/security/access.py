"""Who may act for which tenant, and how often."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from aiolimiter import AsyncLimiter

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.unit import tenant_of
from ingest_service.settings import Credential

TENANTS_COUNTED = 10_000  # without credentials, a caller can make up any number


@dataclass(frozen=True)
class Caller:
    tenant: str
    is_reader: bool = False
    courses: frozenset[int] = frozenset()  # none: all

    def require_writer(self) -> None:
        if self.is_reader:
            raise IngestError(Reason.NOT_ALLOWED, "This token can only read what students may see.")

    def require_course(self, course_id: int) -> None:
        """Raise unless the course is open to the caller. 0 stands for all that are."""
        if course_id and self.courses and course_id not in self.courses:
            raise IngestError(Reason.NOT_ALLOWED, f"This token is not for course {course_id}.")


def tenants_of(credentials: Sequence[Credential], offered: str) -> set[str]:
    """Return the tenants that a token is good for."""
    return {tenant_of(credential.base_url) for credential in _with_token(credentials, offered)}


def authenticated(credentials: Sequence[Credential], authorization: str) -> set[str]:
    if allowed := tenants_of(credentials, authorization.removeprefix("Bearer ")):
        return allowed
    raise IngestError(
        Reason.UNAUTHENTICATED, "Send a valid token as `authorization: Bearer TOKEN` (LECTURE_INGEST_TOKEN)."
    )


def authorised(credentials: Sequence[Credential], authorization: str, base_url: str) -> Caller:
    """Return the caller's rights in this tenant. Without credentials (loopback only), anyone has all."""
    if not credentials:
        return Caller(tenant_of(base_url))
    authenticated(credentials, authorization)
    tenant, matching = tenant_of(base_url), _with_token(credentials, authorization.removeprefix("Bearer "))
    if not (own := [it for it in matching if tenant_of(it.base_url) == tenant]):
        raise IngestError(Reason.WRONG_TENANT, f"This token is not for {tenant}.")
    return Caller(tenant, own[0].role == "reader", own[0].courses)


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


def _with_token(credentials: Sequence[Credential], offered: str) -> list[Credential]:
    # Comparing digests, and all of them, takes a time that tells not even a token's length.
    digest = _digest(offered)
    return [it for it in credentials if hmac.compare_digest(_digest(it.token.get_secret_value()), digest)]


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
