"""Who may act for which tenant."""

import hmac
from collections.abc import Sequence

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.unit import tenant_of
from ingest_service.settings import Credential


def tenants_of(credentials: Sequence[Credential], offered: str) -> set[str]:
    return {
        tenant_of(credential.base_url)
        for credential in credentials
        if hmac.compare_digest(credential.token.get_secret_value().encode(), offered.encode())
    }


def authorised_tenant(credentials: Sequence[Credential], authorization: str, base_url: str) -> str:
    """With no credentials configured, the service listens on loopback only, and trusts its callers."""
    if not credentials:
        return tenant_of(base_url)
    if not (allowed := tenants_of(credentials, authorization.removeprefix("Bearer "))):
        raise IngestError(
            Reason.UNAUTHENTICATED,
            "Send a valid token as `authorization: Bearer TOKEN` (LECTURE_INGEST_TOKEN).",
        )
    if (tenant := tenant_of(base_url)) not in allowed:
        raise IngestError(Reason.WRONG_TENANT, f"This token is not for {tenant}.")
    return tenant
