"""Runs a whole replica: the service, its gRPC and HTTP servers, and its connections to Artemis."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from prometheus_client import REGISTRY, Metric
from starlette.routing import BaseRoute
from threadpoolctl import threadpool_limits

from ingest_service.api import server as grpc_server
from ingest_service.api.servicer import Servicer
from ingest_service.app.gauges import gauges
from ingest_service.app.service import Service, assembled
from ingest_service.artemis import connections
from ingest_service.artemis.census import Census
from ingest_service.artemis.intake import Intake
from ingest_service.artemis.puller import Puller
from ingest_service.artemis.webhooks import Webhooks
from ingest_service.security.access import RateLimiter
from ingest_service.security.certificate import CHECK_SECONDS, Certificate
from ingest_service.settings import Credential, Settings
from ingest_service.tasks import in_background, repeat
from ingest_service.web import connect, listener, mcp
from ingest_service.web.console.application import Console, unknown_address
from ingest_service.web.console.requests import Backend
from ingest_service.web.embeddings import embeddings
from ingest_service.web.monitor import monitored
from ingest_service.web.routing import route
from ingest_service.web.server import application


class Replica:
    """Hands each server the parts of the service that it needs."""

    def __init__(self, service: Service, boot_id: str) -> None:
        self.service = service
        self.settings = settings = service.settings
        key, chain = settings.tls_key, settings.tls_cert
        self.certificate = Certificate(key, chain) if key and chain else None
        self._boot_id = boot_id
        self._rates = RateLimiter(settings.max_calls_per_minute)
        self._intake = Intake(
            settings, service.scratch, service.ledger, service.blobs, service.models, service.admission
        )

    def serving_grpc(self) -> AbstractAsyncContextManager[str]:
        servicer = self._servicer(self.settings.grpc_credentials)
        return grpc_server.listening(self.settings, servicer, self.service.health, self.certificate)

    def serving_http(self, port: int) -> AbstractAsyncContextManager[str]:
        tls = self.certificate.context if self.certificate else None
        served = application(self.http_routes(), self.settings.upload_seconds)
        if self.settings.console:
            served.add_exception_handler(404, unknown_address)
        return listener.listening(served, self.settings.host, port, "--http-port", tls)

    def http_routes(self) -> list[BaseRoute]:
        service, settings, rates = self.service, self.settings, self._rates
        census = Census(service.ledger, service.locks, service.inventory)
        webhooks = Webhooks(
            settings.artemis_credentials,
            rates,
            service.health,
            service.ledger,
            self._intake,
            service.edits,
            census,
            self._boot_id,
        )
        api_keys = [*settings.tokens, *settings.artemis_credentials]
        embed = partial(embeddings, api_keys, rates, service.embedder, service.models)
        routes: list[BaseRoute] = [*webhooks.routes(), route("POST", "/v1/embeddings", embed)]
        servicer = self._servicer(settings.http_credentials)
        routes += [*connect.routes(servicer), mcp.route(servicer)]
        if settings.console:
            backend = Backend(
                service.admission,
                service.blobs,
                service.records,
                service.edits,
                service.restorer,
                service.catalog,
                service.outline,
                service.versions,
                service.pictures,
                service.searcher,
                service.health,
            )
            routes += Console(settings.http_credentials, rates, service.ledger, backend).routes()
        return routes

    def calling_artemis(self) -> AbstractAsyncContextManager[None]:
        service, settings = self.service, self.settings
        puller = Puller(settings, service.replica, service.ledger, service.health, self._intake)
        return connections.connected(
            settings, self._boot_id, service.ledger, service.records, service.edits, puller
        )

    def serving_metrics(self) -> AbstractAsyncContextManager[str | None]:
        ledger, health = self.service.ledger, self.service.health

        async def collect() -> list[Metric]:
            return [*REGISTRY.collect(), *await gauges(self.settings, ledger, health)]

        return monitored(self.settings, lambda: not health.problems.get("ledger"), collect)

    def _servicer(self, credentials: list[Credential]) -> Servicer:
        service = self.service
        return Servicer(
            credentials,
            self._rates,
            self.settings.upload_seconds,
            service.admission,
            service.blobs,
            service.records,
            service.edits,
            service.restorer,
            service.catalog,
            service.pages,
            service.searcher,
        )


@dataclass(frozen=True)
class Serving:
    replica: Replica
    grpc_address: str
    http_address: str | None
    monitor_address: str | None


@asynccontextmanager
async def served(settings: Settings) -> AsyncIterator[Serving]:
    """Run a replica for as long as the block lasts. If one of its tasks fails, the block raises that."""
    threadpool_limits(1, "blas")  # our matrices are small, and idle BLAS threads spin on the models' cores
    async with assembled(settings) as service, service.running(), AsyncExitStack() as stack:
        start = stack.enter_async_context
        replica = Replica(service, await connections.boot_id(service.ledger))
        if replica.certificate:
            await start(in_background(repeat(replica.certificate.renew, CHECK_SECONDS)))
        grpc_address, http_address = await start(replica.serving_grpc()), None
        if settings.served_http_port is not None:
            http_address = await start(replica.serving_http(settings.served_http_port))
        await start(replica.calling_artemis())
        # Last to start and first to stop, so that being ready means that all of the above is.
        yield Serving(replica, grpc_address, http_address, await start(replica.serving_metrics()))
