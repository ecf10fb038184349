"""Joins routes into one HTTP application, and answers for their errors."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute

from ingest_service.domain.errors import IngestError, Reason, internal
from ingest_service.web.routing import HttpError, refusal

REFUSALS = {
    Reason.INVALID_REQUEST: (400, "invalid_request"),
    Reason.MODEL_NOT_LOCAL: (400, "local_llm_disabled"),
    Reason.LIMIT_EXCEEDED: (413, "limit_exceeded"),
    Reason.RATE_LIMITED: (429, "rate_limited"),
}


def application(routes: Sequence[BaseRoute]) -> Starlette:
    handled = (HttpError, IngestError, ClientDisconnect, Exception)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _answer))


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, IngestError):
        error = refusal(*REFUSALS.get(error.reason, (503, error.reason.lower())), error.message)
    if not isinstance(error, HttpError):
        error = refusal(500, "internal", internal(error).message)
    return JSONResponse(error.body, error.status)
