"""The sidecar and the endpoints that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from inference_sidecar.contract import Model
from ingest_service.app.sidecar import running, supervisor_for
from ingest_service.infer.base import Models
from ingest_service.infer.endpoint import EndpointModels
from ingest_service.infer.local import LocalTriton
from ingest_service.infer.pool import Pool
from ingest_service.infer.router import Router
from ingest_service.infer.triton import Isolation, Triton
from ingest_service.settings import Settings


@asynccontextmanager
async def models_for(settings: Settings, folder: Path, isolation: Isolation) -> AsyncIterator[Models]:
    async with AsyncExitStack() as stack:
        hosts: dict[Model, Models] = {}
        for model, endpoint in settings.endpoints.items():
            hosts[model] = remote = EndpointModels(endpoint, settings.endpoint_wait_seconds)
            stack.push_async_callback(remote.close)
        if settings.needs_sidecar:
            hosts = (
                dict.fromkeys(Model, await stack.enter_async_context(_sidecars(settings, folder, isolation)))
                | hosts
            )
        else:  # the vision model reads scans too
            hosts[Model.OCR] = hosts[Model.DESCRIBE]
        yield Router(hosts)


@asynccontextmanager
async def _sidecars(settings: Settings, folder: Path, isolation: Isolation) -> AsyncIterator[Models]:
    """Connect to the sidecars that the settings name, or else start one."""
    wait_seconds = settings.sidecar_wait_seconds or settings.job_seconds
    if settings.sidecars:
        pool = Pool(settings.sidecars, settings.sidecar_tls, wait_seconds)
        async with pool.watching():
            yield Triton(pool, isolation)
        return
    async with running(supervisor_for(settings, folder)) as supervisor:
        pool = Pool([supervisor.address], supervisor.tls, wait_seconds)
        local = LocalTriton(pool, supervisor)
        async with pool.watching(), local.running():
            yield local
