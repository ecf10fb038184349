"""Searches exactly one version of each unit, and nothing that is hidden."""

import time
from dataclasses import dataclass

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import Passage
from ingest_service.domain.unit import Scope, UnitKey
from ingest_service.embedder import Embedder
from ingest_service.index.base import Index, Query, row_id
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.observe import metrics
from ingest_service.search.ranking import ranked

EXTRA_CANDIDATES = 40
TRIES = 50


@dataclass(frozen=True)
class Hit:
    unit: UnitKey
    unit_name: str
    job_id: str
    passage: Passage
    score: float


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    keywords_only: bool


@dataclass(frozen=True)
class _Readable:
    unit: UnitKey
    unit_name: str
    job_id: str
    hidden_positions: list[int]


class Searcher:
    def __init__(self, ledger: Ledger, index: Index, embedder: Embedder) -> None:
        self._ledger = ledger
        self._index = index
        self._embedder = embedder

    async def search(self, scope: Scope, text: str, limit: int) -> Found:
        """Return the best hits. Start again if a unit in scope is replaced or hidden meanwhile."""
        vector = await self._vector(text)
        metrics.searches.labels("hybrid" if vector else "keywords").inc()
        readable = await self._readable(scope)
        for _ in range(TRIES):
            if not readable:
                return Found([], vector is None)
            publications = {id: entry.unit for id, entry in readable.items()}
            hidden = [row_id(id, at) for id, entry in readable.items() for at in entry.hidden_positions]
            query = Query(text, vector, publications, hidden, 2 * limit + EXTRA_CANDIDATES)
            matches = await self._index.search(query)
            # A publication that is still live had all its rows throughout the search.
            before, readable = readable, await self._readable(scope)
            if all(readable.get(id) == entry for id, entry in before.items()):
                hits = [
                    Hit(entry.unit, entry.unit_name, entry.job_id, match.passage, score)
                    for match, score in ranked(matches)[:limit]
                    for entry in [before[match.publication]]
                ]
                return Found(hits, vector is None)
        raise IngestError(Reason.INDEX_UNAVAILABLE, "The units kept changing during the search. Try again.")

    async def _vector(self, text: str) -> bytes | None:
        """Embed the query. Return None if no sidecar answers, so that keywords alone are matched."""
        try:
            return await self._embedder.embed_query(text)
        except IngestError as error:
            if error.reason is not Reason.SIDECAR_UNAVAILABLE:
                raise
            return None

    async def _readable(self, scope: Scope) -> dict[str, _Readable]:
        """Return the released units in scope, by live publication."""
        records = await self._ledger.read(units.in_scope, scope)
        now = time.time()
        return {
            record.publication: _Readable(
                record.unit,
                record.settings.names.unit_name,
                record.live_job or "",
                [position for position, until in record.concealed.items() if until > now],
            )
            for record in records
            if record.publication and record.settings.times.release_at <= now
        }
