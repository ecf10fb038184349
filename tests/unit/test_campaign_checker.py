"""The campaigns' checker names each way in which a read can be wrong."""

import pytest

from tests.campaign.history import Change, History, Read
from tests.support.api import UNIT, Job


@pytest.mark.parametrize(
    ("pages", "violation"),
    [
        ({(2, 1), (2, 3), (2, 4)}, None),
        (set(), "empty read"),
        ({(1, 1), (1, 3)}, "stale read"),
        ({(1, 1), (2, 3), (2, 4)}, "mixed read"),
        ({(2, 1), (2, 3)}, "partial read"),
        ({(2, 1), (2, 2), (2, 3), (2, 4)}, "hidden slide seen"),
    ],
)
def test_the_checker_knows_each_kind_of_bad_read(pages, violation):
    job = Job(state=Job.SUCCEEDED, events=[{"text": "succeeded"}])
    uploads = [Change("upload", n, n, version=n, job=job, seen_live_at=n) for n in (1, 2)]
    found = History(UNIT, [*uploads, Change("hide", 3, 3)], [Read(4, 5, pages)]).violations()

    assert [violation in text for text in found] == ([True] if violation else [])
