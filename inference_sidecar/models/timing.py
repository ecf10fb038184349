"""When each word was said, from where the decoder listened while writing it.

Asking Whisper for timestamps costs accuracy, and would not show what it skipped.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

SECONDS_PER_FRAME = 0.02
WORD_MARGIN_SECONDS = 0.25
PAUSE_SECONDS = 1.2
LONG_SEGMENT_SECONDS, LONGEST_SEGMENT_SECONDS = 5, 12
SENTENCE_END = re.compile("[.!?\u3002][\"'\u201c\u201d]?$")


@dataclass(frozen=True)
class Word:
    text: str  # with the space before it, if its script has one
    start: float
    end: float


def token_seconds(focus: NDArray[Any], seconds: float) -> list[float]:
    """The times, never going back, at which the tokens (rows) listened most."""
    weights = focus[:, : max(1, round(seconds / SECONDS_PER_FRAME))]
    # Some frames draw attention whatever is being written.
    totals = np.sqrt(weights) - np.sqrt(np.median(weights, axis=0)) * (len(weights) > 4)
    for token in range(1, len(totals)):
        totals[token] += np.maximum.accumulate(totals[token - 1])
    frames = [totals.shape[1] - 1]
    for row in totals[::-1]:
        frames.append(int(row[: frames[-1] + 1].argmax()))
    return [frame * SECONDS_PER_FRAME for frame in frames[:0:-1]]


def segments(words: Sequence[Word], seconds: float) -> list[dict[str, Any]]:
    """Sentences, cut further at pauses and, if long, at commas."""
    found: list[dict[str, Any]] = []
    for group in _sentences(words):
        text = "".join(word.text for word in group).strip()
        start = max(group[0].start - WORD_MARGIN_SECONDS, found[-1]["end"] if found else 0)
        end = max(start, min(group[-1].end + WORD_MARGIN_SECONDS, seconds))
        is_stuck = [segment["text"] for segment in found[-2:]] == [text, text]
        if any(map(str.isalnum, text)) and not is_stuck:
            found.append({"start": round(start, 2), "end": round(end, 2), "text": text})
    return found


def _sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for position, (word, following) in enumerate(pairwise(words), 1):
        length = word.end - words[first].start
        if (
            (SENTENCE_END.search(word.text) and not following.text.lstrip()[:1].islower() and length > 1)
            or following.start - word.end > PAUSE_SECONDS
            or length > (LONG_SEGMENT_SECONDS if word.text.endswith(",") else LONGEST_SEGMENT_SECONDS)
        ):
            yield words[first:position]
            first = position
    if words:
        yield words[first:]
