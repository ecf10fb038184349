"""Fingerprints the deck of a job that has not run yet, so that its hidden slides can be recognised."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, LedgerUnavailable
from ingest_service.domain.fingerprints import Fingerprint, fingerprints_of, short_hash
from ingest_service.domain.hiding import Deck
from ingest_service.domain.job import Source
from ingest_service.domain.lecture import Lecture
from ingest_service.pipeline.slides import written_passages
from ingest_service.read.deck.slides import slides_of
from ingest_service.read.deck.template import is_decoration
from ingest_service.read.document.layout import PageLayout
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Reader
from ingest_service.tasks import blocking


class Decks:
    def __init__(self, blobs: Blobs, reader: Reader) -> None:
        self._blobs = blobs
        self._reader = reader

    async def among(self, tenant: str, sources: Sequence[Source], *, with_pages: bool) -> Deck | None:
        """Find the deck among stored files. It has no id if it may be a link, or cannot be read."""
        try:
            for source in (source for source in sources if source.sha256):
                if (known := self._reader.known(tenant, source)) and known.kind is not Kind.DECK:
                    continue
                async with self._blobs.local_file(tenant, source) as path:
                    opened = await self._reader.open(tenant, source, path)
                    if opened.probe.kind is not Kind.DECK:
                        continue
                    if not with_pages:
                        return Deck(source.sha256)
                    async with aclosing(self._reader.layouts(tenant, opened)) as found:
                        layouts = [layout async for layout in found]
                return Deck(source.sha256, await blocking(_fingerprints, layouts))
        except LedgerUnavailable:
            raise
        except IngestError:  # hiding must work even so, and the job will report it
            return Deck()
        return Deck() if any(source.url for source in sources) else None


def with_figures(lecture: Lecture, layouts: Sequence[PageLayout]) -> Lecture:
    """Give a deck's pages the hashes of their pictures and drawings."""
    pages = [
        replace(it, figures=_figures(layouts[it.number - 1])) if it.number else it for it in lecture.pages
    ]
    return replace(lecture, pages=pages)


def _figures(layout: PageLayout) -> tuple[int, ...]:
    drawn = sorted(
        {tuple(round(edge, 2) for edge in box) for box in layout.drawings if not is_decoration(box)}
    )
    parts = {f"picture {it.identity}" for it in layout.pictures} | ({f"drawing {drawn}"} if drawn else set())
    return tuple(sorted(map(short_hash, parts)))


def _fingerprints(layouts: Sequence[PageLayout]) -> list[Fingerprint]:
    slides = slides_of(layouts, {})
    passages = [passage for slide in slides for passage in written_passages(slide)]
    return fingerprints_of(
        with_figures(Lecture([slide.page for slide in slides], passages=passages), layouts)
    )
