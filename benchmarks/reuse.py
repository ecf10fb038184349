"""Counts model calls and time for a lecture that is sent again, edited, extended and reordered."""

import time

import pymupdf

from benchmarks.measure import speech
from tests.support.api import unit
from tests.support.local import local_service
from tests.support.media import pdf, recording, scanned


async def run(folder, options):
    original = options.deck.read_bytes() if options.deck else pdf("a", 12)
    talk = recording(speech(60, options.seed))
    async with local_service(data=folder, profile="cpu") as api:

        async def ingest(name, deck):
            began = time.perf_counter()
            counters = (await api.publish(deck, talk)).counters
            print(
                f"{name}: {counters.model_calls} model calls, {counters.reused} reused, "
                f"{time.perf_counter() - began:.2f} s"
            )

        await api.publish(scanned(pdf("warm", 1)), recording(speech(5, 0)), unit=unit(2))  # the models load
        await ingest("first upload", original)
        await ingest("the same again", original)
        changes = {
            "one slide edited": lambda deck: deck[4].insert_text((100, 200), "Corrected", fontsize=20),
            "one slide inserted": lambda deck: deck.insert_pdf(
                pymupdf.open(stream=pdf("new", 1)), start_at=2
            ),
            "one slide moved": lambda deck: deck.move_page(3, 8),
        }
        for name, change in changes.items():
            with pymupdf.open(stream=original) as deck:
                change(deck)
                await ingest(name, deck.tobytes())
