"""Which files of a folder become units, and which units they keep."""

import hashlib

import pytest

from ingest_service.cli.folder import units_of
from ingest_service.cli.naming import Entry
from ingest_service.cli.selection import SOLUTION, selection_in


@pytest.fixture
def select(tmp_path):
    def select(*names, **patterns):
        for name in names:
            (path := tmp_path / "course" / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        found = selection_in(tmp_path / "course", **patterns)
        units = {
            name.removeprefix("course/"): [it.name for it in files] for name, files in found.units.items()
        }
        return units, {path.name: why for path, why in found.skipped.items()}

    return select


def test_every_deck_document_notebook_and_recording_is_taken(select):
    units, skipped = select(
        *(
            "w1.pdf",
            "w1.pptx",
            "w1.ipynb",
            "w1.mp4",
            "w1.srt",
            "w2.md",
            "w2.mp3",
            "w10.mkv",
            "lab/notes.html",
        ),
        *("data.csv", "sort.py", "plot.png", "LICENSE.md", ".git/a.md", "node_modules/a/README.md"),
    )

    assert list(units.items()) == [
        ("lab/notes", ["notes.html"]),
        ("w1", ["w1.pdf", "w1.mp4", "w1.srt"]),
        ("w1.ipynb", ["w1.ipynb"]),
        ("w2", ["w2.md", "w2.mp3"]),
        ("w10", ["w10.mkv"]),
    ]
    assert set(skipped) == {"w1.pptx", "data.csv", "sort.py", "plot.png", "LICENSE.md"}


def test_a_web_page_is_taken_in_place_of_its_source_and_a_site_s_templates_are_not(select):
    units, skipped = select("a.ipynb", "a.html", "b.Rmd", "b.htm", "c.qmd", "_layouts/page.html")

    assert units == {"a": ["a.html"], "b": ["b.htm"], "c": ["c.qmd"]}
    assert skipped == {"a.ipynb": "its unit is made from a.html", "b.Rmd": "its unit is made from b.htm"}


PRIVATE = """
    solution03 ex1_Solutions hw2sol exercisesolution Blatt3-Lösung Blatt3_Lo\u0308sung musterloesung UebungLsg
    Lösungsvorschlag answer-key quiz_answers marks finalGrades Notenliste Klausurergebnisse Lösungen/blatt1
"""
PUBLIC = """
    resolution super-resolution Auflösung Lösungsverfahren benchmarks remarks Knoten gradients upgrades solver
    question-answering console solar Fixpunkte exercise03
"""


@pytest.mark.parametrize("name", PRIVATE.split() + PUBLIC.split())
def test_a_name_that_says_solution_or_marks_is_skipped(select, name):
    assert list(select(f"{name}.pdf")[1].values()) == [SOLUTION] * (name in PRIVATE.split())


def test_patterns_add_and_remove_files_but_only_one_that_says_so_adds_a_solution(select):
    names = ("a.py", "solution.py", "old/b.pdf", "draft c.pdf", "d_solution.pdf")

    assert list(select(*names, included=["*.py"], excluded=["old/", "DRAFT*"])[0]) == ["a"]
    assert list(select(included=["*solution*"], excluded=["*.py", "old", "draft*"])[0]) == ["d_solution"]


@pytest.mark.parametrize(
    ("now", "wanted"),
    [
        ({"w1": "one, edited", "w2": "two"}, {"w1": 1, "w2": 2}),
        ({"intro": "one", "w2": "two"}, {"intro": 1, "w2": 2}),
        ({"w1": "new", "w2": "one", "w3": "two"}, {"w2": 1, "w3": 2}),
        ({"w1": "two", "w2": "one"}, {"w1": 2, "w2": 1}),
        ({"a": "one", "w1": "one"}, {"w1": 1}),
        ({"w1": "one, edited", "w1 (old)": "one"}, {"w1": 1}),
    ],
    ids=["edited", "renamed", "renumbered", "swapped", "copied", "copied before an edit"],
)
def test_a_file_keeps_its_unit(tmp_path, now, wanted):
    entries = [
        Entry(unit={"unit_id": id}, name=f"w{id}", source_hashes=[hashlib.sha256(content).hexdigest()])
        for id, content in enumerate([b"one", b"two"], 1)
    ]
    for name, content in now.items():
        (tmp_path / name).write_text(content)
    known = units_of({name: [tmp_path / name] for name in now}, entries)

    assert {name: entry.unit.unit_id for name, entry in known.items()} == wanted
