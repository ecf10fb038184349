"""The HTTP server, on the service's own event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ingest_service.app.service import Service
from ingest_service.artemis.worker import boot_id
from ingest_service.domain.errors import IngestError, Reason, internal, invalid
from ingest_service.tasks import uninterrupted
from ingest_service.web.embeddings import embeddings
from ingest_service.web.plumbing import Refusal, refusal
from ingest_service.web.webhooks import Webhooks

GRACE_SECONDS = 5
IDLE_SECONDS = 75  # longer than a proxy keeps its connections, or it would reuse a closing one
REFUSALS = {
    Reason.INVALID_REQUEST: (400, "invalid_request"),
    Reason.MODEL_NOT_LOCAL: (400, "local_llm_disabled"),
    Reason.LIMIT_EXCEEDED: (413, "limit_exceeded"),
}


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the service's


async def application(service: Service) -> Starlette:
    routes = Webhooks(service, await boot_id(service)).routes()
    routes.append(Route("/v1/embeddings", partial(embeddings, service), methods=["POST"], name="embeddings"))
    handled = (Refusal, IngestError, ClientDisconnect, Exception)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _answer))


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, IngestError):
        error = refusal(*REFUSALS.get(error.reason, (503, error.reason.lower())), error.message)
    if not isinstance(error, Refusal):
        error = refusal(500, "internal", internal(error).message)
    return JSONResponse(error.body, error.status)


@asynccontextmanager
async def serving_http(service: Service, port: int) -> AsyncIterator[str]:
    """Yields the address."""
    host = service.settings.host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError:
        raise invalid(f"Cannot listen on {host}:{port}. Is it in use? Choose another --http-port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        await application(service),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        await uninterrupted(serving)
        listener.close()
