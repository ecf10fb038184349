"""An inverted index of a few publications. It never changes, as they never do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import Lecture, PassageKind
from ingest_service.index.filtering import KIND_NUMBERS
from ingest_service.search.terms import terms_of

# BM25's two constants. A fixed usual length, so that no passage's score depends on the others' lengths.
SATURATION, LENGTH_EFFECT, USUAL_TERMS = 0.8, 0.5, 300
# What a term is worth to a passage that lacks it, if the unit's name or all its other passages have it.
CONTEXT = 0.5


@dataclass(frozen=True)
class Member:
    publication: str
    name: str
    lecture: Lecture
    searched: Collection[int]


@dataclass(frozen=True)
class Postings:
    """Where a query's terms occur in a block, sorted by term."""

    terms: NDArray[np.intp]  # positions in the query's terms
    rows: NDArray[Any]
    weights: NDArray[np.float16]


class Block:
    """Each member has a row for each of its passages, by position, and a last one for its name."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.publications = [member.publication for member in members]
        self.starts = np.cumsum([0, *(len(member.lecture.passages) + 1 for member in members)])
        texts, facts = [], []
        for number, member in enumerate(members):
            for position, passage in enumerate(member.lecture.passages):
                is_searched = position in member.searched
                texts.append(passage.text if is_searched else "")
                is_on_slide = passage.page and passage.kind is not PassageKind.SPEECH
                slide = (passage.first_step or passage.page) if is_on_slide else 0
                facts.append((number, KIND_NUMBERS[passage.kind], passage.page, slide, is_searched))
            texts.append(member.name)
            facts.append((number, 0, 0, 0, False))
        self.members, kinds, self.pages, self.slides, searched = (
            np.array(facts, np.int32).reshape(-1, 5).T.copy()
        )
        self.kinds, self.is_searched = kinds.astype(np.int8), searched.astype(bool)
        self._index(texts)

    @property
    def size(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    def postings(self, terms: NDArray[np.uint32], is_shown: NDArray[np.bool_] | None) -> Postings:
        """Look up sorted terms. Rows that are not shown have no effect on any score."""
        first = self._offsets[self._terms.searchsorted(terms)]
        counts = self._offsets[self._terms.searchsorted(terms, side="right")] - first
        ends = counts.cumsum()
        at = np.arange(ends[-1]) + (first + counts - ends).repeat(counts)
        found = Postings(np.arange(len(terms)).repeat(counts), self._rows[at], self._weights[at])
        if is_shown is None:
            return found
        kept = is_shown[found.rows] | self._is_name[found.rows]
        return Postings(found.terms[kept], found.rows[kept], found.weights[kept])

    def scores(self, found: Postings, rarities: NDArray[Any], is_shown: NDArray[np.bool_]) -> NDArray[Any]:
        """Score every row by BM25, where a term that is common in a unit counts a little for all of it.

        So the words that name a lecture's topic lead to the lecture, and the others to the slide.
        """
        count = len(self.publications)
        cells = found.terms * count + self.members[found.rows]
        sizes = np.add.reduceat(is_shown, self.starts[:-1], dtype=np.intp) + 1
        having = np.bincount(cells, minlength=len(rarities) * count).reshape(-1, count)
        shares = np.maximum(having - 1, 0) / sizes  # what one passage says is no topic
        shares.flat[cells[self._is_name[found.rows]]] = 1
        context = CONTEXT * shares
        gains = ((1 - context) * rarities[:, None]).ravel()[cells] * found.weights
        return np.bincount(found.rows, gains, len(self.members)) + (rarities @ context)[self.members]

    def has_all(self, found: Postings, count: int) -> NDArray[np.bool_]:
        """Return which rows have every one of the query's `count` terms."""
        return np.bincount(found.rows, minlength=len(self.members)) == count

    def _index(self, texts: list[str]) -> None:
        terms, rows = terms_of(texts)
        lengths = np.bincount(rows, minlength=len(texts))
        pairs = terms.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
        pairs, counts = np.unique(pairs, return_counts=True)
        terms = (pairs >> np.uint64(32)).astype(np.uint32)
        self._rows = pairs.astype(np.uint32).astype(np.min_scalar_type(len(texts)))
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / USUAL_TERMS)
        self._weights = (counts * (SATURATION + 1) / (counts + damping[self._rows])).astype(np.float16)
        firsts = np.flatnonzero(np.diff(terms.astype(np.int64), prepend=-1))
        self._terms, self._offsets = terms[firsts], np.append(firsts, len(terms)).astype(np.int32)
        self._is_name = np.zeros(len(texts), bool)
        self._is_name[self.starts[1:] - 1] = True
