"""The service inside this process, behind a real gRPC port."""

from contextlib import asynccontextmanager

from ingest_service.api.server import listening
from ingest_service.app.service import assembled
from ingest_service.settings import Settings
from tests.support.api import connected


@asynccontextmanager
async def local_service(**settings):
    async with (
        assembled(Settings(port=0, **settings)) as service,
        service.running(),
        listening(service) as address,
        connected(address) as api,
    ):
        api.service = service
        yield api
