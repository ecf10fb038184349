"""All the decks of a corpus at once, as a course: against the peers' script, and against another checkout."""

from collections import defaultdict

from benchmarks.measure import Stopwatch
from benchmarks.peers.libraries import pictures_read_by
from benchmarks.peers.models import versus
from tests.support.api import Job, connected, unit
from tests.support.processes import Server

TENANT = "https://decks.example"


async def all_decks(api, inputs, libraries):
    with pictures_read_by(api.service) as jpegs:
        seconds, jobs = await _ingested(api, inputs.decks)
    pages = [next(it.total for it in job.progress if it.stage == "read") for job in jobs]
    work = f"{len(jobs)} decks of {sum(pages)} pages"
    libraries.read(jpegs[:2]), libraries.embed(["warm"])
    watches = defaultdict(Stopwatch)
    with watches["text"]:
        texts = [text for deck in inputs.decks.values() for text in libraries.page_texts(deck)]
    with watches["ocr"]:
        texts += libraries.read(jpegs)
    with watches["embed"]:
        libraries.embed(list(dict.fromkeys(texts)))
    stages = ", ".join(f"{name} {watch.seconds:.1f} s" for name, watch in watches.items())
    theirs = sum(watch.seconds for watch in watches.values())
    versus(
        work, seconds, theirs, "the script", f"Both read the same {len(jpegs)} pictures. The script: {stages}"
    )
    if checkout := inputs.other_checkout:
        command = [checkout / ".venv/bin/lecture-ingest"]
        with Server("serve", inputs.folder / "other", command=command, cwd=checkout, profile="cpu") as other:
            async with connected(other.address) as other_api:
                await other_api.publish(*inputs.warm_up)
                theirs, _ = await _ingested(other_api, inputs.decks)
        versus(work, seconds, theirs, "the other checkout", "Each with its own defaults")
    rates = {}
    for (name, deck), count in zip(inputs.decks.items(), pages, strict=True):
        rates[name] = count / (await _ingested(api, {name: deck}, f"https://{len(rates)}.example"))[0]
    print(
        "  Pages a second, each deck alone:", ", ".join(f"{name} {rate:.0f}" for name, rate in rates.items())
    )


async def _ingested(api, decks, tenant=TENANT):
    with Stopwatch() as watch:
        accepted = [
            await api.submit(await api.upload(deck, tenant), unit=unit(number, tenant))
            for number, deck in enumerate(decks.values(), 1)
        ]
        jobs = [await api.ended(job.id, tenant) for job in accepted]
    assert all(job.state == Job.SUCCEEDED for job in jobs)
    return watch.seconds, jobs
