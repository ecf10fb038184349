"""Every unary RPC over HTTP, in the Connect protocol."""

from functools import partial
from typing import Any

from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from protobuf import wkt
from starlette.routing import Route

from ingest_service.api.server import MAX_MESSAGE_BYTES, SERVICE
from ingest_service.api.servicer import Servicer
from ingest_service.web.calls import Guarded, Refused, call


def routes(servicer: Servicer) -> list[Route]:
    endpoints: dict[str, Any] = {
        f"/{SERVICE.full_name}/{method.name}": _endpoint(servicer, method)
        for method in SERVICE.methods
        if not (method.client_streaming or method.server_streaming)
    }
    application: Any = _Application(
        service=servicer,
        endpoints=lambda _: endpoints,
        read_max_bytes=MAX_MESSAGE_BYTES,
        codecs=[_Json(), google_protobuf_binary_codec()],
    )
    return [Route(path, Guarded(application, servicer.credentials), methods=["POST"]) for path in endpoints]


class _Application(ConnectASGIApplication[Servicer]):
    @property
    def path(self) -> str:
        return f"/{SERVICE.full_name}"


class _Json:
    """Writes default values too, as `--json` does, and refuses a mistyped field instead of ignoring it."""

    def name(self) -> str:
        return "json"

    def encode(self, message: Message) -> bytes:
        return json_format.MessageToJson(
            message, always_print_fields_with_no_presence=True, indent=None, ensure_ascii=False
        ).encode()

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Message:
        try:
            return json_format.Parse(bytes(data), message_class())
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise ConnectError(Code.INVALID_ARGUMENT, str(error)[:500]) from None


def _endpoint(servicer: Servicer, method: Any) -> Any:
    info = MethodInfo(
        name=method.name,
        service_name=SERVICE.full_name,
        input=GetMessageClass(method.input_type),
        output=GetMessageClass(method.output_type),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    return Endpoint.unary(info, partial(_answer, servicer, method.name))


async def _answer(
    servicer: Servicer, method: str, request: Message, context: RequestContext[Any, Any]
) -> Any:
    try:
        return await call(servicer, method, request, context.request_headers)
    except Refused as refused:
        code = Code[refused.code.name.replace("CANCELLED", "CANCELED")]
        details = [wkt.Any(type_url=it.type_url, value=it.value) for it in refused.status.details]
        raise ConnectError(code, refused.status.message, details) from None
