"""Whole jobs. Each has a tenant of its own, so that nothing is reused unless reuse is what is timed."""

import asyncio
import textwrap
import time
from collections import defaultdict

import numpy as np
import pymupdf
import pymupdf4llm

from benchmarks.measure import Stopwatch
from benchmarks.peers.inputs import has_figure, rendered
from benchmarks.peers.models import versus
from benchmarks.quality.speech import error_rate
from tests.support.api import unit

TOP = 5
SEARCHES = 200


async def _ours(api, inputs, name, *sources):
    """The job, its seconds, and for how many questions it finds the page."""
    key = unit(1, f"https://{name}.example")
    with Stopwatch() as watch:
        job = await api.publish(*[await api.upload(source, key.base_url) for source in sources], unit=key)
    hits = [(await api.search(it["question"], key.base_url, TOP)).hits for it in inputs.questions]
    found = sum(
        any(hit.page_number in it["pages"] for hit in own)
        for it, own in zip(inputs.questions, hits, strict=True)
    )
    return job, watch.seconds, found, await api.unit(key)


def _found(libraries, inputs, pages, vectors):
    found = 0
    for question in inputs.questions:
        ranked = dict.fromkeys(
            pages[at] for at in np.argsort(-vectors @ libraries.embed([question["question"]])[0])
        )
        found += bool({*question["pages"]} & {*list(ranked)[:TOP]})
    return found


def _warm(inputs, libraries):
    picture = inputs.pictures(512, 1)
    libraries.describe(picture), libraries.read(picture), libraries.embed(["warm"])


async def whole(api, inputs, libraries):
    """The script reads pictures and describes figures wherever a page has any, as an expert's would."""
    job, seconds, found, stored = await _ours(api, inputs, "whole", inputs.deck, inputs.recording)
    transcribe, (said, samples), watches = (
        libraries.whispers["batched"],
        inputs.speech,
        defaultdict(Stopwatch),
    )
    _warm(inputs, libraries)
    with pymupdf.open(stream=inputs.deck) as deck:
        pymupdf4llm.use_layout(False)
        with watches["text"]:
            pages = pymupdf4llm.to_markdown(
                deck, page_chunks=True, ignore_images=True, ignore_graphics=True, table_strategy=None
            )
            chunks = [(number, page["text"]) for number, page in enumerate(pages, 1)]
        with watches["ocr"]:
            pictured = [page for page in deck if has_figure(page) and page.get_image_info()]
            chunks += zip(
                [it.number + 1 for it in pictured],
                libraries.read([rendered(it, 1600) for it in pictured]),
                strict=True,
            )
        with watches["describe"]:
            figured = [page for page in deck if has_figure(page)]
            chunks += zip(
                [it.number + 1 for it in figured],
                libraries.describe([rendered(it, 512) for it in figured]),
                strict=True,
            )
    with watches["speech"]:
        heard = transcribe(samples)
    with watches["embed"]:
        chunks += ((0, text) for text in textwrap.wrap(heard, 500))
        vectors = libraries.embed([text for _, text in chunks])
    theirs = sum(watch.seconds for watch in watches.values())
    errors = [error_rate([said], [it]) for it in (" ".join(it.text for it in stored.transcript), heard)]
    quality = (
        f"Word errors {errors[0]:.1%} and {errors[1]:.1%}; of {len(inputs.questions)} questions, {found} and "
        f"{_found(libraries, inputs, [page for page, _ in chunks], vectors)} in the top {TOP}"
    )
    versus("A whole lecture", seconds, theirs, "the script", quality)
    described = sum(stage.total for stage in job.progress if stage.stage == "describe")
    same_work = theirs - watches["describe"].seconds * (1 - described / len(figured))
    stages = ", ".join(f"{name} {watch.seconds:.1f} s" for name, watch in watches.items())
    print(
        f"  The script: {stages}. It describes {len(figured)} slides and we {described}, so "
        f"{theirs / same_work:.2f}x is work skipped and {same_work / seconds:.2f}x is work done faster"
    )


async def against_iris(api, inputs, libraries):
    """Iris's steps with our small models, and with answers cut to the length of ours."""
    _, seconds, found, _ = await _ours(api, inputs, "iris", inputs.deck)
    _warm(inputs, libraries)
    pages, vectors, summaries, text, calls = [], [], [], "", 2
    with pymupdf.open(stream=inputs.deck) as deck, Stopwatch() as watch:
        libraries.generate(f"Which language is this?\n{deck[5].get_text()}")
        for page in deck:
            before, text = text, page.get_text()
            picture = page.get_pixmap(matrix=pymupdf.Matrix(5, 5)).tobytes("jpeg")
            (seen,) = libraries.generate(f"Describe this slide. The one before said:\n{before}", [picture])
            (merged,) = libraries.generate(f"Merge this text and this description.\n{text}\n{seen}")
            summaries += libraries.generate(f"Summarise this slide.\n{text}\n{merged}")
            whole_text = f"{text}\n{merged}"
            for piece in [
                *(whole_text[at : at + 512] for at in range(0, len(whole_text), 410)),
                summaries[-1],
            ]:
                pages.append(page.number + 1)
                vectors.append(libraries.embed([piece])[0])
            calls += 3
        libraries.embed(libraries.generate("Summarise this lecture.\n" + "\n".join(summaries)))
    theirs = _found(libraries, inputs, pages, np.array(vectors))
    quality = f"Of {len(inputs.questions)} questions, {found} and {theirs} in the top {TOP}"
    versus("A deck", seconds, watch.seconds, f"Iris's method ({calls} generating calls)", quality)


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
        asyncio.create_task(_ours(api, inputs, name, inputs.deck, inputs.recording))
        for name in ("one", "two")
    ]
    busy, count = await searches(lambda _: not any(job.done() for job in jobs))
    await asyncio.gather(*jobs)
    print(
        f"Search p95: idle {idle:.1f} ms; "
        f"while two lectures are ingested {busy:.1f} ms (n={count}), {busy / idle:.1f}x"
    )
