"""An HTTP server on the running event loop."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from ingest_service.domain.errors import invalid
from ingest_service.network import joined_address
from ingest_service.tasks import task_group, uninterrupted

GRACE_SECONDS = 5
IDLE_SECONDS = 75  # longer than a proxy keeps its connections, or it would reuse a closing one


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the command handles signals itself


@asynccontextmanager
async def listening(
    application: ASGIApp, host: str, port: int, port_option: str, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """Serve the application for as long as the block lasts, and yield its address."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError:
        raise invalid(
            f"Cannot listen on {host}:{port}. Is it in use? Choose another {port_option}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        application,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    config.load()
    config.ssl = tls
    server = _Server(config)
    with listener:
        async with task_group() as group:
            serving = group.create_task(server.serve([listener]))
            try:
                yield f"http{'s' if tls else ''}://{joined_address(host, listener.getsockname()[1])}"
            finally:
                server.should_exit = True  # unlike a cancellation, this lets running requests finish
                await uninterrupted(asyncio.wait([serving]))
