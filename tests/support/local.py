"""The service inside this process, behind real ports."""

from contextlib import asynccontextmanager

from ingest_service.app.replica import served
from ingest_service.settings import Settings
from tests.support.api import connected, in_reaper


@asynccontextmanager
async def local_service(**settings):
    async with (
        served(Settings(**{"port": 0, "console": False} | settings)) as serving,
        connected(serving.grpc_address) as api,
    ):
        api.service, api.http_address = serving.replica.service, serving.http_address
        api.replica, api.monitor_address = serving.replica, serving.monitor_address
        _mark_calls_of(api.service.reaper)
        yield api


def _mark_calls_of(reaper):
    repair = reaper.repair

    async def marked(unit):
        token = in_reaper.set(True)
        try:
            await repair(unit)
        finally:
            in_reaper.reset(token)

    reaper.repair = marked
