"""Scores passages by keyword, in memory and from the ledger's text, and so alike for every index."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from ingest_service.index.base import Filter, Place
from ingest_service.index.filtering import best, passing
from ingest_service.ledger import live_units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.live_units import LiveUnit
from ingest_service.search.blocks import Block, Member
from ingest_service.search.terms import terms_of
from ingest_service.tasks import blocking

# A changed unit costs its block, and a search costs a little for each block.
UNITS_PER_BLOCK = 24
# In a course of two passages, a term that both have is still no common word.
PRIOR_PASSAGES = 20
# For a passage that holds the whole query as it was typed, if that is rare. Nothing else should beat it.
VERBATIM = 1.5

Contents = tuple[tuple[str, str], ...]  # each member's publication and name


class KeywordIndex:
    def __init__(self, ledger: Ledger, cache_bytes: int) -> None:
        self._ledger = ledger
        self._courses = LRUCache[tuple[str, int], dict[Contents, Block]](
            cache_bytes, lambda blocks: sum(block.size for block in blocks.values())
        )

    async def blocks(self, units: Collection[LiveUnit]) -> list[Block]:
        """Return blocks for all the readable units of some courses. One that was just replaced is missing."""
        by_course = defaultdict(list)
        for live in units:
            by_course[live.unit.tenant, live.unit.course_id].append(live)
        blocks = []
        for course, own in by_course.items():
            known = self._courses.get(course, {})
            current = {it: known.get(it) or await self._build(it) for it in _grouped(own)}
            blocks += current.values()
            if current.keys() != known.keys():
                with suppress(ValueError):  # it is larger than the whole cache
                    self._courses[course] = current
        return [block for block in blocks if block.publications]

    async def _build(self, contents: Contents) -> Block:
        names = dict(contents)
        stored = await self._ledger.read(live_units.lectures, names)

        def build() -> Block:
            return Block(
                [Member(id, names[id], it, it.searched(concealed)) for id, (it, concealed) in stored.items()]
            )

        return await blocking(build)


def _grouped(units: Sequence[LiveUnit]) -> list[Contents]:
    """Share a course's units out, so that a new or changed one leaves the other groups as they are."""
    count, groups = 1 << (len(units) // UNITS_PER_BLOCK).bit_length(), defaultdict(list)
    for live in units:
        groups[hash(live.unit.key) % count].append((live.publication, live.names))
    return [tuple(sorted(group)) for group in groups.values()]


class Keywords:
    """One query's scores. Each term that a passage of usual length has once adds its share of 1."""

    def __init__(self, text: str, blocks: Sequence[Block], hidden: Mapping[str, Collection[int]]) -> None:
        self._blocks = blocks
        self._starts = {
            publication: (number, start)
            for number, block in enumerate(blocks)
            for publication, start in zip(block.publications, block.starts.tolist(), strict=False)
        }
        self._shown = [block.is_searched for block in blocks]
        for publication in hidden.keys() & self._starts.keys():
            number, start = self._starts[publication]
            self._shown[number] = self._shown[number].copy()
            self._shown[number][[start + position for position in hidden[publication]]] = False
        self.rarities: dict[int, float] = {}  # by term
        self._scores = self._score(np.unique(terms_of([text])[0]))

    def has(self, publication: str) -> bool:
        return publication in self._starts

    def score(self, place: Place) -> float:
        number, start = self._starts[place[0]]
        return float(self._scores[number][start + place[1]])

    def slide(self, place: Place) -> int:
        """Return the first page of the slide that the passage is written on, or 0."""
        number, start = self._starts[place[0]]
        return int(self._blocks[number].slides[start + place[1]])

    def best(self, publications: Collection[str], filter: Filter, limit: int) -> list[Place]:
        allowed = []
        for block, shown, scores in zip(self._blocks, self._shown, self._scores, strict=True):
            if not all(wanted := [id in publications for id in block.publications]):
                shown = shown & np.array(wanted)[block.members]
            if filter.kinds or filter.pages:
                shown = shown & passing(filter, block.kinds, block.pages)
            allowed.append(scores * shown)
        places = []
        for number, row in best(allowed, limit):
            if allowed[number][row]:
                block = self._blocks[number]
                member = block.members[row]
                places.append((block.publications[member], int(row - block.starts[member])))
        return places

    def _score(self, terms: NDArray[np.uint32]) -> list[NDArray[Any]]:
        parts = list(zip(self._blocks, self._shown, strict=True))
        if not len(terms):
            return [np.zeros(len(shown)) for _, shown in parts]
        found = [
            block.postings(terms, None if shown is block.is_searched else shown) for block, shown in parts
        ]
        counts = sum((np.bincount(it.terms, minlength=len(terms)) for it in found), np.zeros(len(terms)))
        passages = sum(np.count_nonzero(shown) for shown in self._shown) + PRIOR_PASSAGES
        rarities = np.log1p((np.maximum(passages - counts, 0) + 0.5) / (counts + 0.5))
        self.rarities = dict(zip(terms.tolist(), rarities.tolist(), strict=True))
        shares = rarities / rarities.sum()
        scores = [block.scores(it, shares, shown) for (block, shown), it in zip(parts, found, strict=True)]
        if counts.all():
            bonus = VERBATIM * rarities.max() / np.log1p(passages)
            for own, block, postings in zip(scores, self._blocks, found, strict=True):
                own += bonus * block.has_all(postings, len(terms))
        return scores
