"""Merges the matches by meaning and by keyword into one order."""

from collections import defaultdict

from ingest_service.domain.lecture import PassageKind
from ingest_service.index.base import Match, Matches

MEANING_WEIGHT = 0.75


def ranked(matches: Matches) -> list[tuple[Match, float]]:
    """Rescale both kinds of score to 0..1 and mix them. Return the best first, one for each slide."""
    scores: dict[str, float] = defaultdict(float)
    meaning_weight = MEANING_WEIGHT if matches.by_meaning else 0
    least_similar = min((match.score for match in matches.by_meaning), default=0)
    for group, floor, weight in (
        (matches.by_meaning, least_similar, meaning_weight),
        (matches.by_keyword, 0, 1 - meaning_weight),
    ):
        spread = max((match.score for match in group), default=0) - floor
        for match in group:
            scores[match.row_id] += weight * ((match.score - floor) / spread if spread else 1)
    best: dict[tuple[str, int | str], tuple[Match, float]] = {}
    everything = matches.by_meaning + matches.by_keyword
    for match in sorted(everything, key=lambda match: (-scores[match.row_id], match.passage.page)):
        passage = match.passage
        is_on_slide = passage.page and passage.kind is not PassageKind.SPEECH
        place = (passage.first_step or passage.page) if is_on_slide else match.row_id
        best.setdefault((match.publication, place), (match, scores[match.row_id]))
    return list(best.values())
