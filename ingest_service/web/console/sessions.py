"""Signs browsers in to a tenant."""

import secrets
from contextlib import suppress

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from ingest_service import defaults
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.unit import is_tenant, tenant_of
from ingest_service.ledger import sessions
from ingest_service.ledger.database import Ledger
from ingest_service.security.access import tenants_of
from ingest_service.settings import Credential

COOKIE = "lecture_ingest"
SESSION_SECONDS = 12 * 3600


class Sessions:
    """Keeps each session in a cookie that holds a base URL and a random id, signed with its token.

    The token itself stays out, since other ports get cookies too. Any replica can check the cookie, and
    it ends when the token is withdrawn, or when the ledger notes its id as signed out.
    """

    def __init__(self, credentials: list[Credential], ledger: Ledger) -> None:
        self.credentials = credentials
        self._ledger = ledger
        # A reader knows its token, and so could sign a cookie with it.
        self._writers = [it for it in credentials if it.role == "writer"]

    async def base_url(self, request: Request) -> str:
        if not self.credentials:
            with suppress(BadData):
                return _signer(None).loads(request.cookies.get(COOKIE, ""))[0]
            return defaults.BASE_URL
        base_url, session = self._signed(request)
        if session and not await self._ledger.read(sessions.has_ended, session):
            return base_url
        raise IngestError(Reason.UNAUTHENTICATED, "")

    def sign_in(self, request: Request, response: Response, base_url: str, token: str) -> None:
        credential = self._credential(base_url, token) if self.credentials else None
        tenant_of(base_url := credential.base_url if credential else base_url)
        cookie, is_secure = _signer(credential).dumps([base_url, secrets.token_hex(16)]), _is_https(request)
        response.set_cookie(COOKIE, cookie, path="/console", secure=is_secure, httponly=True, samesite="lax")

    async def sign_out(self, request: Request, response: Response) -> None:
        if session := self._signed(request)[1]:
            await self._ledger.write(sessions.end, session, SESSION_SECONDS)
        response.delete_cookie(COOKIE, path="/console")

    def _signed(self, request: Request) -> tuple[str, str]:
        """Return the base URL and the id of a cookie that a writer's token has signed, or else nothing."""
        cookie = request.cookies.get(COOKIE, "")
        for credential in self._writers:
            with suppress(BadData):
                match _signer(credential).loads(cookie, max_age=SESSION_SECONDS):
                    case [credential.base_url, str(session)] if session.isalnum():
                        return credential.base_url, session
        return "", ""

    def _credential(self, base_url: str, token: str) -> Credential:
        own = [it for it in self._writers if tenants_of([it], token)]
        fitting = [it for it in own if not base_url or is_tenant(base_url, tenant_of(it.base_url))]
        if not fitting:
            raise IngestError(
                Reason.UNAUTHENTICATED,
                "This token is not valid, not for this installation, or a reader's.",
            )
        if len({tenant_of(it.base_url) for it in fitting}) > 1:
            raise invalid("This token is good for several installations. Name one.")
        return fitting[0]


def _signer(credential: Credential | None) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(
        credential.token.get_secret_value() if credential else "none", salt="console session"
    )


def _is_https(request: Request) -> bool:
    """Return whether the browser uses TLS, which a proxy may have ended."""
    return request.headers.get("Origin", "").startswith("https://")
