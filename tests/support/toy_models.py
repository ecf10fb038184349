"""Quick models for real Triton. Files in a control folder make them wait, fail or hang."""

import hashlib
import json
import os
import re
import signal
import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np

from inference_sidecar.batch import checkpoint
from inference_sidecar.contract import is_picture


class Toy:
    def __init__(self, parameters):
        self.name = type(self).__name__.lower()
        self.control = Path(parameters["control"])
        self.parameters = parameters
        (self.control / f"loading-{self.name}").touch()
        while self.order("slow-load") is not None:
            time.sleep(0.01)
        if self.order("fail-load") is not None:
            raise RuntimeError("told not to load")

    def __call__(self, batch):
        if not batch.live():
            return {}
        self.log("began", batch.live(), batch)
        return batch.attempt(batch.live(), partial(self.compute, batch, time.monotonic())) or {}

    def compute(self, batch, began_at, rows):
        for victim, process in ((b"triton", os.getppid()), (b"model", os.getpid())):
            if any(b"crash " + victim in batch.inputs[row] for row in rows):
                os.kill(process, signal.SIGKILL)
        while self.order("hang") is not None:
            time.sleep(0.01)
        while self.is_held() or time.monotonic() < began_at + float(self.order("delay") or 0):
            checkpoint()
            time.sleep(0.002)
        if self.order("fail") is not None or any(batch.inputs[row] == b"poison" for row in rows):
            raise RuntimeError("told to fail")
        self.log("done", rows, batch)
        return {row: self.answer(batch.inputs[row]) for row in rows}

    def is_held(self):
        after = self.order("hold")
        return after is not None and len(logged(self.control, "done", self.name)) >= int(after)

    def order(self, kind):
        try:
            return (self.control / f"{kind}-{self.name}").read_text()
        except FileNotFoundError:
            return None

    def log(self, event, rows, batch):
        with (self.control / f"{event}-{self.name}").open("a") as log:
            log.write("".join(f"{digest(batch.inputs[row])}\n" for row in rows))


def digest(item):
    return hashlib.sha256(item).hexdigest()[:12]


def logged(control, event, model):
    file = control / f"{event}-{model}"
    return file.read_text().split() if file.exists() else []


def toy_vector(text, size=64):
    vector = np.full(size, 0.01, np.float32)
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % size] += 1
    return vector / np.linalg.norm(vector)


class Describe(Toy):
    def answer(self, item):
        return f"figure {digest(item)}".encode() if is_picture(item) else b"summary of " + item


class Ocr(Toy):
    def answer(self, jpeg):
        return json.dumps([{"text": f"lettering {digest(jpeg)}", "box": [0.1, 0.3, 0.6, 0.35]}]).encode()


class Transcribe(Toy):
    def answer(self, pcm):
        segment = {"start": 0.0, "end": len(pcm) / 32_000, "text": f"spoken {digest(pcm)}"}
        return json.dumps({"language": "en", "segments": [segment]}).encode()


class Embed(Toy):
    def answer(self, text):
        return toy_vector(text.decode(), int(self.parameters["size"])).tobytes()


class Rerank(Toy):
    def answer(self, pair):
        return b"9" if "answer" in json.loads(pair)[1] else b"-9"
