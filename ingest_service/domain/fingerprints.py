"""Recognises a slide in another version of its deck, without keeping its text.

A page's fingerprint is a set of 16-bit hashes: of its words, its pairs of words, its pictures and its
drawings. Two pages are alike as far as they share hashes, and a rare hash counts for more.
"""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import Lecture, PassageKind

# Scripts that write no spaces count each character as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
# Likeness runs from 0 to 1. A light edit leaves a page ALIKE; less than FAINT is chance.
ALIKE, FAINT = 0.5, 0.2
TIE = 1e-5


@dataclass(frozen=True)
class Fingerprint:
    hashes: frozenset[int]
    title: int
    slide: int  # the first page of its overlay steps
    citation_number: int


@dataclass(frozen=True)
class Counterparts:
    """The pages of the new deck that may show a page of the old one."""

    pages: set[int]
    is_found: bool  # its content is on them. If not, they are only where it could have gone


def short_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) & 0xFFFF


def fingerprints_of(lecture: Lecture) -> list[Fingerprint]:
    """Fingerprint each page. Passages are used, since they lack running headers and page numbers."""
    texts = defaultdict(list)
    for passage in lecture.passages:
        if passage.kind is PassageKind.SLIDE:
            texts[passage.page].append(passage.text.casefold())
    numbers, found = lecture.citation_numbers, []
    for page in (page for page in lecture.pages if page.number):
        text = "\n".join(texts[page.number])
        words, title = WORD.findall(text), WORD.findall(text.partition("\n")[0])
        terms = {"", *words, *map(" ".join, pairwise(words))}  # with "", two blank pages are alike
        hashes = frozenset([*map(short_hash, terms), *page.figures])
        found.append(Fingerprint(hashes, short_hash(" ".join(title)), page.slide, numbers[page.number]))
    return found


class Comparison:
    """Two versions of a deck. Pages count from 1 in its interface, and from 0 inside."""

    def __init__(self, old: Sequence[Fingerprint], new: Sequence[Fingerprint]) -> None:
        self._old, self._new = old, new
        counts = Counter(it for page in (*old, *new) for it in page.hashes)
        self._weights = {it: math.log((len(old) + len(new) + 1) / count) for it, count in counts.items()}
        self._likeness = likeness = self._compare_all()
        # Whether the old page is the new page's nearest, or one of its nearest.
        self._is_origin = (likeness >= ALIKE) & (likeness >= likeness.max(axis=0) - TIE)
        # Whether each is the other's nearest.
        self._is_pair = self._is_origin & (likeness >= likeness.max(axis=1, keepdims=True) - TIE)

    def counterparts(self, page: int, *, may_guess: bool) -> Counterparts:
        """Find all that an old page may have become. If it is not found, `may_guess` names likely pages."""
        at, likeness = page - 1, self._likeness[page - 1]
        is_copied = likeness.max() >= 1 - TIE
        alike = {*map(int, np.flatnonzero((self._is_pair if is_copied else self._is_origin)[at]))}
        is_sure = any(self._is_origin[:, it].sum() == 1 for it in alike)
        found = self._showing_its_own_content(at) | (alike if is_copied or is_sure else set())
        # Even a copy is no certainty if it may be a twin's: this page may have been edited.
        guessed = alike | self._possible_rewrites(at) if may_guess and not is_sure else set()
        return Counterparts({it + 1 for it in found | guessed}, bool(found))

    def _compare_all(self) -> NDArray[np.float64]:
        """Return the weighted Dice coefficient of every old page with every new one."""
        pages_with = defaultdict(list)
        for at, page in enumerate(self._new):
            for it in page.hashes:
                pages_with[it].append(at)
        postings = {it: np.array(pages) for it, pages in pages_with.items()}
        shared = np.zeros((len(self._old), len(self._new)))
        for row, page in zip(shared, self._old, strict=True):
            for it in page.hashes & postings.keys():
                row[postings[it]] += self._weights[it]
        old, new = ([self._weight(page.hashes) for page in deck] for deck in (self._old, self._new))
        # A slide's steps may differ only in colour. Then their order tells them apart.
        same_step = np.equal.outer(_steps(self._old), _steps(self._new))
        return 2 * shared / np.add.outer(old, new) + 10 * TIE * same_step

    def _showing_its_own_content(self, at: int) -> set[int]:
        """Find pages with what only this old page had, as after it was copied, split or merged."""
        found, hashes = set(), self._old[at].hashes
        others = np.delete(np.arange(len(self._old)), at)
        changed = (self._likeness.max(axis=0) < 1 - TIE) & (self._likeness[at] >= FAINT / 4)
        for new in map(int, np.flatnonzero(changed)):
            nearest = others[self._likeness[others, new].argmax()] if len(others) else None
            known = frozenset() if nearest is None else self._old[nearest].hashes
            own, novel = hashes - known, self._new[new].hashes - known
            shown = self._weight(own & novel)
            is_part = shown > self._weight(novel) / 2 and shown > self._weight(own) * FAINT
            if shown > self._weight(own) / 2 or is_part or (not own and self._is_origin[at, new]):
                found.add(new)
        return found

    def _possible_rewrites(self, at: int) -> set[int]:
        """Find pages that no other old page accounts for, and that have its place, title or some words."""
        pairs = [(-1, -1), *map(tuple, np.argwhere(self._is_pair)), (len(self._old), len(self._new))]
        before = max(pair for pair in pairs if pair[0] < at)
        after = min(pair for pair in pairs if pair[0] > at)
        # Counted from either neighbour. Pages that were added or removed between them leave a range.
        first, last = sorted(min(max(0, new + at - old), len(self._new) - 1) for old, new in (before, after))
        return {
            new
            for new in map(int, np.flatnonzero(~self._is_pair.any(axis=0)))
            if first <= new <= last
            or self._likeness[at, new] >= FAINT
            or self._new[new].title == self._old[at].title
        }

    def _weight(self, hashes: Collection[int]) -> float:
        return sum(map(self._weights.__getitem__, hashes))


def _steps(deck: Sequence[Fingerprint]) -> list[complex]:
    """Return each page's place among its slide's steps, together with their number."""
    counts = Counter(page.slide for page in deck)
    return [complex(number - page.slide, counts[page.slide]) for number, page in enumerate(deck, 1)]
