import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.index.filtering import best


@given(st.lists(st.integers(0, 400), max_size=6), st.integers(1, 20), st.sampled_from([2, 10_000]))
def test_the_best_of_many_arrays_are_those_that_sorting_gives(lengths, limit, distinct):
    chance = np.random.default_rng(limit)
    scores = [chance.integers(distinct, size=length).astype(float) for length in lengths]
    places = best(scores, limit)

    assert len(set(places)) == len(places)
    assert (
        sorted(scores[part][at] for part, at in places) == sorted(it for own in scores for it in own)[-limit:]
    )
