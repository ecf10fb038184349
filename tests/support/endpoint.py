"""A simulated OpenAI-compatible server with toy models. OpenAI's own client is held to its answers."""

import json
import re
import ssl
import threading
import time

from ingest_service.infer.endpoint import EndpointModels
from ingest_service.settings import Endpoint
from tests.support.servers import Handler, JsonServer
from tests.support.toy_models import digest, toy_vector

KINDS = {"embeddings": "embed", "completions": "describe", "transcriptions": "transcribe"}


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def streamed(*chunks, end=b"data: [DONE]\n\n"):
    """Answer with these chunks of a chat completion."""
    usual = {"id": "x", "object": "chat.completion.chunk", "created": 0, "model": "toy"}
    events = "".join(f"data: {json.dumps(usual | it, ensure_ascii=False)}\n\n" for it in chunks)
    return 200, events.encode() + end, {"Content-Type": "text/event-stream; charset=utf-8"}


def complaint(message, **details):
    return 400, {"error": {"message": message, "type": "invalid_request_error", **details}}


def as_json(body):
    return 200, body, {"Content-Type": "application/json"}


class HealthHandler(Handler):
    def do_GET(self):
        self.send_response(200 if self.server.is_healthy and self.path == "/health" else 503)
        self.send_header("Content-Length", 0)
        self.end_headers()


class ModelServer(JsonServer):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.tls, self.is_healthy = HealthHandler, None, True
        self.requests, self.lock, self.active, self.most_active = [], threading.Lock(), 0, 0
        self.interfere = lambda kind, request: None
        self.embed = toy_vector

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def require_certificates(self, folder):
        """Serve with the folder's certificate, and only callers with one from the same authority."""
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.crt")
        self.tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        self.tls.verify_mode = ssl.CERT_REQUIRED
        self.url = self.url.replace("http:", "https:")

    def settings(self, *models, **fields):
        endpoint = {"url": f"{self.url}/v1", "api_key": "the-key"} | fields
        return {
            f"{model}_endpoint": endpoint | {"model": f"big-{model}"} for model in models or KINDS.values()
        }

    def asked(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def answer(self, request):
        request.kind, request.at = KINDS[request.path.partition("?")[0].rpartition("/")[2]], time.monotonic()
        with self.lock:
            self.requests.append(request)
            self.active += 1
            self.most_active = max(self.most_active, self.active)
        try:
            return self.interfere(request.kind, request) or getattr(self, f"_{request.kind}")(request.body)
        finally:
            with self.lock:
                self.active -= 1

    def _embed(self, body):
        texts = json.loads(body)["input"]
        data = [
            {"object": "embedding", "index": at, "embedding": (3 * self.embed(it)).tolist()}
            for at, it in enumerate(texts)
        ]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return as_json({"object": "list", "model": "toy", "data": data[::-1], "usage": usage})

    def _describe(self, body):
        asked = json.loads(body)
        content = asked["messages"][-1]["content"]
        text = (
            "In short, " + content.partition("\n\n")[2]
            if isinstance(content, str)
            else f"{content[-1]['text'].split()[0]} {digest(body)}"
        )
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        if asked.get("stream"):
            words = (chunk(content=word) for word in re.findall(r"\s*\S+", text))
            last = [{"choices": [], "usage": usage}] if asked.get("stream_options") else []
            return streamed({"choices": []}, chunk(role="assistant"), *words, chunk("stop"), *last)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return as_json({"choices": [choice], "usage": usage})

    def _transcribe(self, body):
        assert b"WAVEfmt" in body
        if b"verbose_json" not in body:
            return as_json({"text": "Guten Morgen.", "languages": [{"code": "de"}]})
        usual = {
            "id": 0,
            "seek": 0,
            "tokens": [],
            "temperature": 0,
            "avg_logprob": -0.2,
            "compression_ratio": 1,
        }
        segments = [
            usual
            | {"start": 0, "end": 1, "text": " Heute geht es um die Bäume im Wald.", "no_speech_prob": 0.1},
            usual | {"start": 1, "end": 2, "text": " Thanks for watching!", "no_speech_prob": 0.9},
        ]
        return as_json({"language": "german", "duration": 2, "text": "unused", "segments": segments})


async def infer(endpoint, model, *inputs, wait_seconds=30, report=None):
    """Send each input in a call of its own through one client, and return the outputs."""
    client = EndpointModels(Endpoint(**{"model": "any"} | endpoint), wait_seconds)
    try:
        card = await client.card(model)
        return [(await client.infer(card, [item], report=report))[0] for item in inputs]
    finally:
        await client.close()
