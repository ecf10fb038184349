"""Keywords as students type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.domain.lecture import Lecture, Passage, PassageKind
from ingest_service.index.base import Filter
from ingest_service.search.blocks import Block, Member
from ingest_service.search.excerpts import CHARACTERS, Marker, best_sentence, best_start, excerpt
from ingest_service.search.keywords import Keywords

# A query, the passage that it must find first, and what is marked there.
CASES = [
    ("silouette coeficient", "The silhouette coefficient lies in [-1, 1]", ["silhouette", "coefficient"]),
    ("Bandbreite", "Die Netzwerkbandbreite ist knapp", ["Netzwerkbandbreite"]),
    ("Speicherverwaltung", "Verwaltung von Speicher", ["Verwaltung", "Speicher"]),
    ("Uebung", "Übung am Montag", ["Übung"]),
    ("größe", "Die GROESSE des Blocks", ["GROESSE"]),
    ("cafe", "Im Café", ["Café"]),
    ("红黑树", "红黑树是一种自平衡二叉查找树", ["红黑树"]),
    ("死锁", "产生死锁的四个必要条件", ["死锁"]),
    ("ダイクストラ", "最短経路はダイクストラ法で求める", ["ダイクストラ"]),
    ("교착상태", "교착상태는 네 가지 조건에서 발생한다", ["교착상태는"]),
    ("O(n log n)", "Merging takes $O(n \\log n)$ steps", ["O", "n", "\\log", "n"]),
    ("is_polymorphic", "`std::is_polymorphic_v<T>`", ["is", "polymorphic"]),
    ("mu", "Mean $\\mu$", ["\\mu"]),
    ("σ", "Spread $\\sigma$", ["\\sigma"]),
    ("lambda", "A rate of λ", ["λ"]),
    ("x^2", "Then $\\mathbf{x}^{2}$ grows", ["x", "2"]),
    ("\\nabla", "Follow ∇f", ["∇"]),
    ("h <= c", "$h \\leq c$", ["h", "\\leq", "c"]),
    ("C++", "Written in C++", ["C++"]),
    ("μνήμη", "Η μνήμη του υπολογιστή", ["μνήμη"]),
    ("R", "Plots in R", ["R"]),
]
NEAR_MISSES = [
    "Takes $O(n)$ or $O(\\log m)$",
    "Written in C",
    "$x_{1} + y^{2}$",
    "Music and museums",
    "$h < c$",
]
TEXTS = [text for _, text, _ in CASES] + NEAR_MISSES


def member(texts, publication="one", name=""):
    passages = [Passage(PassageKind.SLIDE, text, page) for page, text in enumerate(texts, 1)]
    return Member(publication, name, Lecture(passages=passages), range(len(texts)))


def found(query, *blocks, hidden=None):
    keywords = Keywords(query, blocks, hidden or {})
    places = keywords.best({id for block in blocks for id in block.publications}, Filter(), 100)
    scores = {place: keywords.score_and_slide(place)[0] for place in places}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def marks_in(text, query):
    return Marker(query, Keywords(query, [Block([member([text])])], {}).rarities).marks(text)


@pytest.mark.parametrize(("query", "text", "marked"), CASES)
def test_a_query_finds_its_passage_first_and_marks_its_words(query, text, marked):
    shown, ranges = excerpt(text, marks_in(text, query), 0)

    assert TEXTS[next(iter(found(query, Block([member(TEXTS)]))))[1]] == text
    assert [shown[start:end] for start, end in ranges] == marked


@pytest.mark.parametrize(
    "query", ['"zigbee', "zigbee*", "NOT zigbee", "a:zigbee'; --", "zigbee\0", "\uffffzigbee"]
)
def test_a_query_is_only_text(query):
    assert list(found(query, Block([member(["other \uffff", "zigbee"])]))) == [("one", 1)]


@pytest.mark.parametrize("query", ["?", "frac", "mathbf"])
def test_punctuation_and_a_formula_s_layout_match_nothing(query):
    assert found(query, Block([member(["Why?", "$\\frac{\\mathbf{v}}{2}$"])])) == {}


def test_a_rare_word_as_typed_is_far_ahead_of_its_pieces_repeated():
    texts = ["Compute, recall, compute, reconsider", "Then recompute. " + "Other things follow. " * 30]
    scores = found("recompute", Block([member(texts)]))

    assert scores["one", 1] > scores["one", 0] + 0.5


def test_the_unit_s_name_and_topic_decide_between_equal_slides():
    named = member(["Summary", "Roots"], "named", "Hashing")
    on_topic = member(["Summary", "Sorting by merging", "Sorting in place"], "on topic")
    block = Block([member(["Summary", "Leaves"]), named, on_topic])

    assert next(iter(found("hashing summary", block))) == ("named", 0)
    assert [it for it in found("sorting summary", block) if it[1] == 0][0:1] == [("on topic", 0)]


def test_a_large_scope_drops_common_terms_and_keeps_the_rare_ones(monkeypatch):
    monkeypatch.setattr("ingest_service.search.keywords.MOST_POSTINGS", 50)
    blocks = [Block([member([*["the usual words are here"] * 30, "a quaternion rotates"])])]

    assert next(iter(found("the usual words are here: quaternion rotates", *blocks))) == ("one", 30)


def test_after_a_change_among_many_blocks_only_the_new_one_is_scored(monkeypatch):
    blocks = [Block([member(["zigbee mesh", "other"], str(number))]) for number in range(9)]
    earlier, scored, scores = Keywords("mesh", blocks[:-1], {}), [], Block.scores
    monkeypatch.setattr(Block, "scores", lambda block, *rest: scored.append(block) or scores(block, *rest))
    later = Keywords("mesh", blocks[1:], {}, earlier)

    assert scored == blocks[-1:]
    assert (
        later.score_and_slide(("8", 0))
        == later.score_and_slide(("1", 0))
        == earlier.score_and_slide(("1", 0))
    )


texts = st.lists(st.text("abü μ2_树\\\uffff\n", max_size=12), min_size=1, max_size=5)


@given(texts, texts, texts, st.text("abü μ2树", max_size=8))
def test_no_score_depends_on_hidden_passages_former_members_or_the_division_into_blocks(
    one, secret, two, query
):
    plain = found(query, Block([member(one), member(two, "two")]))
    hidden = {"one": range(len(one), len(one) + len(secret))}
    second = Block([member(secret, "gone", query), member(two, "two")]).keeping(["two"])
    apart = found(query, Block([member(one + secret)]), second, hidden=hidden)

    assert apart == pytest.approx(plain)


@given(st.lists(st.sampled_from(["filler", "words.", "and\n", "a" * 70, "树"]), max_size=200), st.data())
def test_an_excerpt_holds_the_match_wherever_it_is(words, data):
    words.insert(data.draw(st.integers(0, len(words))), "Zigbee")
    marks = marks_in(text := " ".join(words), "zigbee")

    for start in (best_start(text, marks), best_sentence(text, marks)):
        shown, ranges = excerpt(text, marks, start)
        assert [shown[first:last] for first, last in ranges] == ["Zigbee"]
        assert shown in text
        assert len(shown) <= CHARACTERS
