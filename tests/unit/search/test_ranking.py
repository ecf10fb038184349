"""How matches by meaning and by keyword become one order."""

import pytest

from ingest_service.domain.lecture import Passage, PassageKind
from ingest_service.index.base import Match, Matches
from ingest_service.search.ranking import ranked


def match(id, score, page=None, kind=PassageKind.SLIDE, publication="one", first_step=0):
    page = ord(id) if page is None else page
    return Match(id, publication, Passage(kind, id, page, first_step=first_step), score)


def order(by_meaning=(), by_keyword=()):
    return [(it.row_id, pytest.approx(score)) for it, score in ranked(Matches([*by_meaning], [*by_keyword]))]


def test_meaning_counts_three_times_as_much_as_keywords():
    by_meaning = [match("c", 0.5), match("a", 0.9), match("b", 0.7)]
    by_keyword = [match("c", 8), match("b", 4)]

    assert order(by_meaning, by_keyword) == [("a", 0.75), ("b", 0.375 + 0.125), ("c", 0.25)]


def test_a_keyword_decides_between_close_meanings():
    by_meaning = [match("a", 0.9), match("b", 0.85), match("c", 0.4)]

    assert [id for id, _ in order(by_meaning, [match("b", 3)])] == ["b", "a", "c"]


def test_without_vectors_keywords_take_the_whole_scale():
    assert order(by_keyword=[match("a", 2), match("b", 8)]) == [("b", 1), ("a", 0.25)]


def test_equal_scores_go_by_page():
    assert order([match("a", 0.3, page=9), match("b", 0.3, page=2)]) == [("b", 0.75), ("a", 0.75)]


def test_a_slide_is_one_hit_with_its_best_passage_across_its_steps_and_description():
    same_slide = [
        match("a", 2, page=4, first_step=4),
        match("b", 3, page=5, first_step=4),
        match("c", 4, page=5, first_step=4, kind=PassageKind.DESCRIPTION),
    ]
    other_unit = match("d", 1, page=4, publication="two")

    assert [id for id, _ in order(by_keyword=[*same_slide, other_unit])] == ["c", "d"]


@pytest.mark.parametrize(("kind", "page"), [(PassageKind.SPEECH, 4), (PassageKind.SLIDE, 0)])
def test_speech_and_the_sections_of_a_document_are_hits_of_their_own(kind, page):
    found = [match("a", 3, page, kind), match("b", 2, page, kind), match("c", 1, page=4)]

    assert [id for id, _ in order(by_keyword=found)] == ["a", "b", "c"]


def test_no_matches_give_no_hits():
    assert order() == []
