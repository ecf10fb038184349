"""Gives each passage's vector the topic of its unit, with no model call.

A slide rarely repeats what its lecture is about, and a question often does. A slide that has only a title
is the reverse: it is near every question on the topic, and answers none. So it is moved away.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import Content, PassageKind

TOPIC_SHARE = 0.25
EMPTY_SLIDE_SHARE = -0.55
SHORT_BYTES = 80


def with_context(content: Content, shown: Sequence[int]) -> NDArray[np.float32]:
    """Return a vector of length one for each passage. Only the `shown` positions make up the topic."""
    passages = content.lecture.passages
    vectors = np.frombuffer(content.vectors, np.float32).reshape(len(passages), -1)
    if len(shown) < 2:
        return vectors
    lengths = np.array([len(it.text.encode()) if it.kind is PassageKind.SLIDE else np.inf for it in passages])
    shares = TOPIC_SHARE + (EMPTY_SLIDE_SHARE - TOPIC_SHARE) * np.exp(-lengths / SHORT_BYTES)
    topic = _normalised(vectors[shown].sum(axis=0))
    return _normalised(vectors + shares.astype(np.float32)[:, None] * topic)


def _normalised(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
