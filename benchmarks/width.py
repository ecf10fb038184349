"""Every RPC, route and command against a separate `serve`, with instant models in real Triton."""

import asyncio
import inspect
import json
import wave

import httpx
import numpy as np
import psutil

from benchmarks.measure import Stopwatch
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import connected, unit
from tests.support.api import key as unit_key
from tests.support.artemis import Artemis
from tests.support.media import RATE, noise, pdf
from tests.support.processes import Server, free_port
from tests.support.processes import run as command
from tests.support.toy_sidecar import ToySidecar

PAGES, HOURS, AT_ONCE, MANY = (60, 600), (1, 10), (10, 100), 1000
REPEATS = 5
CHANGING = ("ingest", "hide", "unhide", "release", "delete", "restore")


async def run(folder, options):
    with ToySidecar(folder / "toys", vector_size=384) as toys, Artemis() as artemis:
        installations = json.dumps(artemis.settings(pull=False)["artemis"])
        settings = {"sidecar": toys.address, "artemis": installations, "http_port": free_port()}
        artemis.service = f"http://127.0.0.1:{settings['http_port']}"
        with Server("serve", folder / "data", **settings) as server:
            async with connected(server.address) as api:
                await api.publish(pdf("warm"))
                for name, part in PARTS.items():
                    if name in (options.only or PARTS):
                        await part(api, artemis, server, folder)


async def _table(calls_for):
    """Medians in milliseconds, for a unit of each size."""
    rows = {}
    for number, pages in enumerate(PAGES, 1):
        for name, call in (await calls_for(number, pages)).items():
            seconds = []
            for _ in range(1 if name.endswith("!") else REPEATS):  # once, if a second call would do less
                with Stopwatch() as watch:
                    if inspect.isawaitable(result := call()):
                        await result
                seconds.append(watch.seconds)
            rows.setdefault(name.rstrip("!"), []).append(1000 * np.median(seconds))
    for name, (small, large) in rows.items():
        print(f"| {name} | {small:.0f} | {large:.0f} |")
    return rows


async def rpcs(api, *_):
    async def calls_for(number, pages):
        key, deck = unit(number, f"https://rpc{number}.example"), pdf(f"rpc{pages}", pages)
        url, job = key.base_url, await api.publish(pdf("small", 1), unit=key)

        async def until_ended(accepting):
            assert (await api.ended((await accepting).id, url)).state == pb.Job.SUCCEEDED

        return {
            "UploadSource": lambda: api.upload(deck, url),
            "IngestLecture!": lambda: api.publish(deck, unit=key),
            "IngestLecture, unchanged": lambda: api.publish(deck, unit=key),
            "GetJob": lambda: api.job(job.id, url),
            "WatchJob": lambda: api.ended(job.id, url),
            "ListJobs": lambda: api.jobs(url),
            "CancelJob": lambda: api.cancel(job.id, url),
            "ListUnits": lambda: api.stub.ListUnits(pb.ListUnitsRequest(base_url=url)),
            "GetUnit": lambda: api.unit(key),
            "Search": lambda: api.search("Point p7", url, 10),
            "GetPage": lambda: api.stub.GetPage(pb.GetPageRequest(unit=unit_key(key), page_number=7)),
            "GetPage, with a new picture!": lambda: api.stub.GetPage(
                pb.GetPageRequest(unit=unit_key(key), page_number=7, include_picture=True)
            ),
            "UpdateUnitMetadata": lambda: api.rename(key, unit_name="Name"),
            "UpdateUnitVisibility!": lambda: api.hide([2], unit=key),
            "IngestFaq": lambda: api.faq("Exam?", base_url=url),
            "DeleteFaq": lambda: api.delete_faq(base_url=url),
            "RereadUnit, to its end!": lambda: until_ended(
                api.stub.RereadUnit(pb.RereadUnitRequest(unit=unit_key(key)))
            ),
            "DeleteUnit!": lambda: api.delete(key),
            "RestoreUnit, to its end!": lambda: until_ended(
                api.stub.RestoreUnit(pb.RestoreUnitRequest(unit=unit_key(key)))
            ),
            "SubmitLecture!": lambda: api.submit(deck, unit=key),
        }

    rates = [
        pages / ms * 1000 for pages, ms in zip(PAGES, (await _table(calls_for))["IngestLecture"], strict=True)
    ]
    print(f"Pages a second, each with a figure: {rates[0]:.0f} and {rates[1]:.0f}")


async def routes(api, artemis, *_):
    async def calls_for(number, pages):
        deck, query = pdf(f"http{pages}", pages), {"params": {"base_url": artemis.url}}
        hidden = [{"slideNumber": 2, "hiddenUntil": "2999-01-01T00:00:00Z"}]

        async def until_reported(sending):
            await artemis.ended(await sending)

        async def post(path, **body):
            headers = {"Authorization": f"Bearer {artemis.secret}", "Accept": "application/json"}
            async with httpx.AsyncClient(trust_env=False, verify=False, headers=headers) as client:
                (await client.post(f"{artemis.service}{path}", json=body)).raise_for_status()

        tool = {"name": "search", "arguments": {"query": "Point p7"}}

        return {
            "lectures/ingest, to its callback!": lambda: until_reported(artemis.push(number, deck)),
            "lectures/metadata": lambda: artemis.update("metadata", number, lectureName="Name"),
            "lectures/visibility!": lambda: artemis.update("visibility", number, slides=hidden),
            "faqs/ingest, to its callback": lambda: until_reported(
                artemis.faq("ingest", 1, questionTitle="Exam?")
            ),
            "faq-census": lambda: artemis.send("GET", "faq-census", **query),
            "faqs/delete, to its callback": lambda: until_reported(artemis.faq("delete", 1)),
            "health": lambda: artemis.send("GET", "health/"),
            "ingestion-census": artemis.census,
            "ingestion-state": lambda: artemis.send(
                "GET", f"courses/1/lectures/1/lectureUnits/{number}/ingestion-state", **query
            ),
            "/v1/embeddings, a text for each page": lambda: post("/v1/embeddings", input=["text"] * pages),
            "Search as JSON": lambda: post(
                "/lecture_ingest.v1.IngestService/Search", baseUrl=artemis.url, query="Point p7"
            ),
            "/mcp, search": lambda: post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=tool),
            "lectures/delete, to its callback!": lambda: until_reported(artemis.delete(number)),
        }

    await _table(calls_for)


