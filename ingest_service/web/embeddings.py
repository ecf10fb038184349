"""Our embedder in OpenAI's format, so that other programs can query an index that we embedded."""

import base64
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.unit import MAX_TEXT
from ingest_service.embedder import Embedder
from ingest_service.infer.base import Models
from ingest_service.security.access import RateLimiter, tenants_of
from ingest_service.settings import Credential
from ingest_service.web.routing import HttpError, names_this_machine, parsed

MAX_INPUTS = 2048

Text = Annotated[str, Field(max_length=MAX_TEXT)]


class EmbeddingRequest(BaseModel):
    """OpenAI's request. Its `model` is not read: there is only the one that filled the index."""

    input: Text | Annotated[list[Text], Field(min_length=1, max_length=MAX_INPUTS)]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


async def embeddings(
    credentials: Sequence[Credential],
    rates: RateLimiter,
    embedder: Embedder,
    models: Models,
    request: Request,
) -> Response:
    key = request.headers.get("api-key") or request.headers.get("Authorization", "").removeprefix("Bearer ")
    tenants = tenants_of(credentials, key)
    if not (tenants if credentials else names_this_machine(request)):
        raise _refusal(401, "Send an Artemis secret or a token as the API key.")
    # A web page can post other types to a loopback address without the browser asking first.
    if request.headers.get("Content-Type", "").partition(";")[0].strip() != "application/json":
        raise _refusal(415, "Send application/json.")
    try:
        asked = await parsed(request, EmbeddingRequest)
    except IngestError as error:  # the body is too large
        raise _refusal(413, error.message) from None
    except HttpError:
        advice = f"Give `input` as a text or a list of up to {MAX_INPUTS} texts, not as tokens."
        raise _refusal(400, advice) from None
    texts = [asked.input] if isinstance(asked.input, str) else asked.input
    try:
        await rates.count_call(min(tenants, default=""))
        card, vectors = await embedder.card(urgent=True), []
        for start in range(0, len(texts), card.batch_size):
            batch = [card.as_query(text) for text in texts[start : start + card.batch_size]]
            vectors += await models.infer(card, batch, urgent=len(texts) <= card.batch_size)
    except IngestError as error:
        raise _refusal(
            429 if error.reason is Reason.RATE_LIMITED else 503, error.message, error.reason
        ) from None
    if asked.dimensions not in (None, size := len(vectors[0]) // 4):
        raise _refusal(400, f"This model's vectors have {size} dimensions.")

    def encoded(vector: bytes) -> str | list[float]:
        is_packed = asked.encoding_format == "base64"
        return base64.b64encode(vector).decode() if is_packed else np.frombuffer(vector, np.float32).tolist()

    return JSONResponse(
        {
            "object": "list",
            "model": card.parameters.get("source", card.identity),
            "data": [
                {"object": "embedding", "index": at, "embedding": encoded(it)}
                for at, it in enumerate(vectors)
            ],
            "usage": {"prompt_tokens": 0, "total_tokens": 0},
        }
    )


def _refusal(status: int, message: str, reason: Reason | None = None) -> HttpError:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return HttpError(
        status, {"error": {"message": message, "type": kind, "param": None, "code": None}}, reason
    )
