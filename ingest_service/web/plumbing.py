"""Reading requests and refusing them."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from ingest_service.artemis.messages import problems
from ingest_service.settings import MIB

M = TypeVar("M", bound=BaseModel)

MAX_BODY_MIB = 8  # of anything but a lecture job


class Refusal(Exception):
    def __init__(self, status: int, body: dict[str, Any]) -> None:
        super().__init__(status)
        self.status = status
        self.body = body


def refusal(status: int, kind: str, message: str) -> Refusal:
    """As Iris words it, since Artemis reads `detail.errorMessage`."""
    return Refusal(status, {"detail": {"type": kind, "errorMessage": message}})


async def parsed(request: Request, model: type[M]) -> M:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_MIB * MIB:
            raise refusal(
                413, "limit_exceeded", f"The request is larger than the limit of {MAX_BODY_MIB} MiB."
            )
    try:
        return model.model_validate_json(body)
    except ValidationError as errors:
        raise Refusal(422, {"detail": problems(errors)}) from None
