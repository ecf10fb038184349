"""Scores passages by keyword, in memory and from the ledger's text, and so alike for every index."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from ingest_service.index.base import Filter, Place
from ingest_service.index.filtering import best, passing
from ingest_service.ledger import live_units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.live_units import LiveUnit
from ingest_service.search.blocks import Block, Member, Postings
from ingest_service.search.terms import terms_of
from ingest_service.tasks import blocking

# A search costs a little for each block, and a block is made anew once this many of its units have changed.
UNITS_PER_BLOCK, MOST_CHANGED = 48, 3
COURSE_BYTES = 10_000  # what Python's objects take
# In a course of two passages, a term that both have is still no common word.
PRIOR_PASSAGES = 20
MOST_POSTINGS, LEAST_TERMS = 120_000, 12
MANY_BLOCKS = 8  # among so many, one unit's change hardly makes a word rarer
# For a passage that holds the whole query as it was typed, if that is rare. Nothing else should beat it.
VERBATIM = 2

Names = dict[str, str]  # of units, by publication


@dataclass(frozen=True)
class _Group:
    """Some of a course's units: a block of how they once were, and a small one of those changed since."""

    names: Names
    base_names: Names  # of those that the first block still has
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class _Course:
    units: Sequence[LiveUnit]
    groups: dict[tuple[int, int], _Group]

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for group in self.groups.values() for block in group.blocks if any(block.publications)]


class KeywordIndex:
    def __init__(self, ledger: Ledger, cache_bytes: int) -> None:
        self._ledger = ledger
        self._courses = LRUCache[tuple[str, int], _Course](
            cache_bytes, lambda course: sum(block.size for block in course.blocks) + COURSE_BYTES
        )

    async def blocks(self, units: Sequence[LiveUnit]) -> list[Block]:
        """Return blocks for all the readable units of a course. One that was just replaced is missing."""
        key = units[0].unit.tenant, units[0].unit.course_id
        course = self._courses.get(key) or _Course((), {})
        if course.units != units:
            groups = {
                at: await self._updated(course.groups.get(at), it) for at, it in _grouped(units).items()
            }
            course = _Course(units, groups)
            with suppress(ValueError):  # it is larger than the whole cache
                self._courses[key] = course
        return course.blocks

    async def _updated(self, group: _Group | None, names: Names) -> _Group:
        if group and group.names == names:
            return group
        if group:
            kept = dict(names.items() & group.base_names.items())
            changed = {id: name for id, name in names.items() if id not in kept}
            base = group.blocks[0]
            if max(len(changed), len(base.publications) - len(kept)) <= min(MOST_CHANGED, len(kept)):
                return _Group(names, kept, (base.keeping(kept), await self._build(changed)))
        return _Group(names, names, (await self._build(names),))

    async def _build(self, names: Names) -> Block:
        stored = await self._ledger.read(live_units.lectures, names)

        def build() -> Block:
            return Block(
                [Member(id, names[id], it, it.searched(concealed)) for id, (it, concealed) in stored.items()]
            )

        return await blocking(build)


