"""The console's routes, with the checks and error pages that all of them share."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount

from ingest_service.api.status import CODES
from ingest_service.domain.errors import IngestError, Reason, internal
from ingest_service.security.access import RateLimiter
from ingest_service.settings import Credential
from ingest_service.web.console import pages
from ingest_service.web.console.pages import Backend, PageRequest
from ingest_service.web.console.rendering import HEADERS, rendered
from ingest_service.web.console.sessions import Sessions
from ingest_service.web.routing import Handler, check_origin, route, small_body

HOME = "/console/jobs"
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
PAGES = [
    ("GET", "/jobs", pages.jobs),
    ("POST", "/jobs", pages.submit),
    ("GET", "/jobs/{id}", pages.job),
    ("POST", "/jobs/{id}/cancel", pages.cancel),
    ("GET", "/jobs/{id}/pages/{page}", pages.picture),
    ("GET", "/units", pages.units),
    ("GET", "/units/{course}/{lecture}/{unit}", pages.unit),
    ("GET", "/search", pages.search),
    ("GET", "/upload", pages.upload),
    ("POST", "/files", pages.store),
]


class Console:
    def __init__(self, credentials: list[Credential], rates: RateLimiter, backend: Backend) -> None:
        self._sessions = Sessions(credentials)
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
            exception_handlers=dict.fromkeys((IngestError, ClientDisconnect, Exception), self._explain),
        )
        return [route("GET", "/", _home), Mount("/console", console)]

    async def _guarded(self, handler: Handler, request: Request) -> Response:
        check_origin(request, bool(self._sessions.credentials), has_cookies=True)
        return _with_headers(await handler(request))

    async def _signed_in(
        self, page: Callable[[PageRequest], Awaitable[Response]], request: Request
    ) -> Response:
        sessions = self._sessions
        asked = PageRequest(self._backend, request, sessions.base_url(request), bool(sessions.credentials))
        await self._rates.count_call(asked.tenant)
        return await page(asked)

    async def _sign_in_form(self, request: Request, problem: str = "", status: int = 200) -> Response:
        wanted = (
            f"{request.url.path}?{request.url.query}" if status != 200 and request.method == "GET" else HOME
        )
        needs_token = bool(self._sessions.credentials)
        return await rendered("sign_in", status, problem=problem, wanted=wanted, needs_token=needs_token)

    async def _sign_in(self, request: Request) -> Response:
        form = dict(parse_qsl((await small_body(request)).decode(errors="replace")))
        wanted = form.get("wanted", "")
        response = RedirectResponse(wanted if wanted.startswith("/console/") else HOME, 303)
        self._sessions.sign_in(
            request, response, form.get("base_url", "").strip(), form.get("token", "").strip()
        )
        return response

    async def _sign_out(self, request: Request) -> Response:
        self._sessions.sign_out(response := RedirectResponse("/console/sign-in", 303))
        return response

    async def _explain(self, request: Request, error: Exception) -> Response:
        failure = error.failure if isinstance(error, IngestError) else internal(error)
        status = STATUSES.get(CODES[failure.reason], 503)
        if "application/json" in request.headers.get("Accept", ""):
            response: Response = JSONResponse({"message": failure.message or "Sign in again."}, status)
        elif failure.reason is Reason.UNAUTHENTICATED or (
            status == 400 and request.url.path.endswith("/sign-in")
        ):
            response = await self._sign_in_form(request, failure.message, status)
        else:
            response = await rendered("error", status, failure=failure)
        return _with_headers(response)


def _with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _home(request: Request) -> Response:
    return RedirectResponse(HOME, 303)


async def _static(file: Path, request: Request) -> Response:
    return FileResponse(file, headers={"Cache-Control": "max-age=60"})
