"""Whole jobs. Each has a tenant of its own, so that nothing is reused unless reuse is what is timed."""

import asyncio
import textwrap
import time
from collections import defaultdict

import numpy as np
import pymupdf

from benchmarks.measure import Stopwatch
from benchmarks.peers.libraries import pictures_read_by
from benchmarks.peers.models import versus
from benchmarks.quality.speech import error_rate
from tests.support.api import unit
from tests.support.media import RATE

FASTEST_TRANSCRIBER = "transformers, 30 s chunks in batches of 2"
SEARCHES = 200


async def whole(api, inputs, libraries):
    """Equal work: the script reads the same pages, the very pictures that we read, and the same speech."""
    key = unit(1, "https://whole.example")
    with pictures_read_by(api.service) as jpegs, Stopwatch() as ours:
        await _ingest(api, inputs, key)
    transcribe, (said, samples) = libraries.transcribers.by_name[FASTEST_TRANSCRIBER], inputs.speech
    libraries.read(jpegs[:2]), libraries.embed(["warm"]), transcribe(samples[: 10 * RATE])
    watches = defaultdict(Stopwatch)
    with watches["text"]:
        texts = libraries.page_texts(inputs.deck)
    with watches["ocr"]:
        texts += libraries.read(jpegs)
    with watches["speech"]:
        heard = transcribe(samples)
    with watches["embed"]:
        libraries.embed(list(dict.fromkeys(texts + textwrap.wrap(heard, 500))))
    stored = " ".join(segment.text for segment in (await api.unit(key)).transcript)
    stages = ", ".join(f"{name} {watch.seconds:.1f} s" for name, watch in watches.items())
    quality = f"Word errors {error_rate([said], [stored]):.1%} and {error_rate([said], [heard]):.1%}"
    theirs = sum(watch.seconds for watch in watches.values())
    versus("A whole lecture", ours.seconds, theirs, "the script", f"{quality}. The script: {stages}")


async def _ingest(api, inputs, key):
    await api.publish(
        *[await api.upload(it, key.base_url) for it in (inputs.deck, inputs.recording)], unit=key
    )


async def edits(api, inputs, _):
    key = unit(1, "https://edits.example")

    async def ingest(deck):
        with Stopwatch() as watch:
            job = await api.publish(deck, unit=key)
        return watch.seconds, job.counters.model_calls

    cold, calls = await ingest(inputs.deck)
    results = {"Nothing edited": [await ingest(inputs.deck) for _ in range(5)], "One slide edited": []}
    for position in (3, 14, 25, 36, 47):
        with pymupdf.open(stream=inputs.deck) as deck:
            deck[position].insert_text((100, 200), "Corrected", fontsize=20)
            results["One slide edited"].append(await ingest(deck.tobytes()))
    for name, runs in results.items():
        seconds, used = np.median(runs, axis=0)
        print(
            f"{name}: median {seconds:.3f} s and {used:.0f} model calls, "
            f"against {cold:.2f} s and {calls} cold, {cold / seconds:.0f}x"
        )


async def search_under_load(api, inputs, _):
    key = unit(1, "https://search.example")
    await api.publish(inputs.deck, unit=key)

    async def searches(goes_on):
        seconds = []
        while goes_on(len(seconds)):
            began = time.perf_counter()
            await api.search(f"how are clusters of kind {len(seconds)} compared", key.base_url, 10)
            seconds.append(time.perf_counter() - began)
            await asyncio.sleep(0.05)
        return 1000 * np.percentile(seconds, 95), len(seconds)

    idle, _ = await searches(lambda count: count < SEARCHES)
    jobs = [
        asyncio.create_task(_ingest(api, inputs, unit(1, f"https://{name}.example")))
        for name in ("one", "two")
    ]
    busy, count = await searches(lambda _: not any(job.done() for job in jobs))
    await asyncio.gather(*jobs)
    print(
        f"Search p95: idle {idle:.1f} ms; "
        f"while two lectures are ingested {busy:.1f} ms (n={count}), {busy / idle:.1f}x"
    )
