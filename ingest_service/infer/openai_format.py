"""Our models' inputs as OpenAI requests, and its responses as our outputs."""

import base64
import io
import json
import wave
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from inference_sidecar import contract
from inference_sidecar.contract import NO_SPEECH, UNSURE, Model

READING_PROMPT = (
    "Write out all text in this picture, line by line in reading order, exactly as it stands. "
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


def request(model: Model, inputs: Sequence[bytes], fields: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The path, and httpx's arguments. `fields` are the operator's, and have the last word."""
    if model is Model.EMBED:  # an empty text is refused
        return "embeddings", {"json": {"input": [item.decode() or " " for item in inputs], **fields}}
    (item,) = inputs
    if model is Model.TRANSCRIBE:
        form = {"response_format": "verbose_json", **fields}
        return "audio/transcriptions", {
            "data": form,
            "files": {"file": ("speech.wav", _wav(item), "audio/wav")},
        }
    if contract.is_picture(item):
        picture = {"url": f"data:image/jpeg;base64,{base64.b64encode(item).decode()}"}
        content = [
            {"type": "text", "text": PARAMETERS[model]["prompt"]},
            {"type": "image_url", "image_url": picture},
        ]
        messages: list[dict[str, Any]] = [{"role": "user", "content": content}]
    else:
        messages = [
            {"role": "system", "content": contract.SUMMARY_PROMPT},
            {"role": "user", "content": item.decode()},
        ]
    return "chat/completions", {"json": {"messages": messages, "max_completion_tokens": MAX_TOKENS, **fields}}


def outputs(model: Model, inputs: Sequence[bytes], answer: Any) -> list[bytes]:
    """Raises ValueError, LookupError, TypeError or AttributeError if the answer is not whole."""
    if model is Model.EMBED:
        by_index = {item["index"]: item["embedding"] for item in answer["data"]}
        vectors = np.array([by_index[index] for index in range(len(inputs))], np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise ValueError("a vector is empty")
        return [vector.tobytes() for vector in vectors / lengths]
    if model is Model.TRANSCRIBE:
        return [json.dumps(_heard(answer, len(inputs[0]) / 2 / contract.SAMPLE_RATE)).encode()]
    choice = answer["choices"][0]
    text = (choice["message"]["content"] or "").strip()
    if not text or (model is Model.OCR and choice.get("finish_reason") == "length"):
        raise ValueError("the text is empty or cut off")
    return [json.dumps(_lines(text)).encode() if model is Model.OCR else text.encode(errors="replace")]


def tokens(answer: Any) -> tuple[int, int]:
    """Read and written."""
    usage = answer.get("usage") or {}
    read = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
    return int(read), int(usage.get("completion_tokens") or usage.get("output_tokens") or 0)


def _wav(pcm: bytes) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, contract.SAMPLE_RATE, 0, "NONE", ""))
        sound.writeframes(pcm.ljust(contract.SAMPLE_RATE, b"\0"))  # OpenAI refuses a tenth of a second
    return file.getvalue()


def _heard(answer: Any, seconds: float) -> dict[str, Any]:
    """A language's name, such as "german", is left for the pipeline to detect as a code."""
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
    language = answer.get("language") or ""
    return {"language": language if len(language) == 2 else "", "segments": segments}


def _lines(text: str) -> list[dict[str, Any]]:
    """A vision model gives no positions, so its lines are stacked in the middle of the page."""
    lines = [line for line in text.splitlines() if any(map(str.isalnum, line))]
    height = 0.6 / max(1, len(lines))
    return [
        {"text": line, "box": [0.1, 0.15 + at * height, 0.9, 0.15 + (at + 1) * height]}
        for at, line in enumerate(lines)
    ]
