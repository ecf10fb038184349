"""A model of slide order: a lecturer stays, goes on, steps back, and now and then jumps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def posteriors(evidence: NDArray[Any], moves: Mapping[int, float], jump: float) -> NDArray[Any]:
    """For each moment (rows), how likely each slide (columns) is, given all moments.

    `evidence` holds log-likelihoods. `moves` gives the chance of each small step, and `jump` that
    of going anywhere.
    """
    moments, slides = evidence.shape
    likelihood = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -30), dtype=np.float32)
    reach = max(map(abs, moves))
    kernel = np.array([moves.get(step, 0) for step in range(-reach, reach + 1)])

    def moved(belief: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
        return np.convolve(belief / belief.sum(), steps)[reach : reach + slides] + jump / slides

    result = np.empty_like(likelihood)
    expected = 1 / np.arange(1, slides + 1)  # a lecture tends to begin at the front
    for moment in range(moments):
        result[moment] = expected * likelihood[moment]
        expected = moved(result[moment], kernel)
    expected = np.ones(slides)
    for moment in reversed(range(moments)):
        result[moment] *= expected
        expected = moved(expected * likelihood[moment], kernel[::-1])
    return result / result.sum(axis=1, keepdims=True)
