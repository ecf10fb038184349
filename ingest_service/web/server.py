"""Joins routes into one HTTP application, and answers for their errors."""

from collections.abc import AsyncIterator, Sequence

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ingest_service.domain.errors import IngestError, Reason, internal
from ingest_service.uploads import steady
from ingest_service.web.routing import HttpError, refusal

STALLED = 408
REFUSALS = {
    Reason.UPLOAD_STALLED: (STALLED, "upload_stalled"),
    Reason.INVALID_REQUEST: (400, "invalid_request"),
    Reason.MODEL_NOT_LOCAL: (400, "local_llm_disabled"),
    Reason.LIMIT_EXCEEDED: (413, "limit_exceeded"),
    Reason.RATE_LIMITED: (429, "rate_limited"),
}


class _SteadyBodies:
    """Ends a request whose body stalls, whichever route reads it."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app = app
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def body() -> AsyncIterator[Message]:
            while (message := await receive()).get("more_body"):
                yield message
            yield message

        async def receive_steadily() -> Message:
            return await anext(messages, None) or await receive()

        async def send_and_close(message: Message) -> None:
            if message.get("status") == STALLED:  # or the server would go on waiting for the rest
                MutableHeaders(scope=message)["Connection"] = "close"
            await send(message)

        messages = steady(body(), self._seconds, lambda message: len(message.get("body", b"")))
        await self._app(scope, receive_steadily, send_and_close)


def application(routes: Sequence[BaseRoute], upload_seconds: float) -> Starlette:
    handled = (HttpError, IngestError, ClientDisconnect, Exception)
    return Starlette(
        routes=routes,
        middleware=[Middleware(_SteadyBodies, upload_seconds)],
        exception_handlers=dict.fromkeys(handled, _answer),
    )


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, IngestError):
        error = refusal(*REFUSALS.get(error.reason, (503, error.reason.lower())), error.message)
    if not isinstance(error, HttpError):
        error = refusal(500, "internal", internal(error).message)
    return JSONResponse(error.body, error.status)
