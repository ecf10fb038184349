"""A hidden slide is recognised in the next deck, and what cannot be told for sure stays hidden."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.domain.fingerprints import fingerprints_of
from ingest_service.domain.hiding import Deck, Hiding, notes_on
from ingest_service.domain.lecture import Lecture, Page, Passage, PassageKind
from ingest_service.domain.unit import Visibility

LATER = 4e9


def words(name, count=20):
    return " ".join(f"w{it}" for it in random.Random(name).choices(range(2000), k=count))


def text(name):
    return f"Title {name}\nthe and of {words(name)}"


A, B, C, D, E, NEW = map(text, "abcdex")
ANSWERED = f"{B} The answer is {words('answer', 4)}"


def lecture(*pages):
    """Each page is a text, or a list of its overlay steps."""
    made = Lecture()
    for slide in pages:
        first = len(made.pages) + 1 if isinstance(slide, list) else 0
        for step in slide if first else [slide]:
            made.pages.append(Page(len(made.pages) + 1, first_step=first))
            made.passages.append(Passage(PassageKind.SLIDE, step, len(made.pages)))
    return made


def deck(*pages):
    return Deck(str(hash(repr(pages))), fingerprints_of(lecture(*pages)))


def hidden(hiding):
    return {page for page, until in hiding.slides.items() if until}


def replaced(hiding, *pages):
    hiding, moves = hiding.replaced_by(deck(*pages), "job")
    return hiding, " ".join(notes_on(moves, now=0))


@pytest.mark.parametrize(
    ("old", "page", "new", "expected", "note"),
    [
        ([A, B, C], 2, [A, B, C, D], {2}, ""),
        ([A, B, C], 2, [NEW, A, B, C], {3}, "is now page 3"),
        ([A, B, C, D], 2, [A, C, D, B.replace("the", "this") + " and more"], {4}, "is now page 4"),
        ([A, B, ANSWERED], 3, [ANSWERED, A, B], {1}, "is now page 1"),
        ([A, ANSWERED, B], 3, [NEW, A, ANSWERED, B], {4}, "is now page 4"),
        ([A, B, ANSWERED], 3, [A, B, NEW, f"{B} quite another result"], {3, 4}, "cannot be told"),
        ([A, B, ANSWERED], 3, [A, ANSWERED], {2}, "is now page 2"),
        ([A, B, C], 2, [B, A, B, C], {1, 3}, "pages 1, 3 are hidden"),
        ([A, B, C, B], 2, [NEW, A, B, C, B], {3, 5}, "cannot be told"),
        ([A, B, C, B], 2, [A, f"Title b\n{words('rewritten')}", C, B], {2, 4}, "cannot be told"),
        ([A, B, C], 2, [f"{A} {B}", C], {1}, "is now page 1"),
        ([A, f"{B} {D}", C], 2, [A, C, B, D], {3, 4}, "cannot be told"),
        ([A, B, C], 2, [A, NEW, D, C, E], {2, 3}, "cannot be told"),
        ([A, B, C], 2, [A, C, f"Title b\n{words('rewritten')}"], {3}, "cannot be told"),
        ([A, B, C], 2, [NEW, A, C], set(), "not in this deck"),
        (
            [A, [B, ANSWERED, f"{ANSWERED} so"], C],
            3,
            [NEW, A, [B, ANSWERED, f"{ANSWERED} so"]],
            {4},
            "page 4",
        ),
        ([A, [B, ANSWERED, f"{ANSWERED} {E}"]], 3, [f"{ANSWERED} {E}", A], {1}, "is now page 1"),
        ([A, [B, B, B]], 3, [NEW, A, [B, B, B]], {4}, "is now page 4"),
    ],
    ids=[
        *("stays", "after an insertion", "moved and edited", "answer", "question", "answer rewritten"),
        *(
            "question dropped",
            "copied",
            "twins",
            "twin edited",
            "merged",
            "split",
            "replaced",
            "rewritten",
            "removed",
        ),
        *("overlay", "handout", "equal steps"),
    ],
)
def test_a_hidden_slide_is_followed(old, page, new, expected, note):
    hiding, said = replaced(Hiding(deck(*old), {page: LATER}), *new)

    assert hidden(hiding) == expected
    assert note in said if note else not said


def test_slides_that_look_alike_keep_their_own_times():
    first, second = (f"{B} solution {words(name, 3)}" for name in "12")
    hiding, _ = replaced(Hiding(deck(first, second), {1: 5, 2: LATER}), second, A, first)

    assert hiding.slides == {1: LATER, 3: 5}


def test_a_slide_that_comes_back_is_hidden_again_until_it_is_shown():
    hiding, _ = replaced(Hiding(deck(A, B), {2: LATER}), A)
    hiding, _ = replaced(hiding.without_deck(), A, C)
    assert hidden(hiding) == set()
    hiding, _ = replaced(hiding, B, A, C)
    assert hidden(hiding) == {1}
    hiding, _ = replaced(hiding.updated({1: 0}, True), A, B)
    assert (hidden(hiding), hiding.others) == (set(), [])


def test_an_update_of_every_page_is_all_that_there_is_to_hide():
    hiding, _ = replaced(Hiding(deck(A, B, C), {2: LATER}), A, C)

    assert hiding.updated({1: 0}, True).visibility(0).elsewhere
    assert not hiding.updated({1: 0, 2: 0}, True).visibility(0).elsewhere


def test_an_update_about_the_coming_deck_unhides_nothing_early_and_wins_in_the_end():
    hiding = Hiding(deck(A, B, C), {2: LATER}).updated_for(deck(NEW, A, B, C), {3: 0, 4: LATER})

    assert hiding.visibility(0).pages == {2: LATER, 3: LATER}
    assert hidden(replaced(hiding, NEW, A, B, C)[0]) == {4}
    assert hidden(replaced(hiding, C, B, A)[0]) == {1, 2}  # another deck came instead
    assert hidden(hiding.updated({1: LATER}, True)) == {1, 2, 3}  # none came


def test_while_the_coming_deck_is_only_a_link_any_page_may_be_meant():
    hiding = Hiding(deck(A, B, C), {2: LATER}).updated_for(Deck("job"), {1: LATER, 3: 0})

    assert hiding.visibility(0).pages.keys() == {1, 2, 3}
    assert hidden(replaced(hiding, C, A, B)[0]) == {1}


@given(st.randoms())
def test_through_any_edits_no_hidden_slide_is_shown_and_no_unchanged_one_is_hidden(chance):
    slides = {name: text(name) for name in "abcdefgh"}
    order, secret = list(slides)[:5], set(chance.sample("abcde", 2))
    hiding = Hiding(deck(*map(slides.get, order)), {order.index(it) + 1: LATER for it in secret})
    for version in range(4):
        before, order = order, chance.sample(list(slides), chance.randint(1, 8))
        readable = {name for page, name in enumerate(before, 1) if page not in hidden(hiding)}
        edited = chance.choice(order)
        slides[edited] += f" edit{version}"
        hiding, _ = replaced(
            hiding.without_deck() if chance.random() < 0.5 else hiding, *map(slides.get, order)
        )
        found = {order[page - 1] for page in hidden(hiding)}

        assert secret & {*order} <= found
        assert not found & readable


def test_a_hidden_step_hides_the_later_steps_of_its_slide():
    assert lecture(A, [B, B, B], C).hidden_pages(Visibility(0, {3: LATER})) == {3: LATER, 4: LATER}
