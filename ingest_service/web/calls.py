"""Lets HTTP routes call the gRPC servicer, which checks each caller's rights itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from google.protobuf.message import Message
from google.rpc import status_pb2
from grpc import StatusCode
from grpc.aio import AbortError
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from ingest_service.api.servicer import Servicer
from ingest_service.api.status import CODES
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.observe import metrics
from ingest_service.security.access import authenticated
from ingest_service.settings import Credential
from ingest_service.web.routing import HttpError, check_origin


class Refused(AbortError):
    def __init__(self, code: StatusCode, status: Any) -> None:
        super().__init__(status.message)
        self.code, self.status = code, status


async def call(servicer: Servicer, method: str, request: Message, headers: Mapping[str, str]) -> Any:
    """Return the answer of a unary RPC, or raise `Refused`."""
    return await getattr(servicer, method)(request, _Context(headers))


@dataclass(frozen=True)
class _Context:
    """The part of gRPC's context that the servicer uses."""

    headers: Mapping[str, str]

    def invocation_metadata(self) -> list[tuple[str, str]]:
        return list(self.headers.items())

    async def abort(self, code: StatusCode, _: str, trailers: Sequence[tuple[str, bytes]]) -> NoReturn:
        raise Refused(code, status_pb2.Status.FromString(dict(trailers)["grpc-status-details-bin"]))


@dataclass(frozen=True)
class Guarded:
    """Refuses other sites and callers without a token, before any of their message is read."""

    application: ASGIApp
    credentials: Sequence[Credential]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            check_origin(request, bool(self.credentials), has_cookies=False)
            if self.credentials:
                authenticated(self.credentials, request.headers.get("Authorization", ""))
        except IngestError as error:
            metrics.rejections.labels(error.reason).inc()
            status = 401 if error.reason is Reason.UNAUTHENTICATED else 403
            raise HttpError(status, {"code": CODES[error.reason].lower(), "message": error.message}) from None
        await self.application(scope, receive, send)
