"""Finds what a unit's live content was made from, for a job that reads it again."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from ingest_service.blobs import Blobs, missing
from ingest_service.domain.errors import Lost
from ingest_service.domain.job import Job, Source
from ingest_service.domain.lecture import NO_PAGE, Lecture
from ingest_service.domain.report import DeckFile
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Reader


class StoredSources:
    def __init__(self, ledger: Ledger, blobs: Blobs, reader: Reader) -> None:
        self._ledger = ledger
        self._blobs = blobs
        self._reader = reader

    async def of(self, job: Job) -> tuple[list[Source], Transcript]:
        """Return the unit's deck or document, if it has one, and its stored transcript."""
        live = await self._ledger.read(units.live_lecture, job.unit)
        if live is None:  # deleted, which has also cancelled the job
            raise Lost
        record, lecture = live
        if not lecture.pages:
            return [], _transcript_of(lecture)
        earlier = await self._ledger.read(jobs.get, record.live_job or "")
        return [await self._deck(job, earlier.report.deck)], _transcript_of(lecture)

    async def _deck(self, job: Job, recorded: DeckFile | None) -> Source:
        if recorded:
            return _source_with(job, recorded.sha256)
        # No record names a document, or a deck from before ledger format 3.
        async with aclosing(self._hashes(job)) as hashes:
            async for sha256 in hashes:
                source = _source_with(job, sha256)
                async with self._blobs.local_file(job.unit.tenant, source) as path:
                    opened = await self._reader.open(job.unit.tenant, source, path)
                if opened.probe.kind in (Kind.DECK, Kind.DOCUMENT):
                    return source
        raise missing("The unit's deck")

    async def _hashes(self, job: Job) -> AsyncGenerator[str, None]:
        uploaded = [source.sha256 for source in job.order.sources if source.sha256]
        for sha256 in uploaded:
            yield sha256
        async for sha256 in self._blobs.unnamed_hashes(job.unit.tenant, job.id, uploaded):
            yield sha256


def _source_with(job: Job, sha256: str) -> Source:
    """Return the job's source with this content. Without a match, the content came from a link."""
    sources = job.order.sources
    if uploaded := next((source for source in sources if source.sha256 == sha256), None):
        return uploaded
    links = [source for source in sources if not source.sha256]
    # No record says which link it was, so notes are read only if every link asked for them.
    return replace(links[0], sha256=sha256, with_notes=all(link.with_notes for link in links))


def _transcript_of(lecture: Lecture) -> Transcript:
    """Return the stored speech on its pages. Guessed pages are dropped, to be guessed from the new text."""
    segments = lecture.transcript
    if lecture.aligned_by_meaning:
        segments = [replace(segment, page=NO_PAGE) for segment in segments]
    return Transcript(segments, lecture.speech_language)
