"""Pictures of a live deck's pages. They are drawn when someone looks, so ingestion pays nothing for them."""

from cachetools import LRUCache

from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Source
from ingest_service.domain.report import DeckFile
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.read import pages
from ingest_service.read.file import File
from ingest_service.read.processes import in_process
from ingest_service.read.sources import Reader
from ingest_service.tasks import KeyedLocks

PIXELS = 800
PAGES_AT_ONCE = 4  # starting a parser and opening the deck cost as much as drawing a few
REMEMBERED = 100
NAME = "The deck"


class Pictures:
    def __init__(self, ledger: Ledger, blobs: Blobs, reader: Reader) -> None:
        self._ledger = ledger
        self._blobs = blobs
        self._reader = reader
        self._drawing = KeyedLocks()
        self._drawn = LRUCache[tuple[str, int], list[bytes]](REMEMBERED)

    async def jpeg(self, tenant: str, job_id: str, page: int) -> bytes:
        """Draw a page of the version that this job made, so that it always fits the text beside it."""
        deck = await self._ledger.read(_live_deck, tenant, job_id)
        if not deck or not 0 < page <= deck.pages:
            raise IngestError(Reason.UNIT_NOT_FOUND, "No live version has a picture of this page.")
        group, position = divmod(page - 1, PAGES_AT_ONCE)
        if not (drawn := self._drawn.get((job_id, group))):
            async with self._drawing[tenant]:  # a page of thumbnails must not start a process for each
                drawn = self._drawn.get((job_id, group)) or await self._draw(tenant, deck, group)
                self._drawn[job_id, group] = drawn
        return drawn[position]

    async def _draw(self, tenant: str, deck: DeckFile, group: int) -> list[bytes]:
        positions = range(deck.pages)[group * PAGES_AT_ONCE :][:PAGES_AT_ONCE]
        async with self._blobs.local_file(tenant, Source(NAME, deck.sha256)) as path:
            limits = self._reader.limits
            file = await self._reader.prepared(tenant, deck.sha256, File(path, NAME, limits), deck.format)
            drawn = in_process(NAME, limits, pages.previews, file, deck.format, positions, PIXELS)
            return [jpeg async for jpeg in drawn]


def _live_deck(tx: Transaction, tenant: str, job_id: str) -> DeckFile | None:
    job = jobs.of_tenant(tx, tenant, job_id)
    return job.report.deck if job and units.live_job(tx, job.unit) == job_id else None
