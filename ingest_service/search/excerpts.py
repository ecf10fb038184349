"""Finds a query's words in a passage, and the part of it that has most of them."""

import bisect
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ingest_service.search.terms import IDEOGRAPHS, terms_of, words_of

CHARACTERS = 300
LEAD = 60  # characters before a match that is far from its sentence's start
# A word of the query is marked if it is at least this rare, compared with the rarest that was found.
RARE_ENOUGH = 0.35

_UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in IDEOGRAPHS)
WORD = re.compile(rf"\\[A-Za-z]+|\d+|(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0e7f])+|[<>!]=|\+\+|\S")
SENTENCE_END = re.compile(r"\n+|(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])")


class Mark(NamedTuple):
    start: int
    end: int
    word: str  # of the query
    rarity: float


class Marker:
    def __init__(self, query: str, rarities: Mapping[int, float]) -> None:
        words = list(dict.fromkeys(words_of([query])[0]))
        terms, owners = terms_of(words)
        sums = np.bincount(owners, [rarities.get(term, 0) for term in terms.tolist()], len(words))
        self._rarities = dict(
            zip(words, sums / np.bincount(owners, minlength=len(words)).clip(1), strict=True)
        )
        self._ideographs = {word for word in words if re.fullmatch(f"[{_UNSPACED}]", word)}
        self._runs = {word: _runs(word) for word in words if len(word) > 3}
        self._match = lru_cache(None)(self._query_word_for)

    def marks(self, text: str) -> list[Mark]:
        found = list(WORD.finditer(text))
        marks = [
            Mark(place.start(), place.end(), word, self._rarities[word])
            for place, words in zip(found, words_of([it[0] for it in found]), strict=True)
            if (word := next(filter(None, map(self._match, words)), ""))
        ]
        starts, ends = {mark.start for mark in marks}, {mark.end for mark in marks}
        if len(self._ideographs) > 1:  # one of them alone is not the word
            marks = [
                it for it in marks if it.word not in self._ideographs or it.start in ends or it.end in starts
            ]
        least = RARE_ENOUGH * max((mark.rarity for mark in marks), default=0)
        return [mark for mark in marks if mark.rarity >= least]

    def _query_word_for(self, word: str) -> str:
        """Return the query's word that this one is, holds, is part of, or nearly is."""
        if word in self._rarities:
            return word
        own = _runs(word) if len(word) > 3 else set()
        for wanted, runs in self._runs.items():
            shared = len(own & runs)
            if shared > 1 and (wanted in word or word in wanted or 2 * shared >= len(runs)):
                return wanted
        return ""


def sentence_starts(text: str) -> list[int]:
    return sorted({0, *(gap.end() for gap in SENTENCE_END.finditer(text) if gap.end() < len(text))})


def best_start(text: str, marks: Sequence[Mark], length: int = CHARACTERS) -> int:
    """Return the first start of a line or sentence from which `length` characters hold the best marks."""
    return max(_starts(text, marks, length), key=lambda start: _worth(marks, start, start + length))


def best_sentence(text: str, marks: Sequence[Mark]) -> int:
    """Return the start of the sentence with the best marks."""
    starts = _starts(text, marks, CHARACTERS - LEAD)
    return max(zip(starts, [*starts[1:], len(text)], strict=True), key=lambda it: _worth(marks, *it))[0]


def excerpt(text: str, marks: Sequence[Mark], start: int) -> tuple[str, list[tuple[int, int]]]:
    """Return the text from `start` on, cut after a word, with the ranges of its marks."""
    end = start + CHARACTERS
    if end < len(text):
        ends = [mark.end for mark in marks if mark.end <= end]
        end = max(text.rfind(" ", end - LEAD, end + 1), text.rfind("\n", end - LEAD, end + 1), 0) or end
        end = max([end, *ends])
    ranges: list[tuple[int, int]] = []
    for mark in (mark for mark in marks if start <= mark.start and mark.end <= end):
        joins = ranges and ranges[-1][1] == mark.start - start
        ranges.append((ranges.pop()[0] if joins else mark.start - start, mark.end - start))
    return text[start:end], ranges


def _starts(text: str, marks: Sequence[Mark], length: int) -> list[int]:
    """Return the starts of sentences, and more in one that goes on and on, as speech without full stops."""
    starts = sentence_starts(text)
    for mark in marks:
        if mark.start - starts[bisect.bisect(starts, mark.start) - 1] > length - LEAD:
            bisect.insort(starts, text.find(" ", mark.start - LEAD, mark.start) + 1 or mark.start - LEAD)
    return starts


def _worth(marks: Sequence[Mark], start: int, end: int) -> float:
    found = {mark.word: mark.rarity for mark in marks if start <= mark.start and mark.end <= end}
    return round(sum(rarity * len(word) for word, rarity in found.items()), 6)


def _runs(word: str) -> set[str]:
    return {f" {word} "[at : at + 4] for at in range(len(word) - 1)}
