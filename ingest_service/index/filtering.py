"""Filters and picks passages that are held in arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import PassageKind
from ingest_service.index.base import Filter

KIND_NUMBERS = {kind: number for number, kind in enumerate(PassageKind)}
SAMPLE_STEP = 32


def passing(filter: Filter, kinds: NDArray[np.int8], pages: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Return which passages pass, given the numbers of their kinds and their pages."""
    passes = np.array([not filter.kinds or kind in filter.kinds for kind in PassageKind])[kinds]
    return passes & np.isin(pages, [*filter.pages]) if filter.pages else passes


def best(scores: Sequence[NDArray[Any]], limit: int) -> list[tuple[int, int]]:
    """Return where the highest scores are: in which of the arrays, and where in it."""
    if not scores:
        return []
    joined, starts = np.concatenate(scores), np.cumsum([0, *map(len, scores)])
    # The best of a sample give a floor, and few scores lie above that.
    sample = joined[::SAMPLE_STEP]
    floor = np.partition(sample, -limit)[-limit] if len(sample) > limit else -np.inf
    chosen = np.flatnonzero(joined >= floor)
    if len(chosen) > limit:
        chosen = chosen[np.argpartition(-joined[chosen], limit)[:limit]]
    parts = np.searchsorted(starts, chosen, side="right") - 1
    return list(zip(parts.tolist(), (chosen - starts[parts]).tolist(), strict=True))
