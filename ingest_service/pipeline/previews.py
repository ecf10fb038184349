"""Draws a locked PDF while its password is at hand. Other decks are drawn when someone looks."""

from contextlib import aclosing

from ingest_service.domain.job import Job
from ingest_service.domain.report import PREVIEW_PIXELS
from ingest_service.ledger import previews
from ingest_service.ledger.database import Ledger
from ingest_service.read import pages
from ingest_service.read.sources import Opened


async def store_previews(ledger: Ledger, job: Job, deck: Opened) -> None:
    page, positions = 0, range(deck.probe.length)
    async with aclosing(deck.parsed(pages.previews, deck.probe.format, positions, PREVIEW_PIXELS)) as drawn:
        async for jpeg in drawn:
            page += 1
            await ledger.write(previews.store, job.id, job.unit.tenant, deck.source.sha256, page, jpeg)
