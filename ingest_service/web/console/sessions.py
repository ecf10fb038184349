"""Signs browsers in to a tenant, and refuses requests that another site makes them send."""

from contextlib import suppress

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from ingest_service import defaults
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.unit import is_tenant, tenant_of
from ingest_service.security.access import tenants_of
from ingest_service.settings import Credential
from ingest_service.web.routing import names_this_machine

COOKIE = "lecture_ingest"
SESSION_SECONDS = 12 * 3600


class Sessions:
    """Keeps each session in a cookie that holds a base URL, signed with its token.

    The token itself stays out, since other ports get cookies too. Any replica can check the cookie, and
    it ends when the token is withdrawn.
    """

    def __init__(self, credentials: list[Credential]) -> None:
        self.credentials = credentials

    def check_origin(self, request: Request) -> None:
        headers = request.headers
        if not (self.credentials or names_this_machine(request)):
            raise IngestError(
                Reason.WRONG_TENANT, "Without tokens, open the console as 127.0.0.1 or localhost."
            )
        site, is_reading = headers.get("Sec-Fetch-Site"), request.method in ("GET", "HEAD")
        if site:  # a link from elsewhere may open a page, which that site cannot then read
            is_own = site in ("same-origin", "none") or (
                is_reading and headers.get("Sec-Fetch-Dest") == "document"
            )
        else:  # browsers send it only with TLS or to loopback
            is_own = is_reading or headers.get("Origin", "").partition("://")[2] == headers.get("Host")
        if not is_own:
            raise IngestError(Reason.WRONG_TENANT, "Another site may not use the console.")

    def base_url(self, request: Request) -> str:
        cookie = request.cookies.get(COOKIE, "")
        if not self.credentials:
            with suppress(BadData):
                return _signer(None).loads(cookie)
            return defaults.BASE_URL
        for credential in self.credentials:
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
        own = [it for it in self.credentials if tenants_of([it], token)]
        fitting = [it for it in own if not base_url or is_tenant(base_url, tenant_of(it.base_url))]
        if not fitting:
            raise IngestError(
                Reason.UNAUTHENTICATED, "This token is not valid, or not for this installation."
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
