"""With audio alone, each sentence gets the page that it is about, or none."""

import random

import pytest

from ingest_service.domain.lecture import Lecture, Page, Passage, PassageKind, Segment
from ingest_service.pipeline.meaning import pages_for
from ingest_service.pipeline.passages import speech_passages
from tests.support.toy_models import toy_vector

FILLER = "so you can see that this here is what we have".split()  # noqa: SIM905


def words(rng, count):
    return ["".join(rng.choices("bcdfghklmnprstaeiou", k=7)) for _ in range(count)]


def guessed(pages, sentences):
    deck = Lecture(pages, passages=[Passage(PassageKind.SLIDE, page.text, page.number) for page in pages])
    segments = [Segment(6 * at, 6 * at + 5, text) for at, text in enumerate(sentences)]
    speech = speech_passages(segments)
    vectors = {it.text: toy_vector(it.text).tobytes() for it in deck.passages + speech}
    return pages_for(segments, speech, deck, vectors)


def talk(rng, topics, order):
    """Say a few sentences about each topic in turn, two in three with one of its words."""
    truth = [number for number in order for _ in range(rng.randint(7, 14))]
    said = [rng.sample(FILLER, 8) + rng.sample(topics[it - 1], rng.choice([0, 1, 2])) for it in truth]
    return list(map(" ".join, said)), truth


@pytest.mark.parametrize("seed", range(3))
def test_sentences_follow_the_deck_past_a_skipped_slide(seed):
    topics = [words(rng := random.Random(f"{seed} {at}"), 20) for at in range(12)]
    pages = [Page(at, text=" ".join(topic)) for at, topic in enumerate(topics, 1)]
    sentences, truth = talk(rng, topics, [1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12])
    pairs = list(zip(guessed(pages, sentences), truth, strict=True))

    assert sum(found == true for found, true in pairs) > 0.8 * len(pairs)
    assert sum(found not in (true, 0) for found, true in pairs) < 0.08 * len(pairs)


def test_an_overlay_step_gets_the_speech_about_what_it_adds():
    topics = [words(random.Random(at), 8) for at in range(6)]
    texts = [" ".join(word for topic in topics[at // 3 * 3 : at + 1] for word in topic) for at in range(6)]
    pages = [Page(at + 1, text=text, first_step=at // 3 * 3 + 1) for at, text in enumerate(texts)]
    sentences, truth = talk(random.Random(1), topics, range(1, 7))

    assert sum(map(int.__eq__, guessed(pages, sentences), truth)) > 0.8 * len(truth)


def test_speech_on_another_subject_gets_no_page():
    rng = random.Random(1)
    pages = [Page(at, text=" ".join(words(rng, 20) + rng.sample(FILLER, 2))) for at in range(1, 25)]
    sentences, _ = talk(rng, [words(rng, 20) for _ in pages], range(1, 25))

    assert set(guessed(pages, sentences)) == {0}
