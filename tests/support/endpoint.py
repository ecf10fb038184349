"""A simulated OpenAI-compatible server with toy models. OpenAI's own client is held to its answers."""

import json
import threading
import time

from tests.support.servers import JsonServer
from tests.support.toy_models import digest, toy_vector

KINDS = {"embeddings": "embed", "completions": "describe", "transcriptions": "transcribe"}


class ModelServer(JsonServer):
    def __init__(self):
        super().__init__()
        self.requests, self.lock, self.active, self.most_active = [], threading.Lock(), 0, 0
        self.interfere = lambda kind, request: None
        self.embed = toy_vector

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
            return self.interfere(request.kind, request) or (
                200,
                getattr(self, f"_{request.kind}")(request.body),
                {"Content-Type": "application/json"},
            )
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
        return {"object": "list", "model": "toy", "data": data[::-1], "usage": usage}

    def _describe(self, body):
        content = json.loads(body)["messages"][-1]["content"]
        text = (
            f"In short, {content}"
            if isinstance(content, str)
            else f"{content[0]['text'].split()[0]} {digest(body)}"
        )
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return {
            "id": "x",
            "object": "chat.completion",
            "created": 0,
            "model": "toy",
            "choices": [choice],
            "usage": usage,
        }

    def _transcribe(self, body):
        assert b"WAVEfmt" in body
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
        return {"language": "german", "duration": 2, "text": "unused", "segments": segments}
