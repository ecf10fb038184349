"""Signs browsers in to a tenant."""

from contextlib import suppress

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from ingest_service import defaults
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.unit import is_tenant, tenant_of
from ingest_service.security.access import tenants_of
from ingest_service.settings import Credential

COOKIE = "lecture_ingest"
SESSION_SECONDS = 12 * 3600


class Sessions:
    """Keeps each session in a cookie that holds a base URL, signed with its token.

    The token itself stays out, since other ports get cookies too. Any replica can check the cookie, and
    it ends when the token is withdrawn.
    """

    def __init__(self, credentials: list[Credential]) -> None:
        self.credentials = credentials
        # A reader knows its token, and so could sign a cookie with it.
        self._writers = [it for it in credentials if it.role == "writer"]

    def base_url(self, request: Request) -> str:
        cookie = request.cookies.get(COOKIE, "")
        if not self.credentials:
            with suppress(BadData):
                return _signer(None).loads(cookie)
            return defaults.BASE_URL
        for credential in self._writers:
            with suppress(BadData):
                if _signer(credential).loads(cookie, max_age=SESSION_SECONDS) == credential.base_url:
                    return credential.base_url
        raise IngestError(Reason.UNAUTHENTICATED, "")

    def sign_in(self, request: Request, response: Response, base_url: str, token: str) -> None:
        credential = self._credential(base_url, token) if self.credentials else None
        tenant_of(base_url := credential.base_url if credential else base_url)
        cookie, is_secure = _signer(credential).dumps(base_url), _is_https(request)
        response.set_cookie(COOKIE, cookie, path="/console", secure=is_secure, httponly=True, samesite="lax")

    def sign_out(self, response: Response) -> None:
        response.delete_cookie(COOKIE, path="/console")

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
        credential.token.get_secret_value() if credential else "none", salt="console"
    )


def _is_https(request: Request) -> bool:
    """Return whether the browser uses TLS, which a proxy may have ended."""
    return request.headers.get("Origin", "").startswith("https://")
