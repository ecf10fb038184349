"""Refuses callers without a token before any of their message is read."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import grpc
from grpc_health.v1 import health

from ingest_service.api.status import Context, abort
from ingest_service.domain.errors import IngestError
from ingest_service.observe import metrics
from ingest_service.security.access import authenticated
from ingest_service.settings import Credential


class AuthInterceptor(grpc.aio.ServerInterceptor):
    """Requires a valid token for all but the health service. Each RPC checks the token's tenant itself."""

    def __init__(self, credentials: Sequence[Credential]) -> None:
        self._credentials = credentials

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        try:
            if not details.method.startswith(f"/{health.SERVICE_NAME}/"):
                headers = dict(details.invocation_metadata)
                authenticated(self._credentials, str(headers.get("authorization", "")))
        except IngestError as error:
            failure = error.failure
            metrics.rejections.labels(failure.reason).inc()

            async def refuse(unread: object, context: Context) -> None:
                await abort(context, failure)

            return grpc.stream_unary_rpc_method_handler(refuse)
        return await continuation(details)
