"""The route of the Model Context Protocol."""

from functools import cache
from typing import TYPE_CHECKING

from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ingest_service.api.servicer import Servicer
from ingest_service.tasks import blocking
from ingest_service.web.calls import Guarded

if TYPE_CHECKING:
    from ingest_service.web.mcp_tools import Tools


def route(servicer: Servicer) -> Route:
    @cache
    def tools() -> "Tools":
        from ingest_service.web.mcp_tools import Tools  # the SDK takes a second to import

        return Tools(servicer)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        await (await blocking(tools)).answer(scope, receive, send)

    return Route("/mcp", Guarded(answer, servicer.credentials), methods=["POST"])
