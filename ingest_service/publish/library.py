"""Reads that show exactly one version of each unit, and nothing that is hidden."""

import itertools
import time
from dataclasses import dataclass

from ingest_service.domain import paging
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import Lecture, Passage
from ingest_service.domain.unit import Scope, UnitKey
from ingest_service.index.base import Index, Query, row_id
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.units import UnitRecord
from ingest_service.observe import metrics
from ingest_service.publish.embedder import Embedder
from ingest_service.publish.ranking import ranked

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


class Library:
    def __init__(self, ledger: Ledger, index: Index, embedder: Embedder) -> None:
        self._ledger = ledger
        self._index = index
        self._embedder = embedder

    async def unit(self, unit: UnitKey, include_hidden: bool) -> tuple[UnitRecord, Lecture]:
        live = await self._ledger.read(units.live_lecture, unit)
        if live is None:
            raise IngestError(
                Reason.UNIT_NOT_FOUND,
                f"Course {unit.course_id}, lecture {unit.lecture_id}, unit {unit.unit_id} "
                f"of {unit.tenant} has no content. Ingest it first.",
            )
        record, lecture = live
        return record, lecture if include_hidden else lecture.readable(record.settings.times, time.time())

    async def units(self, scope: Scope, token: str, size: int) -> paging.Listing[UnitRecord]:
        found = await self._ledger.read(units.listed, scope, paging.position(token, (0, 0, 0)), size + 1)
        return paging.listing(found, size, lambda record: record.unit.ids)

    async def unused_unit_id(self, scope: Scope) -> int:
        taken = {
            record.unit.unit_id for record in await self._ledger.read(units.listed, scope, (0, 0, 0), None)
        }
        return next(id for id in itertools.count(1) if id not in taken)

    async def search(self, scope: Scope, text: str, limit: int) -> Found:
        vector = await self._vector(text)
        metrics.searches.labels("hybrid" if vector else "keywords").inc()
        readable = await self._readable(scope)
        for _ in range(TRIES):
            if not readable:
                return Found([], vector is None)
            query = Query(
                text,
                vector,
                {id: entry.unit for id, entry in readable.items()},
                [
                    row_id(id, position)
                    for id, entry in readable.items()
                    for position in entry.hidden_positions
                ],
                2 * limit + EXTRA_CANDIDATES,
            )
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
        try:
            return await self._embedder.embed_query(text)
        except IngestError as error:
            if error.reason is not Reason.SIDECAR_UNAVAILABLE:
                raise
            return None

    async def _readable(self, scope: Scope) -> dict[str, _Readable]:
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
