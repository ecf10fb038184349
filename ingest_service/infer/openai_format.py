"""Our models' inputs as OpenAI requests, and its responses as our outputs."""

import base64
import io
import json
import re
import wave
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from inference_sidecar import contract
from inference_sidecar.contract import NO_SPEECH, UNSURE, Model

READING_PROMPT = (
    "Write out all text in this picture in reading order, exactly as it stands, as Markdown: formulas as "
    "LaTeX between $, code in a fence with its indentation, and tables with bars. "
    "Add nothing. If there is no text, answer with a single dash."
)
# What a sidecar's configuration would tell the pipeline.
PARAMETERS: dict[Model, dict[str, str]] = {
    Model.DESCRIBE: {
        "prompt": contract.DESCRIPTION_PROMPT,
        "summary_prompt": contract.SUMMARY_PROMPT,
        "image_size": "1024",
        "slides": "all",
    },
    Model.OCR: {"prompt": READING_PROMPT, "image_size": "1600"},
    Model.TRANSCRIBE: {},
    Model.EMBED: {},
}
MAX_TOKENS = 4000  # a reasoning model spends most of them before it answers
# Further signs of text that Whisper made up, or got stuck on.
SURELY_NO_SPEECH, REPETITIVE = 0.8, 2.4
# What we ask for first, and do without on a server that refuses it, with the words of such a refusal.
REFUSALS = {
    "max_tokens": r"\bmax_tokens\b",  # Ollama knows no other name; OpenAI's reasoning models refuse this one
    "stream_options": r"\b(stream_options|include_usage)\b",
    "stream": r"\bstream(ing)?\b",
    "response_format": r"\b(response_format|verbose_json)\b",
}
CAP_NAMES = ("max_tokens", "max_completion_tokens")
# A content filter's error codes at Azure and OpenAI. A proxy passes them on inside its message.
FILTERED = r"content_filter|content_?policy_?violation|ResponsibleAIPolicyViolation|invalid_prompt"


class NoText(ValueError):
    """The model wrote nothing. Another try may fare better."""


def request(
    model: Model, inputs: Sequence[bytes], fields: Mapping[str, Any], refused: Collection[str] = ()
) -> tuple[str, dict[str, Any]]:
    """Build the path and httpx's arguments, doing without the `refused` keys of `REFUSALS`.

    `fields` are the operator's, and have the last word.
    """
    if model is Model.EMBED:  # an empty text is refused
        return "embeddings", {"json": {"input": [item.decode() or " " for item in inputs], **fields}}
    (item,) = inputs
    if model is Model.TRANSCRIBE:
        form = {"response_format": "json" if "response_format" in refused else "verbose_json", **fields}
        return "audio/transcriptions", {
            "data": form,
            "files": {"file": ("speech.wav", _wav(item), "audio/wav")},
        }
    body = {
        "messages": [{"role": "user", "content": _content(model, item)}],
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": token_cap(fields),
        # llama.cpp may not notice a closed connection until it writes to it.
        "stream": "stream" not in refused,
    } | {name: value for name, value in fields.items() if name not in CAP_NAMES}
    if body["stream"] and "stream_options" not in refused:
        body.setdefault("stream_options", {"include_usage": True})
    return "chat/completions", {"json": body}


def token_cap(fields: Mapping[str, Any]) -> int:
    """Return the operator's cap, under either name, or else ours."""
    return min((fields[name] for name in CAP_NAMES if (fields.get(name) or 0) > 0), default=MAX_TOKENS)


def refused_field(arguments: Mapping[str, Any], complaint: str) -> str | None:
    """Find the field of a request that the server's complaint is about, if we can do without it."""
    sent = arguments.get("json") or arguments["data"]
    return next((it for it, words in REFUSALS.items() if sent.get(it) and re.search(words, complaint)), None)


def is_filtered(complaint: str) -> bool:
    return bool(re.search(FILTERED, complaint, re.IGNORECASE))


