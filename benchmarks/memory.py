"""The time until `serve` is ready, and the memory of all its processes, with every default model loaded."""

import asyncio
from contextlib import suppress

import psutil

from benchmarks.measure import Stopwatch, speech
from tests.support.api import connected, unit
from tests.support.media import pdf, recording, scanned
from tests.support.processes import Server

IDLE_SECONDS = 3


def megabytes(service):
    """Summed resident memory. Libraries that several processes share count once for each."""
    total = 0
    for process in (service, *service.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


async def run(folder, options):
    deck = options.deck.read_bytes() if options.deck else scanned(pdf("a", 60))
    talk = recording(speech(int(60 * options.minutes), options.seed))
    with Stopwatch() as start:
        server = Server("serve", folder, profile="cpu").start()
    service = psutil.Process(server.process.pid)
    print(f"Ready in {start.seconds:.1f} s, with {megabytes(service):.0f} MB")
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
                peak = max(peak, megabytes(service))
                await asyncio.sleep(0.05)
            jobs.result()
            assert (await api.search()).reranked
            peak = max(peak, megabytes(service))
            await asyncio.sleep(IDLE_SECONDS)
            print(f"{name}: peak {peak:.0f} MB, then idle {megabytes(service):.0f} MB")
    server.stop()
