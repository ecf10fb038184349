"""Samples the memory of `serve` and its parser processes. The sidecar runs apart."""

import asyncio
import time
from contextlib import suppress

import psutil

from benchmarks.measure import speech
from tests.support.api import connected
from tests.support.media import pdf, recording
from tests.support.processes import Server

HOURS = 3


async def run(folder, options):
    files = {
        options.deck.name if options.deck else "160 pages": options.deck.read_bytes()
        if options.deck
        else pdf("a", 160),
        f"{HOURS} hours of speech": recording(speech(HOURS * 3600, options.seed)),
    }
    with (
        Server("sidecar", folder, profile="cpu") as sidecar,
        Server("serve", folder, sidecar=sidecar.address) as server,
    ):
        service = psutil.Process(server.process.pid)
        async with connected(server.address) as api:

            async def ingest(content):
                return await api.publish(await api.upload(content))

            for name, content in files.items():
                began, peak, job = time.perf_counter(), 0, asyncio.create_task(ingest(content))
                while not job.done():
                    with suppress(psutil.NoSuchProcess):
                        family = [service, *service.children(recursive=True)]
                        peak = max(peak, sum(process.memory_info().rss for process in family))
                    await asyncio.sleep(0.05)
                calls, seconds = job.result().counters.model_calls, time.perf_counter() - began
                print(f"{name}: peak {peak / 1e6:.0f} MB (summed RSS), {calls} model calls, {seconds:.0f} s")
