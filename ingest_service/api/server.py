"""The gRPC server, with reflection and health."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from google.rpc import error_details_pb2  # noqa: F401  (lets reflection explain our errors)
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ingest_service.api.auth import AuthInterceptor
from ingest_service.api.servicer import Servicer
from ingest_service.domain.errors import invalid
from ingest_service.network import joined_address
from ingest_service.observe.health import Health
from ingest_service.security.certificate import Certificate
from ingest_service.settings import MIB, Settings
from lecture_ingest.v1 import ingest_pb2, ingest_pb2_grpc

SERVICE = ingest_pb2.DESCRIPTOR.services_by_name["IngestService"]
SERVICE_NAME = SERVICE.full_name
MAX_MESSAGE_BYTES = 64 * MIB
GRACE_SECONDS = 2
OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 60_000),  # so that a caller who has vanished does not keep its half a message
    ("grpc.so_reuseport", 0),  # or a second server would silently take half of this port's calls
]


@asynccontextmanager
async def listening(
    settings: Settings, servicer: Servicer, parts: Health, certificate: Certificate | None
) -> AsyncIterator[str]:
    """Serve gRPC for as long as the block lasts, and yield the address. A worker serves only health."""
    interceptors = [AuthInterceptor(settings.grpc_credentials)] if settings.grpc_credentials else []
    server = grpc.aio.server(options=OPTIONS, interceptors=interceptors)
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
    if settings.role != "worker":
        ingest_pb2_grpc.add_IngestServiceServicer_to_server(servicer, server)
        names.append(SERVICE_NAME)
    reflection.enable_server_reflection(names, server)
    address = joined_address(settings.host, settings.port)
    try:
        if certificate:
            port = server.add_secure_port(address, _credentials(certificate))
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        raise invalid(f"Cannot listen on {address}. Is it in use? Choose another --port.") from None

    async def report_parts() -> None:
        """Publish each part's state under its own name. The service needs only the ledger."""
        states = health_pb2.HealthCheckResponse
        for part, problem in list(parts.problems.items()):
            for name in ("", SERVICE_NAME, part) if part == "ledger" else (part,):
                await checks.set(name, states.NOT_SERVING if problem else states.SERVING)

    await report_parts()
    parts.listeners.append(report_parts)
    await server.start()
    try:
        yield joined_address(settings.host, port)
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(GRACE_SECONDS)


def _credentials(certificate: Certificate) -> grpc.ServerCredentials:
    def latest() -> grpc.ServerCertificateConfiguration:
        return grpc.ssl_server_certificate_configuration([certificate.pair])

    return grpc.dynamic_ssl_server_credentials(latest(), latest)
