"""Metrics and probes, on a plain port of their own: the kubelet and Prometheus bring no token."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ingest_service.settings import Settings
from ingest_service.web.listener import listening

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Scrape:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


@asynccontextmanager
async def monitored(
    settings: Settings, is_ready: Callable[[], bool], collect: Callable[[], Awaitable[Iterable[Metric]]]
) -> AsyncIterator[str | None]:
    """Serve the metrics and probes if the settings give them a port, and yield the address."""

    async def live(request: Request) -> Response:
        """Answer as long as the event loop runs. A restart would mend no store and no sidecar."""
        return PlainTextResponse("live")

    async def ready(request: Request) -> Response:
        return PlainTextResponse("ready") if is_ready() else PlainTextResponse("not ready", 503)

    async def scrape(request: Request) -> Response:
        return Response(generate_latest(_Scrape(await collect())), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    if settings.monitor_port is None:
        yield None
        return
    routes = [Route("/livez", live), Route("/readyz", ready), Route("/metrics", scrape)]
    option = "LECTURE_INGEST_MONITOR_PORT"
    async with listening(
        Starlette(routes=routes), settings.monitor_host, settings.monitor_port, option
    ) as address:
        logger.info("Metrics on %s/metrics", address)
        yield address