async def commands(api, _, server, folder):
    async def calls_for(number, pages):
        (deck := folder / "deck.pdf").write_bytes(pdf(f"cli{pages}", pages))
        url = f"https://cli{number}.example"
        job = await api.publish(pdf("small", 1), unit=unit(1, url))

        def call(*arguments):
            done = command(*arguments, target=server.address, base_url=url)
            assert done.returncode == 0, done.stderr

        lines = [
            ["--help"],
            ["ingest", deck, "--unit", 1],
            ["jobs"],
            ["cancel", job.id],
            ["search", "p7"],
            ["show"],
            ["units"],
            ["doctor"],
            ["hide", 2],
            ["unhide", 2],
            ["release"],
            ["reread", "--all"],
            ["delete"],
            ["restore"],
        ]
        return {f"{line[0]}{'!' * (line[0] in CHANGING)}": lambda line=line: call(*line) for line in lines}

    await _table(calls_for)


async def console(api, artemis, *_):
    async def calls_for(number, pages):
        job = await api.publish(pdf(f"web{pages}", pages), unit=unit(number + 100, artemis.url))

        async def get(*paths):
            for answer in await asyncio.gather(*map(client.get, paths)):
                answer.raise_for_status()

        async def post(path, **form):
            assert not (await client.post(path, data=form)).is_error

        pictures = [f"/jobs/{job.id}/pages/{page}" for page in range(21, 41)]
        own = f"/units/1/1/{number + 100}"
        return {
            "Units": lambda: get("/units"),
            "Add": lambda: get("/upload"),
            "Jobs": lambda: get("/jobs"),
            "A job": lambda: get(f"/jobs/{job.id}"),
            "A unit, first!": lambda: get(own),
            "A unit": lambda: get(own),
            "20 new pictures!": lambda: get(*pictures),
            "Search": lambda: get("/search?q=p7"),
            "Hide a slide!": lambda: post(f"{own}/hide", job=job.id, page=2),
            "Remove!": lambda: post(f"{own}/remove"),
        }

    address, origin = f"{artemis.service}/console", {"Origin": artemis.service}
    async with httpx.AsyncClient(base_url=address, headers=origin, trust_env=False) as client:
        await client.post("/sign-in", data={"token": artemis.secret})
        await _table(calls_for)


async def folders(api, _, server, folder):
    for count in AT_ONCE:
        (decks := folder / f"decks{count}").mkdir()
        for number in range(count):
            (decks / f"{number}.pdf").write_bytes(pdf(f"folder{count}-{number}"))
        for run in ("new", "unchanged"):
            with Stopwatch() as watch:
                assert command("ingest", decks, "--course", count, target=server.address).returncode == 0
            print(f"A folder of {count} three-page decks, {run}: {watch.seconds:.1f} s")


async def audio(api, _, __, folder):
    for hours in HOURS:
        with wave.open(str(folder / "talk.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            for part in range(6 * hours):
                file.writeframes(noise(600, seed=100 * hours + part).tobytes())
        with (folder / "talk.wav").open("rb") as file:
            pieces = iter(lambda: file.read(1 << 20), b"")
            stored = await api.stub.UploadSource(
                pb.UploadSourceRequest(base_url=unit(1).base_url, content=it) for it in pieces
            )
        with Stopwatch() as watch:
            await api.publish({"sha256": stored.sha256})
        print(f"{hours} h of audio: {watch.seconds:.1f} s, {3600 * hours / watch.seconds:.0f}x real time")


async def many_jobs(api, _, server, __):
    async def burst(first, count):
        decks = {number: pdf(f"job{number}") for number in range(first, first + count)}
        with Stopwatch() as watch:
            jobs = await asyncio.gather(
                *(api.submit(deck, unit=unit(number)) for number, deck in decks.items())
            )
            for job in jobs:
                assert (ended := await api.ended(job.id)).state == pb.Job.SUCCEEDED, ended
        return watch.seconds

    for count in AT_ONCE:
        print(f"{count} three-page jobs at once: {await burst(count, count):.1f} s")
    sizes = []
    for first in range(MANY, 2 * MANY, 100):
        await burst(first, 100)
        sizes.append(psutil.Process(server.process.pid).memory_info().rss >> 20)
    print(f"The service's MiB after each 100 of {MANY} more jobs: {sizes}")


PARTS = {
    "rpcs": rpcs,
    "routes": routes,
    "commands": commands,
    "console": console,
    "folders": folders,
    "audio": audio,
    "jobs": many_jobs,
}