def outputs(model: Model, inputs: Sequence[bytes], answer: Any) -> list[bytes]:
    """Take one output for each input from an answer. That of a declined or half-read input is empty.

    Raises ValueError, LookupError, TypeError or AttributeError if the answer is not whole.
    """
    if model is Model.EMBED:
        by_index = {item["index"]: item["embedding"] for item in answer["data"]}
        vectors = np.array([by_index[index] for index in range(len(inputs))], np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise ValueError("a vector is empty")
        return [vector.tobytes() for vector in vectors / lengths]
    if model is Model.TRANSCRIBE:
        return [json.dumps(_heard(answer, len(inputs[0]) / 2 / contract.SAMPLE_RATE)).encode()]
    return [_written(model, answer["choices"][0])]


def tokens(answer: Any) -> tuple[int, int]:
    """Read and written."""
    usage = answer.get("usage") or {}
    read = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
    return int(read), int(usage.get("completion_tokens") or usage.get("output_tokens") or 0)


def _content(model: Model, item: bytes) -> str | list[dict[str, Any]]:
    """Lay out a prompt as the sidecar's describer does."""
    if not contract.is_picture(item):
        return f"{contract.SUMMARY_PROMPT}\n\n{item.decode()}"
    picture = {"url": f"data:image/jpeg;base64,{base64.b64encode(item).decode()}"}
    return [
        {"type": "image_url", "image_url": picture},
        {"type": "text", "text": PARAMETERS[model]["prompt"]},
    ]


def _written(model: Model, choice: Any) -> bytes:
    finish_reason = choice.get("finish_reason")
    if finish_reason in ("abort", "error"):  # vLLM's, as when it shuts down
        raise ValueError("its answer broke off")
    if finish_reason == "content_filter" or choice["message"].get("refusal"):
        return b""
    if not (text := (choice["message"].get("content") or "").strip()):
        raise NoText
    is_cut_off = finish_reason in ("length", "repetition")
    if model is Model.OCR:  # half a page would pass for all of it
        return b"" if is_cut_off else json.dumps(_lines(text)).encode()
    return (contract.whole_sentences(text) if is_cut_off else text).encode(errors="replace")


def _wav(pcm: bytes) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, contract.SAMPLE_RATE, 0, "NONE", ""))
        sound.writeframes(pcm.ljust(contract.SAMPLE_RATE, b"\0"))  # OpenAI refuses a tenth of a second
    return file.getvalue()


def _heard(answer: Any, seconds: float) -> dict[str, Any]:
    """Convert a transcription to the sidecar's form. A language given by name is detected again later."""
    segments = []
    for segment in answer.get("segments") or [{"start": 0, "end": seconds, "text": answer["text"]}]:
        silence, sureness = segment.get("no_speech_prob") or 0, segment.get("avg_logprob") or 0
        is_invented = silence > SURELY_NO_SPEECH or (silence > NO_SPEECH and sureness < UNSURE)
        if (
            (text := segment["text"].strip())
            and not is_invented
            and (segment.get("compression_ratio") or 0) < REPETITIVE
        ):
            start = min(max(float(segment["start"]), 0), seconds)
            segments.append(
                {"start": start, "end": min(max(float(segment["end"]), start), seconds), "text": text}
            )
    language = answer.get("language") or (answer.get("languages") or [{"code": ""}])[0]["code"]
    return {"language": language if len(language) == 2 else "", "segments": segments}


def _lines(text: str) -> list[dict[str, Any]]:
    """Convert read text to OCR's answer. A vision model gives no positions, so it stands mid-page."""
    text = re.sub(r"\A```(?:markdown|md)\n(.*)\n```\Z", r"\1", text.strip(), flags=re.S)
    return [{"text": text, "box": [0.1, 0.15, 0.9, 0.75], "is_markdown": True}] * any(map(str.isalnum, text))
