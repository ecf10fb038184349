"""A bug around a job ends that job, and frees its slot."""

import pytest

from ingest_service.jobs import worker
from ingest_service.ledger import jobs, secrets
from tests.support.api import Job, unit
from tests.support.media import pdf
from tests.support.processes import until

QUICK = pdf("quick", 1, figures=False)


@pytest.fixture
def break_call(monkeypatch):
    """Makes a function raise on its next calls."""

    def break_call(owner, name, times=1):
        original, left = getattr(owner, name), list(range(times))

        def broken(*arguments, **options):
            if left:
                left.pop()
                raise RuntimeError("a bug")
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, broken)
        return left

    return break_call


@pytest.mark.parametrize(
    ("owner", "name"), [(secrets, "restore"), (jobs, "save_report")], ids=["starting", "saving progress"]
)
async def test_the_job_fails_and_the_next_one_gets_its_slot(start, toys, break_call, owner, name):
    api = await start(slots=1)
    toys.hold("describe")
    break_call(owner, name)

    assert (await api.ingest(pdf("a"))).error.reason == "INTERNAL"
    assert (await api.ingest(QUICK, unit=unit(2))).state == Job.SUCCEEDED


@pytest.mark.parametrize("times", [1, 2], ids=["the worker tries again", "the reaper steps in"])
async def test_a_slot_is_freed_even_if_leaving_it_fails(start, break_call, times):
    api = await start(slots=1)
    failures_left = break_call(worker, "_leave", times)

    assert (await api.ingest(QUICK)).state == Job.SUCCEEDED
    assert (await api.ingest(QUICK, unit=unit(2))).state == Job.SUCCEEDED
    assert not failures_left


async def test_a_health_check_with_a_bug_does_not_leave_its_part_up(api, monkeypatch):
    async def broken(*_):
        raise RuntimeError("a bug")

    assert api.service.health.problems["index"] is None
    monkeypatch.setattr(api.service.index, "fact", broken)

    assert (await until(lambda: api.service.health.problems["index"])).reason == "INTERNAL"
