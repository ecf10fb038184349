"""Guesses the page that each sentence is about, from shared words, shared meaning, and the deck's order.

A lecturer goes through a slide from top to bottom, so each page is a chain of parts, and the speech moves
along all of them. The constants were chosen on the lectures that `benchmarks.quality.mavils` calls known.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.lecture import NO_PAGE, Lecture, Page, Passage, PassageKind, Segment
from ingest_service.read.recording.sequence import posteriors

# A word's first letters survive inflection. Chinese and Japanese count by pairs of characters.
TERM = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]{3,6}|\d+)[^\W_\u3040-\u9fff]*")
PART_TERMS, FEWEST_PARTS, MOST_PARTS = 15, 2, 5
FROM_SLIDE = 0.1  # the odds that a spoken word is taken from the slide
SHORT_SLIDE = 20  # terms; added to each count, or a title alone would claim every mention of its words
FEW_WORDS = 2000
WORD_WEIGHT, MEANING_WEIGHT = 0.5, 0.4
PACE, MOST_PACE, SHORTEST_SLIDE_SECONDS = 1.5, 0.7, 30
# How likely each step is, against one part forwards.
STEPS = {1: 1} | {1 + n: 0.06 / 2**n for n in range(1, 6)} | {-n: 0.04 / 2**n for n in range(1, 7)}
JUMP = 0.01
CONFIDENT = 0.55
# Some slide always fits best by chance. Along the slides' order, speech on another subject keeps
# less than this share of that fit. A short recording shows no order, and must share a word.
RELATED = 0.35
ENOUGH_PASSAGES = 10


class _Part(NamedTuple):
    page: Page
    terms: list[str]  # of the whole page
    own: set[str]


def pages_for(
    segments: Sequence[Segment], speech: Sequence[Passage], deck: Lecture, vectors: Mapping[str, bytes]
) -> list[int]:
    """Return each segment's page, or NO_PAGE where its slide is uncertain. `speech` holds their passages."""
    written = defaultdict(list)
    for passage in deck.passages:
        if passage.kind in (PassageKind.SLIDE, PassageKind.DESCRIPTION) and passage.text:
            written[passage.page].append(passage.text)
    if not written:
        return [NO_PAGE] * len(segments)
    parts = list(_parts(deck.pages, written, is_fine=len(segments) > MOST_PARTS * len(deck.pages) / 2))
    starts = [passage.start for passage in speech]
    owners = np.array([max(0, bisect_right(starts, segment.start) - 1) for segment in segments])
    lengths = np.array([len(segment.text) + 1 for segment in segments], np.float32)
    shares = (lengths / np.bincount(owners, lengths)[owners]).astype(np.float32)[:, None]
    shared = _shared_words(segments, parts)
    words = shared - shared.mean(axis=1, keepdims=True)
    words -= lengths[:, None] * words.sum(axis=0) / (lengths.sum() + FEW_WORDS)  # a title is like everything
    meaning = _standardised(_similarity(speech, deck.pages, written, vectors))
    meaning = meaning[:, [part.page.number - 1 for part in parts]]
    seconds = max(segment.end for segment in segments) - segments[0].start
    passed = PACE * len(parts) * min(1, max(seconds, 1) / SHORTEST_SLIDE_SECONDS / len(deck.pages))
    pace = min(1 - math.exp(-passed / len(segments)), MOST_PACE)
    moves = {0: 1 - pace} | {step: pace * odds / sum(STEPS.values()) for step, odds in STEPS.items()}
    chances = posteriors(WORD_WEIGHT * words + MEANING_WEIGHT * shares * meaning[owners], moves, JUMP * pace)

    by_passage = np.zeros_like(meaning)
    np.add.at(by_passage, owners, shared)
    fit = (chances * shares * (_standardised(by_passage) + meaning)[owners]).sum() / 2 / len(speech)
    if fit < RELATED * math.sqrt(2 * math.log(max(2, len(written)))):
        return [NO_PAGE] * len(segments)
    pages, slides = np.array([(part.page.number, part.page.slide) for part in parts]).T

    def page_of(at: int) -> int:
        slide = (by_slide := np.bincount(slides, chances[at])).argmax()
        is_founded = len(speech) >= ENOUGH_PASSAGES or by_passage[owners[at], slides == slide].any()
        page = np.bincount(pages, chances[at] * (slides == slide)).argmax()  # its likeliest step
        return int(page) if is_founded and by_slide[slide] >= CONFIDENT else NO_PAGE

    return [page_of(at) for at in range(len(segments))]


def _terms(text: str) -> list[str]:
    return [pair or word for pair, word in TERM.findall(text.lower())]


def _parts(pages: Sequence[Page], written: Mapping[int, list[str]], is_fine: bool) -> Iterator[_Part]:
    """Cut each page into parts, if the speech is fine enough. An overlay step's parts hold what it adds."""
    before: set[str] = set()
    for page in pages:
        terms = list(dict.fromkeys(_terms("\n".join(written.get(page.number, ())))))
        new = [term for term in terms if page.slide == page.number or term not in before]
        count = min(max(round(len(new) / PART_TERMS), 1 if page.first_step else FEWEST_PARTS), MOST_PARTS)
        count, before = count if is_fine else 1, set(terms)
        for at in range(count):
            yield _Part(page, terms, set(new[at * len(new) // count : (at + 1) * len(new) // count]))


def _shared_words(segments: Sequence[Segment], parts: Sequence[_Part]) -> NDArray[Any]:
    """Return the log of how much likelier each segment's words are on each part than anywhere in the talk."""
    said = [_terms(segment.text) for segment in segments]
    counts = Counter(term for terms in said for term in terms)
    total, weights = counts.total(), defaultdict[str, dict[int, float]](dict)
    for column, (_, terms, own) in enumerate(parts):
        for term in filter(counts.__contains__, terms):
            chance = (1 / (len(terms) + SHORT_SLIDE) + (term in own) / (len(own) + SHORT_SLIDE)) / 2
            # A few sentences say nothing of how rare a word is.
            weights[term][column] = math.log1p(FROM_SLIDE * chance * max(total, FEW_WORDS) / counts[term])
    arrays = {term: (np.array([*it]), np.array([*it.values()], np.float32)) for term, it in weights.items()}
    shared = np.zeros((len(segments), len(parts)), np.float32)
    for row, terms in enumerate(said):
        for columns, values in (arrays[term] for term in dict.fromkeys(terms) if term in arrays):
            shared[row, columns] += values
    return shared


def _similarity(
    speech: Sequence[Passage],
    pages: Sequence[Page],
    written: Mapping[int, list[str]],
    vectors: Mapping[str, bytes],
) -> NDArray[Any]:
    """Return how like each passage is to each page's slide. A blank one is as like as the average."""

    def matrix(texts: list[str]) -> NDArray[Any]:
        return np.frombuffer(b"".join(map(vectors.__getitem__, texts)), np.float32).reshape(len(texts), -1)

    said, texts = matrix([passage.text for passage in speech]), defaultdict[int, list[str]](list)
    for page in pages:
        texts[page.slide] += written.get(page.number, ())
    likes = {slide: (said @ matrix(own).T).max(axis=1) for slide, own in texts.items() if own}
    usual = np.mean([*likes.values()], axis=0)
    return np.stack([likes.get(page.slide, usual) for page in pages], axis=1)


def _standardised(scores: NDArray[Any]) -> NDArray[Any]:
    """Centre the scores, so that a slide that is like everything counts for less."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores -= scores.sum(axis=0) / (len(scores) + 5)
    return scores / (scores.std() + 1e-9)
