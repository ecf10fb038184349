"""The time until `serve` is ready, and the memory of all its processes, with every default model loaded."""

import asyncio
from contextlib import suppress

import numpy as np
import psutil

from benchmarks.measure import Stopwatch, speech
from tests.support.api import connected, unit
from tests.support.media import pdf, recording, scanned
from tests.support.processes import Server

IDLE_SECONDS = 3


def megabytes(service):
    """Summed RSS, and summed PSS, in which a page that several processes share counts once."""
    total = np.zeros(2)
    for process in (service, *service.children(recursive=True)):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += (memory.rss, memory.pss)
    return total / 1e6


def shown(sizes):
    return "RSS {:.0f} MB, PSS {:.0f} MB".format(*sizes)


async def run(folder, options):
    deck = options.deck.read_bytes() if options.deck else scanned(pdf("a", 60))
    talk = recording(speech(int(60 * options.minutes), options.seed))
    with Stopwatch() as start:
        server = Server("serve", folder, profile="cpu").start()
    service = psutil.Process(server.process.pid)
    print(f"Ready in {start.seconds:.1f} s, with {shown(megabytes(service))}")
    async with connected(server.address) as api:

        async def ingest(content, number):
            await api.publish(await api.upload(content), unit=unit(number))

        for name, files in (
            ("A deck", [deck]),
            (f"It and {options.minutes:g} minutes of speech at once", [deck, talk]),
        ):
            await api.delete(unit(1), purge=True)
            peak, jobs = 0, asyncio.gather(*(ingest(file, number) for number, file in enumerate(files, 1)))
            while not jobs.done():
                peak = np.maximum(peak, megabytes(service))
                await asyncio.sleep(0.05)
            jobs.result()
            assert (await api.search()).reranked
            peak = np.maximum(peak, megabytes(service))
            await asyncio.sleep(IDLE_SECONDS)
            print(f"{name}: peak {shown(peak)}; then idle {shown(megabytes(service))}")
    server.stop()
