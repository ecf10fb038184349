"""The campaigns' checker names each way in which a read can be wrong."""

import pytest

from tests.campaign.decks import Seen, Slide
from tests.campaign.history import Change, History, Read
from tests.support.api import UNIT, Job

A, B, C = Slide(1), Slide(2, lines=3, has_steps=True), Slide(3)


def upload(at, version, slides, live_at):
    job = Job(state=Job.SUCCEEDED, events=[{"text": "succeeded"}])
    return Change("upload", at, at, version=version, slides=slides, job=job, seen_live_at=live_at)


def violations(changes, pages):
    read = Read(10, 11, {Seen(*page) for page in pages})
    return [text.split(": ")[1] for text in History(UNIT, changes, [read]).violations()]


@pytest.mark.parametrize(
    ("pages", "violation"),
    [
        ({(2, 3, 1), (2, 1, 1), (2, 2, 1)}, None),
        (set(), "empty read"),
        ({(1, 1, 1), (1, 2, 1), (1, 3, 1)}, "stale read"),
        ({(1, 3, 1), (2, 1, 1), (2, 2, 1)}, "mixed read"),
        ({(2, 3, 1), (2, 2, 1)}, "partial read"),
        ({(2, 3, 1), (2, 1, 1), (2, 2, 2)}, "hidden slide seen"),
        ({(2, 3, 1), (2, 1, 1), (2, 2, 3)}, "hidden slide seen"),
    ],
)
def test_the_checker_knows_each_kind_of_bad_read(pages, violation):
    changes = [upload(1, 1, (A, B, C), 1), Change("hide", 2, 2, page=3), upload(3, 2, (C, A, B), 3)]

    assert [violation in text for text in violations(changes, pages)] == ([True] if violation else [])


@pytest.mark.parametrize(("version", "expected"), [(1, ["hidden slide seen"]), (2, [])])
def test_a_showing_holds_for_the_coming_deck_and_not_for_the_old_one(version, expected):
    changes = [upload(1, 1, (A, C), 1), Change("hide", 2, 2, page=1)]
    changes += [upload(3, 2, (C, A), 20), Change("show", 4, 4, page=2)]

    assert violations(changes, {(version, 1, 1), (version, 3, 1)}) == expected
