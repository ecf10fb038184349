"""Pictures of a live deck's pages. They are drawn when someone looks, so ingestion pays nothing for them."""

from cachetools import LRUCache

from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Source
from ingest_service.domain.report import PREVIEW_PIXELS, DeckFile
from ingest_service.ledger import jobs, previews, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.read import pages
from ingest_service.read.file import File
from ingest_service.read.processes import in_process
from ingest_service.read.sources import Reader
from ingest_service.tasks import KeyedLocks

LARGE_PIXELS = 1920
PAGES_AT_ONCE = 4  # starting a parser and opening the deck cost as much as drawing a few
REMEMBERED = 100
NAME = "The deck"


class Pictures:
    def __init__(self, ledger: Ledger, blobs: Blobs, reader: Reader) -> None:
        self._ledger = ledger
        self._blobs = blobs
        self._reader = reader
        self._drawing = KeyedLocks()
        self._drawn = LRUCache[tuple[str, range, int], list[bytes]](REMEMBERED)

    async def jpeg(self, tenant: str, job_id: str, page: int, is_large: bool = False) -> bytes:
        """Draw a page of the version that this job made, so that it always fits the text beside it."""
        deck = await self._ledger.read(_live_deck, tenant, job_id)
        if not deck or not 0 < page <= deck.pages:
            raise IngestError(Reason.UNIT_NOT_FOUND, "No live version has a picture of this page.")
        pixels, count = (LARGE_PIXELS, 1) if is_large else (PREVIEW_PIXELS, PAGES_AT_ONCE)
        group, position = divmod(page - 1, count)
        key = job_id, (positions := range(deck.pages)[group * count :][:count]), pixels
        if not (drawn := self._drawn.get(key)):
            if stored := await self._ledger.read(previews.find, tenant, deck.sha256, page):
                return stored
            async with self._drawing[tenant]:  # a page of thumbnails must not start a process for each
                drawn = self._drawn.get(key) or await self._draw(tenant, deck, positions, pixels)
                self._drawn[key] = drawn
        return drawn[position]

    async def _draw(self, tenant: str, deck: DeckFile, positions: range, pixels: int) -> list[bytes]:
        async with self._blobs.local_file(tenant, Source(NAME, deck.sha256)) as path:
            limits = self._reader.limits
            file = await self._reader.prepared(tenant, deck.sha256, File(path, NAME, limits), deck.format)
            drawn = in_process(NAME, limits, pages.previews, file, deck.format, positions, pixels)
            return [jpeg async for jpeg in drawn]


def _live_deck(tx: Transaction, tenant: str, job_id: str) -> DeckFile | None:
    job = jobs.of_tenant(tx, tenant, job_id)
    return job.report.deck if job and units.live_job(tx, job.unit) == job_id else None
