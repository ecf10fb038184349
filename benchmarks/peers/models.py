"""Each model alone: ours through Triton, against its library called directly, on the same inputs."""

import asyncio
import json
import re
from collections import Counter

import numpy as np
import pymupdf
from sentence_transformers import SentenceTransformer

from benchmarks.measure import Stopwatch
from benchmarks.peers.inputs import has_figure
from benchmarks.peers.libraries import EMBEDDER
from benchmarks.quality.speech import error_rate
from inference_sidecar.contract import Model
from tests.support.api import unit
from tests.support.media import RATE

PICTURES = 32
TOP = 5


def versus(work, ours, theirs, peer, quality):
    print(f"{work}: ours {ours:.2f} s, {peer} {theirs:.2f} s, {theirs / ours:.2f}x. {quality}")


async def _both(api, model, inputs, library, theirs):
    """Outputs and seconds of each side. Our requests are sent as a job sends them."""
    models = api.service.models
    card = await models.card(model)
    size = card.batch_size if model is Model.EMBED else 1
    room = asyncio.Semaphore(2 * card.batch_size // size)

    async def ask(start):
        async with room:
            return await models.infer(card, inputs[start : start + size])

    # Both compile a kernel for each new shape, which a running service has long done.
    warm_up = len(inputs) if model is Model.EMBED else 2
    library(theirs[:warm_up])
    await asyncio.gather(*map(ask, range(0, warm_up, size)))
    with Stopwatch() as our_time:
        answers = await asyncio.gather(*map(ask, range(0, len(inputs), size)))
    with Stopwatch() as their_time:
        outputs = library(theirs)
    return [output for answer in answers for output in answer], outputs, our_time.seconds, their_time.seconds


async def embed(api, inputs, libraries):
    places, texts = zip(*sorted(inputs.texts().items(), key=lambda item: len(item[1])), strict=True)
    ours, theirs, our_seconds, their_seconds = await _both(
        api, Model.EMBED, [it.encode() for it in texts], libraries.embed, list(texts)
    )
    for batch_size in (4, 32):
        libraries.embed(list(texts), batch_size)
        with Stopwatch() as watch:
            libraries.embed(list(texts), batch_size)
        their_seconds = min(their_seconds, watch.seconds)
    exact = SentenceTransformer(EMBEDDER, device="cpu", model_kwargs={"dtype": "float32"})
    plain, ours = exact.encode(list(texts)), np.frombuffer(b"".join(ours), np.float32).reshape(len(texts), -1)
    least = [(plain * side).sum(axis=1).min() for side in (ours, theirs)]
    quality = f"Least cosine with float32: {least[0]:.4f} and {least[1]:.4f}"
    versus(f"Embedding {len(texts)} pages", our_seconds, their_seconds, "sentence-transformers", quality)

    def is_found(question, scores):
        best = {places[at] for at in np.argsort(-scores)[:TOP]}
        return any((question["deck"], page) in best for page in question["pages"])

    outcomes = Counter()
    for question in inputs.all_questions:
        query = np.frombuffer(await api.service.embedder.embed(question["question"]), np.float32)
        outcomes[
            is_found(question, ours @ query), is_found(question, plain @ exact.encode(question["question"]))
        ] += 1
    print(
        f"  Of {outcomes.total()} questions, by vectors alone in the top {TOP}: "
        f"{outcomes[True, True]} for both, {outcomes[True, False]} only in int8, "
        f"{outcomes[False, True]} only in float32"
    )


async def ocr(api, inputs, libraries):
    jpegs = inputs.pictures(1600, PICTURES)
    ours, theirs, *seconds = await _both(api, Model.OCR, jpegs, libraries.read, jpegs)
    with pymupdf.open(stream=inputs.deck) as deck:
        printed = [_words(page.get_text()) for page in deck if has_figure(page)][:PICTURES]
    sides = ([" ".join(line["text"] for line in json.loads(lines)) for lines in ours], theirs)
    found = [sum(len(words & _words(it)) for words, it in zip(printed, side, strict=True)) for side in sides]
    quality = f"Of the text layer's {sum(map(len, printed))} words, {found[0]} and {found[1]} were read"
    versus(f"OCR of {len(jpegs)} whole slides", *seconds, "RapidOCR", quality)


async def speech(api, inputs, libraries):
    (text, samples), key = inputs.speech, unit(1, "https://speech.example")
    source = await api.upload(inputs.recording, key.base_url)
    with Stopwatch() as ours:
        await api.publish(source, unit=key)
    our_errors = error_rate([text], [" ".join(segment.text for segment in (await api.unit(key)).transcript)])
    for name, transcribe in libraries.transcribers.by_name.items():
        transcribe(samples[: 10 * RATE])
        with Stopwatch() as theirs:
            heard = transcribe(samples)
        quality = f"Word errors {our_errors:.1%} and {error_rate([text], [heard]):.1%}"
        work = f"{len(samples) / RATE:.0f} s of speech, for us the whole job"
        versus(work, ours.seconds, theirs.seconds, name, quality)


def _words(text):
    return set(re.findall("[a-zäöüß]{4,}", text.lower()))
