"""An inverted index of a few publications. It never changes, as they never do."""

import copy
from collections.abc import Collection, Mapping, Sequence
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
# A weight is stored as a byte, in this many steps for 1.
WEIGHT_STEPS, IN_NAME = 128, 0


@dataclass(frozen=True)
class Member:
    publication: str
    name: str
    lecture: Lecture
    searched: Collection[int]


@dataclass(frozen=True)
class Postings:
    """Where a query's terms occur in a block, sorted by term."""

    counts: NDArray[np.intp]  # by term
    rows: NDArray[np.intp]
    weights: NDArray[np.uint8]


class Block:
    """Each member has a row for each of its passages, by position, and a last one for its name."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.publications = [member.publication for member in members]  # empty for one that has left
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
        numbers, kinds, pages, slides, searched = np.array(facts, np.int32).reshape(-1, 5).T
        self.members, self.pages, self.slides = numbers.astype(np.intp), pages.copy(), slides.copy()
        self.kinds, self.is_shown = kinds.astype(np.int8), searched.astype(bool)
        self._is_counted: NDArray[np.bool_] | None = None  # None if every row has an effect
        self._sizes = np.bincount(self.members, self.is_shown, len(members)) + 1
        self._index(texts)

    @property
    def size(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    def hiding(self, hidden: Mapping[str, Collection[int]]) -> "Block":
        """Return a view in which these positions have no effect on any score."""
        starts = zip(self.publications, self.starts.tolist(), strict=False)
        return self._without([start + at for id, start in starts for at in hidden.get(id, ())])

    def keeping(self, publications: Collection[str]) -> "Block":
        """Return a view that has only these members."""
        kept = [id if id in publications else "" for id in self.publications]
        view = copy.copy(
            self._without(np.flatnonzero(~np.array(kept, dtype=object).astype(bool)[self.members]))
        )
        view.publications = kept
        return view

    def spans(self, terms: NDArray[np.uint32]) -> NDArray[np.int32]:
        """Return where each term's postings begin and end, given each term and the number after it."""
        return self._offsets.take(self._terms.searchsorted(terms))

    def postings(self, spans: NDArray[np.int32]) -> Postings:
        first, counts = spans[:, 0], spans[:, 1] - spans[:, 0]
        ends = counts.cumsum()
        at = np.arange(ends[-1]) + (first + counts - ends).repeat(counts)
        rows, weights = self._rows.take(at).astype(np.intp), self._weights.take(at)
        if self._is_counted is None:
            return Postings(counts, rows, weights)
        kept = self._is_counted.take(rows)
        before = np.concatenate([[0], kept.cumsum()])
        return Postings(before[ends] - before[ends - counts], rows[kept], weights[kept])

    def scores(self, found: Postings, shares: NDArray[Any]) -> NDArray[Any]:
        """Score every row by BM25, where a term that is common in a unit counts a little for all of it.

        So the words that name a lecture's topic lead to the lecture, and the others to the slide.
        """
        count = len(self.publications)
        cells = np.arange(0, len(shares) * count, count).repeat(found.counts) + self.members.take(found.rows)
        having = np.bincount(cells, minlength=len(shares) * count).reshape(-1, count)
        context = np.maximum(having - 1, 0) * (CONTEXT / self._sizes)  # what one passage says is no topic
        context.put(cells[found.weights == IN_NAME], CONTEXT)
        gains = ((1 - context) * (shares / WEIGHT_STEPS)[:, None]).take(cells) * found.weights
        return np.bincount(found.rows, gains, len(self.members)) + (shares @ context).take(self.members)

    def has_all(self, found: Postings) -> NDArray[np.bool_]:
        """Return which rows have every one of the query's terms."""
        return np.bincount(found.rows, minlength=len(self.members)) == len(found.counts)

    def _without(self, rows: Any) -> "Block":
        if not len(rows):
            return self
        view = copy.copy(self)
        view._is_counted = (
            np.ones_like(self.is_shown) if self._is_counted is None else self._is_counted.copy()
        )
        view._is_counted[rows] = False
        view.is_shown = self.is_shown & view._is_counted
        view._sizes = np.bincount(self.members, view.is_shown) + 1
        return view

    def _index(self, texts: list[str]) -> None:
        terms, rows = terms_of(texts)
        lengths = np.bincount(rows, minlength=len(texts))
        order = np.lexsort((terms.astype(np.uint16), (terms >> 16).astype(np.uint16)))  # halves sort by radix
        terms, rows = terms.take(order), rows.take(order)
        pairs = _run_starts(terms, rows)
        terms, rows, counts = terms.take(pairs), rows.take(pairs), np.diff(pairs, append=len(terms))
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / USUAL_TERMS)
        damping[self.starts[1:] - 1] = np.inf  # which gives a name's terms the weight `IN_NAME`
        weights = np.ceil(counts * (WEIGHT_STEPS * (SATURATION + 1)) / (counts + damping.take(rows)))
        self._rows, self._weights = rows.astype(np.min_scalar_type(len(texts))), weights.astype(np.uint8)
        firsts = _run_starts(terms)
        self._terms, self._offsets = terms.take(firsts), np.append(firsts, len(terms)).astype(np.int32)


def _run_starts(*columns: NDArray[Any]) -> NDArray[np.intp]:
    """Return the positions at which any of the columns changes its value."""
    is_new = np.ones(len(columns[0]), bool)
    is_new[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(is_new)
