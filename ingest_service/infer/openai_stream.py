"""A streamed chat completion, joined into the answer that a plain request would have got."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

# Servers differ in what they call a model's thoughts.
GENERATED = ("content", "refusal", "reasoning", "reasoning_content")


async def joined(body: AsyncIterable[bytes], token_cap: int) -> dict[str, Any]:
    """Join the chunks of a stream, and stop reading at `token_cap` if the server does not stop there.

    An error in the stream is returned as it is. Raises ValueError if the stream ends early.
    """
    message, finish_reason, usage, written = {"content": "", "refusal": ""}, None, None, 0
    async for event in _events(body):
        if event == b"[DONE]":
            finish_reason = finish_reason or "stop"
            break
        chunk = json.loads(event)
        if chunk.get("error"):
            return chunk
        usage = chunk.get("usage") or usage
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        written += any(delta.get(name) for name in GENERATED)  # a chunk holds one token or more
        if written > token_cap:
            finish_reason, usage = "length", usage or {"completion_tokens": written}
            break
        for name in message:
            message[name] += delta.get(name) or ""
        finish_reason = choice.get("finish_reason") or finish_reason
    if not finish_reason:
        raise ValueError("its answer broke off")
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


async def _events(body: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Yield the data of each server-sent event."""
    # httpx's own `aiter_lines` also splits at U+2028, which JSON allows inside a string.
    rest = b""
    async for piece in body:
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (event := line.removeprefix(b"data:").strip()):
                yield event
