"""No work is done twice."""

import asyncio
from dataclasses import replace

import pytest

from ingest_service.demo.sample import deck
from ingest_service.read import sources
from tests.support.api import Job, unit
from tests.support.media import pdf, slide, slides, wav
from tests.support.processes import until

ORIGINAL = slides("a", 9)
ONE_SLIDE = 3  # its picture, its text, and its description's vector


async def test_the_same_lecture_again_makes_no_model_call(api, toys):
    await api.publish(pdf("a"), wav(70))
    calls = toys.calls()
    job = await api.publish(wav(70), pdf("a"))

    assert (job.unchanged, job.counters.model_calls, toys.calls()) == (True, 0, calls)


@pytest.mark.parametrize(
    ("edited", "cost"),
    [
        ([*ORIGINAL[:4], replace(ORIGINAL[4], text="Corrected"), *ORIGINAL[5:]], ONE_SLIDE),
        ([*ORIGINAL[:4], replace(ORIGINAL[4], bars=(9, 9, 9, 9, 9)), *ORIGINAL[5:]], ONE_SLIDE - 1),
        ([slide("new", 0), *ORIGINAL], ONE_SLIDE),  # every number changes, and "/ 9" grows to "/ 10"
        ([*ORIGINAL[1:], ORIGINAL[0]], 0),
        (ORIGINAL[1:], 0),
    ],
    ids=["text edited", "figure edited", "inserted", "moved", "removed"],
)
async def test_a_changed_deck_costs_only_its_changed_slide(api, toys, edited, cost):
    await api.publish(deck(ORIGINAL), wav())
    calls = toys.calls()
    job = await api.publish(deck(edited), wav())

    assert job.counters.model_calls == toys.calls() - calls == cost
    assert [page.display_number for page in (await api.unit()).pages] == list(range(1, len(edited) + 1))


async def test_a_successor_repeats_nothing_that_the_loser_finished(api, toys):
    toys.hold("describe", after=3)
    old = await api.start(pdf("a", 20))

    async def holds_all_that_is_done():
        done = len(toys.done("describe"))
        stages = {stage.stage: stage.done for stage in (await api.job(old.id)).progress}
        return done >= 3 and stages.get("describe") == done and stages["embed"] == 20

    await until(holds_all_that_is_done)
    new = await api.start(pdf("a", 21))
    await until(lambda: f"request dropped model=describe id={old.id}" in toys.log())
    toys.release()
    job = await new.finished()

    assert (await old.finished()).counters.model_calls == job.counters.reused >= 23
    assert len(toys.done("describe")) == len(set(toys.done("describe"))) == 21


async def test_equal_slides_in_two_jobs_at_once_are_computed_once(api, toys):
    repeated = deck([slide("a", 1)] * 4)
    jobs = await asyncio.gather(*(api.ingest(repeated, unit=unit(number)) for number in (1, 2)))

    assert {job.state for job in jobs} == {Job.SUCCEEDED}
    assert toys.calls() == ONE_SLIDE


async def test_results_and_files_never_cross_tenants(api):
    elsewhere = unit(1, "https://other.example")
    source = await api.upload(pdf("a"))
    ours = await api.publish(source)

    with pytest.raises(Exception, match="not stored for this base URL"):
        await api.start(source, unit=elsewhere)
    assert (await api.publish(pdf("a"), unit=elsewhere)).counters == ours.counters


async def test_a_delete_before_the_changed_deck_keeps_its_results(api):
    await api.publish(pdf("a", 5))
    await api.delete()
    await api.service.retention.sweep()

    assert (await api.publish(pdf("a", 6))).counters.model_calls == ONE_SLIDE


async def test_a_page_that_came_back_is_remembered_longer_than_one_that_did_not(start, monkeypatch):
    monkeypatch.setattr(sources, "REMEMBERED_PAGES", 2)
    api = await start()
    for name in "abac":
        await api.publish(pdf(name, 1, figures=False))

    remembered = api.service.pipeline._reader._layouts.values()
    assert {layout.lines[0].text for layout in remembered} == {"Topic a", "Topic c"}