def _grouped(units: Sequence[LiveUnit]) -> dict[tuple[int, int], Names]:
    """Share a course's units out, so that a new or changed one leaves the other groups as they are."""
    count = 1 << (len(units) // UNITS_PER_BLOCK).bit_length()
    groups: dict[tuple[int, int], Names] = defaultdict(dict)
    for live in units:
        groups[count, hash(live.unit.key) % count][live.publication] = live.names
    return groups


class Keywords:
    """One query's scores. Each term that a passage of usual length has once adds its share of 1."""

    def __init__(
        self,
        text: str,
        blocks: Sequence[Block],
        hidden: Mapping[str, Collection[int]],
        earlier: "Keywords | None" = None,
    ) -> None:
        """`earlier` is of the same query, just before a unit changed. Only new blocks are then scored."""
        self._blocks = [block.hiding(hidden) for block in blocks] if hidden else blocks
        self._numbers = {id: number for number, block in enumerate(blocks) for id in block.publications}
        self.rarities: dict[int, float] = {}  # by term
        self.unknown_share = 1.0  # of the terms, by rarity, that no passage has
        self._weighing: _Weighing | None = None
        self._scores: list[NDArray[Any]]
        if earlier and earlier._weighing and len(blocks) >= MANY_BLOCKS:
            self._scores = self._score_changes(earlier, earlier._weighing)
        else:
            self._scores = self._score(np.unique(terms_of([text])[0]))

    def has(self, publication: str) -> bool:
        return publication in self._numbers

    def score_and_slide(self, place: Place) -> tuple[float, int]:
        """Return a passage's score, and the first page of the slide that it is written on, or 0."""
        block = self._blocks[number := self._numbers[place[0]]]
        row = block.starts.item(block.publications.index(place[0])) + place[1]
        return self._scores[number].item(row), block.slides.item(row)

    def best(self, publications: Set[str], filter: Filter, limit: int) -> list[Place]:
        allowed = []
        for block, scores in zip(self._blocks, self._scores, strict=True):
            shown = block.is_shown
            if not publications >= set(block.publications):
                shown = shown & np.array([id in publications for id in block.publications])[block.members]
            if filter.kinds or filter.pages:
                shown = shown & passing(filter, block.kinds, block.pages)
            allowed.append(scores * shown)
        places = []
        for number, row in best(allowed, limit):
            if allowed[number][row]:
                member = (block := self._blocks[number]).members.item(row)
                places.append((block.publications[member], row - block.starts.item(member)))
        return places

    def _score(self, terms: NDArray[np.uint32]) -> list[NDArray[Any]]:
        if not (len(terms) and self._blocks):
            return [np.zeros(len(block.members)) for block in self._blocks]
        terms = np.stack([terms, terms + (terms < np.iinfo(np.uint32).max)], axis=1)
        spans = np.array([block.spans(terms) for block in self._blocks])
        used = _rarest(np.diff(spans.sum(axis=0))[:, 0])
        found = [block.postings(own) for block, own in zip(self._blocks, spans[:, used], strict=True)]
        counts = np.sum([postings.counts for postings in found], axis=0)
        passages = sum(np.count_nonzero(block.is_shown) for block in self._blocks) + PRIOR_PASSAGES
        rarities = np.log1p((np.maximum(passages - counts, 0) + 0.5) / (counts + 0.5))
        self.rarities = dict(zip(terms[used, 0].tolist(), rarities.tolist(), strict=True))
        shares, bonus = rarities / rarities.sum(), VERBATIM * rarities.max() / np.log1p(passages)
        self.unknown_share = float(shares[counts == 0].sum())
        self._weighing = _Weighing(terms[used], shares, bonus)
        return [*map(self._weighing.scores, self._blocks, found)]

    def _score_changes(self, earlier: "Keywords", weighing: "_Weighing") -> list[NDArray[Any]]:
        self.rarities, self.unknown_share, self._weighing = earlier.rarities, earlier.unknown_share, weighing
        known = dict(zip(earlier._blocks, earlier._scores, strict=True))
        return [
            known[it] if it in known else weighing.scores(it, it.postings(it.spans(weighing.terms)))
            for it in self._blocks
        ]


@dataclass(frozen=True)
class _Weighing:
    terms: NDArray[np.uint32]  # as `Block.spans` takes them
    shares: NDArray[Any]
    bonus: float

    def scores(self, block: Block, postings: Postings) -> NDArray[Any]:
        scores = block.scores(postings, self.shares)
        if postings.counts.all():
            scores[block.has_all(postings)] += self.bonus
        return scores


def _rarest(counts: NDArray[Any]) -> NDArray[np.intp]:
    """Choose the terms to use. In a very large scope, the commonest cost most and say least."""
    order = counts.argsort(kind="stable")
    affordable = counts[order].cumsum().searchsorted(MOST_POSTINGS)
    return order[: max(affordable, LEAST_TERMS)]
