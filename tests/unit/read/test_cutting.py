"""Passages of Markdown can be read alone."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ingest_service.read.document import markdown
from ingest_service.read.document.cutting import OVERSIZE, packed, weight
from ingest_service.read.document.layout import BlockKind, block_of

LIMIT = 200
seeded = settings(derandomize=True, max_examples=60)
WORDS = st.text("abcü語1", min_size=1, max_size=9)
PHRASES = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
FORMULAS = st.lists(st.sampled_from(["x_{i}", "+", r"\frac{a}{b}", r"\$"]), min_size=1, max_size=12).map(
    lambda parts: f"${' '.join(parts)}$"
)


@seeded
@given(st.lists(WORDS | FORMULAS, min_size=1, max_size=80), st.sampled_from([" ", "語"]))
def test_no_formula_is_cut(words, between):
    pieces = list(packed(between.join(words), LIMIT))

    assert [it for piece in pieces for it in markdown.FORMULA.findall(piece)] == [
        it for it in words if "$" in it
    ]
    assert "".join("".join(pieces).split()) == "".join(between.join(words).split())


@seeded
@given(st.lists(st.tuples(PHRASES, PHRASES | st.just("")), min_size=2, max_size=30))
def test_a_cut_table_repeats_its_header_and_keeps_its_rows(rows):
    header, rule, *body = (table := markdown.text_of(markdown.table_of(rows))).split("\n")
    pieces = [piece.split("\n") for piece in packed(table, LIMIT)]

    assert {tuple(piece[:2]) for piece in pieces} == {(header, rule)}
    assert [line for piece in pieces for line in piece[2:]] == body


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), PHRASES), min_size=1, max_size=40), PHRASES)
def test_cut_code_is_fenced_again_and_keeps_its_indentation(lines, prose):
    code = ["    " * depth + line for depth, line in lines]
    text = f"{prose}\n\n{markdown.text_of([block_of(BlockKind.CODE, code)])}\n\n{prose}"
    pieces = list(packed(text, LIMIT))

    assert [
        line
        for it in pieces
        for found in re.findall("```\n(.*?)\n```", it, re.S)
        for line in found.split("\n")
    ] == code
    assert all(weight(piece) <= LIMIT and piece.count("```") % 2 == 0 for piece in pieces)


def test_a_row_that_is_a_document_of_its_own_is_cut_after_all():
    pieces = list(packed("| a |\n|---|\n| " + "word " * 1000 + "|", LIMIT))

    assert max(map(weight, pieces)) < OVERSIZE * LIMIT
    assert "".join(pieces).count("word") == 1000
