"""Runs a search: embeds the query, finds candidates, reranks the best, and makes hits of them."""

import itertools
import os
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import PassageKind
from ingest_service.embedder import Embedder, QueryVector
from ingest_service.observe import metrics
from ingest_service.search import ranking
from ingest_service.search.candidates import Candidates, Shortlist, Where
from ingest_service.search.excerpts import Marker, sentence_starts
from ingest_service.search.hits import Hit, hit_for
from ingest_service.search.ranking import Candidate
from ingest_service.search.reranker import Reranker
from ingest_service.tasks import KeyedLocks, blocking

# One tenant's searches take half of the cores at most, and one turn at each reranker.
LANES = max(1, min(len(os.sched_getaffinity(0)) // 2, 4))
MOST_TIMED_BY_MEANING = 3

# Runs a read of a tenant's courses, after rebuilding any of their indexes that is damaged.
WhenWhole = Callable[[str, Collection[int], Callable[[], Awaitable[Shortlist]]], Awaitable[Shortlist]]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    keywords_only: bool
    is_reranked: bool


class Searcher:
    def __init__(
        self, candidates: Candidates, embedder: Embedder, reranker: Reranker | None, when_whole: WhenWhole
    ) -> None:
        self._when_whole = when_whole
        self._candidates = candidates
        self._embedder = embedder
        self._reranker = reranker
        self._lanes = KeyedLocks()
        self._numbers = itertools.count()

    async def search(
        self, where: Where, text: str, limit: int, min_score: float = 0, reranks: bool = True
    ) -> Found:
        number, vector = next(self._numbers), await self._vector(text)
        metrics.searches.labels("hybrid" if vector else "keywords").inc()
        reranker = self._reranker if reranks and vector else None
        card = await reranker.card() if reranker else None
        depth = int(card.parameters["passages"]) if card else 0
        async with self._lanes[f"candidates {number % LANES} {where.tenant}"]:
            find = partial(self._candidates.shortlist, where, text, vector, max(limit, depth))
            shortlist = await self._when_whole(where.tenant, where.courses, find)
        candidates, marker, logits = shortlist.candidates, Marker(text, shortlist.rarities), []
        enough = ranking.ENOUGH if vector else ranking.ENOUGH_BY_KEYWORDS
        if reranker and card and candidates:
            passages = [(shortlist.unit_name(it), shortlist.passage(it).text) for it in candidates[:depth]]
            async with self._lanes[f"reranker {number % reranker.hosts} {where.tenant}"]:
                logits = await reranker.logits(card, text, marker, passages)
        if logits:
            candidates, enough = ranking.reranked(candidates, logits), ranking.ENOUGH_RERANKED
        scores = (ranking.score(it, enough, shortlist.unknown_share) for it in candidates[:limit])
        scored = [pair for pair in zip(candidates, scores, strict=False) if pair[1] >= min_score]
        return Found(await self._hits(shortlist, scored, marker, vector), vector is None, bool(logits))

    async def _vector(self, text: str) -> QueryVector | None:
        """Embed the query. Return None if no sidecar answers, so that keywords alone are matched."""
        try:
            return await self._embedder.embed_query(text)
        except IngestError as error:
            if error.reason is not Reason.SIDECAR_UNAVAILABLE:
                raise
            return None

    async def _hits(
        self,
        shortlist: Shortlist,
        scored: list[tuple[Candidate, float]],
        marker: Marker,
        vector: QueryVector | None,
    ) -> list[Hit]:
        passages = [shortlist.passage(candidate) for candidate, _ in scored]
        marks = await blocking(lambda: [marker.marks(passage.text) for passage in passages])
        hits, timed = [], 0
        for (candidate, score), passage, own in zip(scored, passages, marks, strict=True):
            start, is_unmarked_speech = None, passage.kind is PassageKind.SPEECH and not own
            if vector and is_unmarked_speech and score >= ranking.ANSWERS and timed < MOST_TIMED_BY_MEANING:
                start, timed = await self._nearest_sentence(passage.text, vector), timed + 1
            id = candidate.place[0]
            hits.append(hit_for(shortlist.units[id], shortlist.lectures[id], passage, score, own, start))
        return hits

    async def _nearest_sentence(self, text: str, vector: QueryVector) -> int:
        """Return the start of the sentence that means the query, as one in another language does."""
        starts = sentence_starts(text)
        sentences = [text[start:end] for start, end in itertools.pairwise([*starts, len(text)])]
        try:
            cosines = await self._embedder.cosines(vector, sentences) if len(starts) > 1 else [1.0]
        except IngestError:
            return 0
        return starts[cosines.index(max(cosines))]
