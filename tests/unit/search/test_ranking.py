"""How meaning, keywords and the reranker become one order and one scale."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.search import ranking
from ingest_service.search.ranking import Candidate, evidence, ordered, reranked, score


def positions(candidates):
    return [candidate.place[1] for candidate in candidates]


def test_embedders_with_different_ranges_of_cosines_give_the_same_evidence():
    assert evidence(0.55, 0.1, 0.3) == pytest.approx(evidence(0.875, 0.75, 0.3))


def test_an_exact_keyword_beats_a_somewhat_nearer_meaning():
    assert evidence(0.6, 0.47, 1) > evidence(0.8, 0.47, 0)


def test_a_slide_is_found_once_and_speech_each_time():
    found = [(3, 0.5), (3, 0.7), (0, 0.6), (0, 0.4), (4, 0.1)]
    candidates = [Candidate(("one", at), slide, value) for at, (slide, value) in enumerate(found)]

    assert positions(ordered([*candidates, Candidate(("two", 9), 3, 0.2)])) == [1, 2, 3, 9, 4]


@given(
    st.lists(st.floats(-1, 2), min_size=1, max_size=12), st.lists(st.floats(-12, 12), min_size=1, max_size=4)
)
def test_the_reranker_reorders_only_what_it_read_and_scores_fall_with_the_order(values, logits):
    first = ordered(Candidate(("one", at), 0, round(value, 3)) for at, value in enumerate(values))
    read = len(logits := logits[: len(first)])
    final = reranked(first, logits)
    scores = [score(candidate, ranking.ENOUGH_RERANKED) for candidate in final]

    assert positions(final[read:]) == positions(first[read:])
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] <= scores[0] <= 1


def test_words_that_the_course_never_uses_withdraw_a_weak_claim_but_not_a_strong_one():
    weak, strong = (Candidate(("one", 0), 0, ranking.ENOUGH + more) for more in (0.05, 0.2))

    assert [score(weak, ranking.ENOUGH, share) >= 0.5 for share in (0, 0.3)] == [True, False]
    assert score(strong, ranking.ENOUGH, 1) >= 0.5


def test_the_reranker_can_overturn_a_close_order_and_withdraw_a_claim():
    first = [Candidate(("one", 0), 0, 0.6), Candidate(("one", 1), 0, 0.55)]
    final = reranked(first, [-8, 2])

    assert positions(final) == [1, 0]
    assert [score(it, ranking.ENOUGH_RERANKED) >= 0.5 for it in final] == [True, False]
