"""From timed tokens to words, and from words to segments."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

SECONDS_PER_FRAME = 0.02
WORD_MARGIN_SECONDS = 0.25
PAUSE_SECONDS = 1.2
LONG_SEGMENT_SECONDS, LONGEST_SEGMENT_SECONDS = 5, 12
UNSPACED_PUNCTUATION = ("\u3002", "\u3001", "\uff0c")
SENTENCE_END = re.compile("[.!?\u3002][\"'\u201c\u201d]?$")


@dataclass(frozen=True)
class Word:
    text: str  # with the space before it, if its script has one
    start: float
    end: float


@dataclass(frozen=True)
class Token:
    id: int
    time: float  # in its middle


@dataclass(frozen=True)
class Written:
    """What a model made of some speech."""

    words: list[Word]
    sureness: float  # its tokens' mean log-probability


def words_of(tokens: Sequence[Token], decode: Callable[[list[int]], str]) -> list[Word]:
    """Join tokens to words. A token may hold half a character, and punctuation has no time of its own."""
    pieces = [decode([token.id]) for token in tokens]
    starts = [
        at
        for at, it in enumerate(pieces)
        if not at or it[:1] == " " or pieces[at - 1] in UNSPACED_PUNCTUATION
    ]
    words = []
    for first, last in pairwise([*starts, len(tokens)]):
        spoken = [tokens[at] for at in range(first, last) if any(map(str.isalnum, pieces[at]))] or [
            tokens[first]
        ]
        words.append(
            Word(decode([token.id for token in tokens[first:last]]), spoken[0].time, spoken[-1].time)
        )
    return words


def token_seconds(focus: NDArray[Any], seconds: float) -> list[float]:
    """Find the times, never going back, at which Whisper's tokens (rows) listened most.

    Asking Whisper for timestamps costs accuracy, and would not show what it skipped.
    """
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
