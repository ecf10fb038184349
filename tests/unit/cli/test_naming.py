"""Which unit a file goes to when none is named."""

import pytest

from ingest_service.cli.naming import Entry, _unit_of

UNITS = {
    1: ("", ["legacy.pdf"]),
    2: ("intro", ["intro.pdf"]),
    3: ("week1/slides", ["slides.pdf"]),
    4: ("Sorting", ["talk.mp4", "sorting.pdf"]),
    5: ("video.example/a/master.m3u8", ["master.m3u8"]),
    6: ("Übung", ["Übung.pdf"]),
}


@pytest.mark.parametrize(
    ("location", "name", "expected"),
    [
        ("new.pdf", "", None),
        ("elsewhere/intro.pptx", "", 2),
        ("reintro.pdf", "", None),
        ("legacy.pdf", "", 1),
        ("course/week1/slides.pdf", "", 3),
        ("course/week2/slides.pdf", "", None),
        ("sorting.pdf", "", 4),
        ("talk.mp4", "", None),
        ("new.pdf", "Sorting", 4),
        ("intro.pdf", "Welcome", 2),
        ("sorting.pdf", "Another", None),
        ("https://video.example/a/master.m3u8?signature=2", "", 5),
        ("https://video.example/b/master.m3u8", "", None),
        ("U\u0308bung.pdf", "", 6),
    ],
)
def test_a_unit_is_found_by_its_name_or_its_file(location, name, expected):
    entries = [Entry(unit={"unit_id": id}, name=it, source_names=files) for id, (it, files) in UNITS.items()]
    found = _unit_of(location, name, entries)

    assert (found and found.unit.unit_id) == expected
