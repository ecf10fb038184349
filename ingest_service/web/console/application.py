"""The console's routes, with the checks and error pages that all of them share."""

from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount

from ingest_service.api.status import CODES
from ingest_service.domain.errors import Failure, IngestError, Reason, internal
from ingest_service.ledger.database import Ledger
from ingest_service.observe import metrics
from ingest_service.security.access import RateLimiter
from ingest_service.settings import Credential
from ingest_service.web.console import changes, jobs, media, search, units, uploads
from ingest_service.web.console.rendering import HEADERS, rendered
from ingest_service.web.console.requests import Backend, PageRequest, form_of, wants_json
from ingest_service.web.console.sessions import Sessions
from ingest_service.web.routing import Handler, check_origin, route

HOME = "/console/units"
STATIC = Path(__file__).with_name("static")
STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "DEADLINE_EXCEEDED": 408,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "OUT_OF_RANGE": 413,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
}
UNIT = "/units/{course}/{lecture}/{unit}"
PAGES = [
    ("GET", "/units", units.units),
    ("GET", UNIT, units.unit),
    ("POST", "/rename", changes.rename),
    ("POST", f"{UNIT}/release", changes.release),
    ("POST", f"{UNIT}/hide", changes.hide),
    ("POST", f"{UNIT}/show", changes.show),
    ("POST", f"{UNIT}/remove", changes.remove),
    ("POST", f"{UNIT}/restore", changes.restore),
    ("GET", "/upload", uploads.upload),
    ("POST", "/files", uploads.store),
    ("POST", "/units", uploads.add),
    ("POST", "/jobs", uploads.change),
    ("GET", "/jobs", jobs.jobs),
    ("GET", "/jobs/{id}", jobs.job),
    ("POST", "/jobs/{id}/cancel", jobs.cancel),
    ("GET", "/jobs/{id}/pages/{page}", media.picture),
    ("GET", "/jobs/{id}/recording", media.recording),
    ("GET", "/search", search.search),
]


class Console:
    def __init__(
        self, credentials: list[Credential], rates: RateLimiter, ledger: Ledger, backend: Backend
    ) -> None:
        self._sessions = Sessions(credentials, ledger)
        self._rates = rates
        self._backend = backend

    def routes(self) -> list[BaseRoute]:
        table: list[tuple[str, str, Handler]] = [
            ("GET", "/", _home),
            ("GET", "/sign-in", self._sign_in_form),
            ("POST", "/sign-in", self._sign_in),
            ("POST", "/sign-out", self._sign_out),
            *(("GET", f"/static/{file.name}", partial(_static, file)) for file in STATIC.iterdir()),
            *((method, path, partial(self._signed_in, page)) for method, path, page in PAGES),
        ]
        console = Starlette(
            routes=[route(method, path, partial(self._guarded, handler)) for method, path, handler in table],
            exception_handlers={
                **dict.fromkeys((IngestError, ClientDisconnect, Exception), self._explain),
                HTTPException: unknown_address,
            },
        )
        return [route("GET", "/", _home), Mount("/console", console)]

    async def _guarded(self, handler: Handler, request: Request) -> Response:
        check_origin(request, bool(self._sessions.credentials), has_cookies=True)
        return _with_headers(await handler(request))

    async def _signed_in(
        self, page: Callable[[PageRequest], Awaitable[Response]], request: Request
    ) -> Response:
        base_url = await self._sessions.base_url(request)
        asked = PageRequest(self._backend, request, base_url, bool(self._sessions.credentials))
        await self._rates.count_call(asked.tenant)
        return await page(asked)

    async def _sign_in_form(
        self, request: Request, problem: str = "", status: int = 200, wanted: str = HOME, base_url: str = ""
    ) -> Response:
        needs_token = bool(self._sessions.credentials)
        return await rendered(
            "sign_in", status, problem=problem, wanted=wanted, base_url=base_url, needs_token=needs_token
        )

    async def _sign_in(self, request: Request) -> Response:
        form = await form_of(request)
        wanted, base_url, token = (form.get(name, "").strip() for name in ("wanted", "base_url", "token"))
        wanted = wanted if wanted.startswith("/console/") else HOME
        try:
            self._sessions.sign_in(request, response := RedirectResponse(wanted, 303), base_url, token)
        except IngestError as error:
            metrics.rejections.labels(error.reason).inc()
            return await self._sign_in_form(request, error.message, _status(error.failure), wanted, base_url)
        return response

    async def _sign_out(self, request: Request) -> Response:
        await self._sessions.sign_out(request, response := RedirectResponse("/console/sign-in", 303))
        return response

    async def _explain(self, request: Request, error: Exception) -> Response:
        failure = error.failure if isinstance(error, IngestError) else internal(error)
        if wants_json(request):
            message = (
                failure.message or "You are signed out. Sign in again in another tab, and then retry here."
            )
            response: Response = JSONResponse(
                {"message": message, "reason": failure.reason}, _status(failure)
            )
        elif failure.reason is Reason.UNAUTHENTICATED:
            # The path as it was sent, since a decoded one could hold a "?" or a "#".
            asked = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".removesuffix("?")
            response = await self._sign_in_form(request, "", 401, asked if request.method == "GET" else HOME)
        else:
            response = await rendered("error", _status(failure), message=failure.message)
        return _with_headers(response)


async def unknown_address(request: Request, error: Exception) -> Response:
    """Answer a browser that asks for a page which does not exist."""
    status = getattr(error, "status_code", 404)
    if "text/html" not in request.headers.get("Accept", ""):
        return PlainTextResponse(HTTPStatus(status).phrase, status)
    return _with_headers(await rendered("error", status, message="There is no page at this address."))


def _status(failure: Failure) -> int:
    return STATUSES.get(CODES[failure.reason], 503)


def _with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _home(request: Request) -> Response:
    return RedirectResponse(HOME, 303)


async def _static(file: Path, request: Request) -> Response:
    return FileResponse(file, headers={"Cache-Control": "max-age=60"})
