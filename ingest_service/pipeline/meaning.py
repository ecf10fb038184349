"""Guesses the slide that speech is about, from shared meaning, shared rare words, and the slides' order."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingest_service.domain.extracts import terms_in
from ingest_service.domain.lecture import NO_PAGE, Lecture, Passage
from ingest_service.read.recording.sequence import posteriors

JUMP = 0.01
CONFIDENT = 0.5
# Some slide always fits best by chance. Along the slides' order, speech on another subject keeps
# less than this share of that fit. A short recording shows no order, and must share a word.
RELATED = 0.45
ENOUGH_PASSAGES = 10


def pages_for(speech: Sequence[Passage], deck: Lecture, vectors: Mapping[str, bytes]) -> list[int]:
    """Guess each passage's slide. Return that slide's last step, or NO_PAGE where it is uncertain."""
    texts, last_step = defaultdict(list), {page.slide: page.number for page in deck.pages}
    for position in sorted(deck.searched(())):
        passage = deck.passages[position]
        texts[passage.first_step or passage.page].append(passage.text)
    slides, spoken = list(texts.values()), [passage.text for passage in speech]
    if not slides:
        return [NO_PAGE] * len(speech)
    shared = _shared_words(spoken, slides)
    evidence = (_standardised(_similarity(spoken, slides, vectors)) + _standardised(shared)) / 2
    pace = min(0.7, len(slides) / len(speech))
    moves = {0: 0.97 - pace, 1: 0.75 * pace, 2: 0.18 * pace, 3: 0.07 * pace, -1: 0.02}
    chances = posteriors(evidence, moves, JUMP)
    fit = (chances * evidence).sum(axis=1).mean() / math.sqrt(2 * math.log(max(2, len(slides))))
    pages = [last_step[slide] for slide in texts]

    def page_of(passage: int) -> int:
        slide = chances[passage].argmax()
        is_founded = fit >= RELATED and (len(speech) >= ENOUGH_PASSAGES or shared[passage, slide] > 0)
        return pages[slide] if is_founded and chances[passage, slide] >= CONFIDENT else NO_PAGE

    return [page_of(passage) for passage in range(len(speech))]


def _similarity(spoken: list[str], slides: list[list[str]], vectors: Mapping[str, bytes]) -> NDArray[Any]:
    def matrix(texts: list[str]) -> NDArray[Any]:
        return np.frombuffer(b"".join(map(vectors.__getitem__, texts)), np.float32).reshape(len(texts), -1)

    said = matrix(spoken)
    return np.stack([np.einsum("sd,pd->sp", said, matrix(own)).max(axis=1) for own in slides], axis=1)


def _shared_words(spoken: list[str], slides: list[list[str]]) -> NDArray[Any]:
    on_slides, in_speech = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for places, texts in ((on_slides, map("\n".join, slides)), (in_speech, spoken)):
        for position, text in enumerate(texts):
            for term in dict.fromkeys(terms_in(text)):
                places[term].append(position)
    shared, sizes = np.zeros((len(spoken), len(slides))), np.ones(len(slides))
    for term, columns in on_slides.items():
        rarity = math.log1p(len(slides) / len(columns))
        sizes[columns] += rarity
        if rows := in_speech.get(term):
            shared[np.ix_(rows, columns)] += rarity * math.log1p(len(spoken) / len(rows))
    return shared / np.sqrt(sizes)


def _standardised(scores: NDArray[Any]) -> NDArray[Any]:
    """Standardise the scores, so that a slide that is like everything, such as the title, counts less."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores -= scores.sum(axis=0) / (len(scores) + 5)
    return scores / (scores.std() + 1e-9)
