"""A running replica with all of its faces."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from ingest_service.api.server import listening
from ingest_service.app.service import Service, assembled
from ingest_service.artemis.worker import working_for_artemis
from ingest_service.settings import Settings
from ingest_service.web.server import serving_http


@dataclass(frozen=True)
class Faces:
    service: Service
    grpc_address: str
    http_address: str | None


@asynccontextmanager
async def served(settings: Settings) -> AsyncIterator[Faces]:
    async with assembled(settings) as service, service.running(), AsyncExitStack() as stack:
        grpc_address, port = await stack.enter_async_context(listening(service)), settings.served_http_port
        http_address = None if port is None else await stack.enter_async_context(serving_http(service, port))
        await stack.enter_async_context(working_for_artemis(service))
        yield Faces(service, grpc_address, http_address)
