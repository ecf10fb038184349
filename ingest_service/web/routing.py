"""What all HTTP routes share: metrics and traces, bounded bodies, and errors."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.validation import problems
from ingest_service.network import is_loopback
from ingest_service.observe import metrics, traces
from ingest_service.settings import MIB

M = TypeVar("M", bound=BaseModel)
Handler = Callable[[Request], Awaitable[Response]]

MAX_BODY_MIB = 8  # of anything but a lecture job
REASONS = {
    401: Reason.UNAUTHENTICATED,
    403: Reason.WRONG_TENANT,
    404: Reason.UNIT_NOT_FOUND,
    413: Reason.LIMIT_EXCEEDED,
    503: Reason.INDEX_UNAVAILABLE,
}


class HttpError(Exception):
    """An answer with a status and a JSON body of its own. `reason` is for the metrics."""

    def __init__(self, status: int, body: dict[str, Any], reason: Reason | None = None) -> None:
        super().__init__(status)
        self.status = status
        self.body = body
        self.reason = reason or REASONS.get(status, Reason.INVALID_REQUEST)


def refusal(status: int, kind: str, message: str) -> HttpError:
    """Make an error in the form that callers of the JSON routes expect."""
    return HttpError(status, {"detail": {"type": kind, "errorMessage": message}})


def route(method: str, path: str, handler: Handler) -> Route:
    """Make a route whose calls are timed, traced and, if refused, counted."""

    async def observed(request: Request) -> Response:
        try:
            with traces.call(f"{method} {path}", request.headers.get(traces.HEADER, "")):
                return await handler(request)
        except ClientDisconnect:
            raise
        except Exception as error:
            is_ours = isinstance(error, IngestError | HttpError)
            metrics.rejections.labels(getattr(error, "reason", None) if is_ours else Reason.INTERNAL).inc()
            raise

    return Route(path, observed, methods=[method])


def names_this_machine(request: Request) -> bool:
    """Return whether the Host header names loopback. Another site can point its name at 127.0.0.1."""
    try:
        return is_loopback(urlsplit(f"//{request.headers.get('Host', '')}").hostname or "")
    except ValueError:
        return False


def check_origin(request: Request, has_credentials: bool, has_cookies: bool) -> None:
    """Refuse a request that another site makes a browser send.

    A route without cookies also serves programs, which name no origin.
    """
    if not (has_credentials or names_this_machine(request)):
        raise IngestError(Reason.WRONG_TENANT, "Without tokens, call the service as 127.0.0.1 or localhost.")
    headers, is_reading = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("Sec-Fetch-Site"):  # browsers send it only with TLS or to loopback
        # A link from elsewhere may open a page, which that site cannot then read.
        is_link = is_reading and headers.get("Sec-Fetch-Dest") == "document"
        is_own = site in ("same-origin", "none") or is_link
    elif origin := headers.get("Origin"):
        is_own = is_reading or origin.partition("://")[2] == headers.get("Host")
    else:
        is_own = is_reading or not has_cookies
    if not is_own:
        raise IngestError(Reason.WRONG_TENANT, "Another site may not use this service.")


async def small_body(request: Request) -> bytearray:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_MIB * MIB:
            message = f"The request is larger than the limit of {MAX_BODY_MIB} MiB."
            raise IngestError(Reason.LIMIT_EXCEEDED, message)
    return body


async def parsed(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate_json(await small_body(request))
    except ValidationError as errors:
        raise HttpError(422, {"detail": problems(errors)}) from None
