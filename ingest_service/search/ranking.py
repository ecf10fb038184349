"""Adds up what meaning, keywords and the reranker say of a passage, on one scale for all searches."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ingest_service.index.base import Place

KEYWORD_WEIGHT = 0.45
RERANKER_WEIGHT = 0.06
# The evidence at which a passage is taken to answer: with a reranker, without, and by keywords alone.
ENOUGH_RERANKED, ENOUGH, ENOUGH_BY_KEYWORDS = 0.2, 0.44, 0.15
# It takes more if the query has words that the course never uses. So has a query in another language,
# and therefore only this share of it counts.
UNKNOWN_WEIGHT, MOST_UNKNOWN = 0.4, 0.4
STEEPNESS = 6
ANSWERS = 0.5  # the score of such a passage


@dataclass(frozen=True)
class Candidate:
    place: Place
    slide: int  # the first page of the slide that it is written on, or 0
    evidence: float


def evidence(cosine: float, background: float, keyword_score: float) -> float:
    """`background` is the query's cosine with unrelated texts, which differs widely between embedders."""
    return (cosine - background) / (1 - background) + KEYWORD_WEIGHT * keyword_score


def ordered(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the best first, and one for each slide."""
    best: dict[object, Candidate] = {}
    for it in sorted(candidates, key=lambda it: (-it.evidence, it.place[1], it.place[0])):
        best.setdefault((it.place[0], "slide", it.slide) if it.slide else it.place, it)
    return list(best.values())


def reranked(candidates: Sequence[Candidate], logits: Sequence[float]) -> list[Candidate]:
    """Add the logits of the first few. The others count as no better than the worst of those."""
    padded = [*logits, *[min(logits)] * (len(candidates) - len(logits))]
    pairs = zip(candidates, padded, strict=True)
    return ordered(replace(it, evidence=it.evidence + RERANKER_WEIGHT * logit) for it, logit in pairs)


def score(candidate: Candidate, enough: float, unknown_share: float = 0) -> float:
    enough += UNKNOWN_WEIGHT * min(unknown_share, MOST_UNKNOWN)
    return round(0.5 + 0.5 * math.tanh(STEEPNESS / 2 * (candidate.evidence - enough)), 4)
