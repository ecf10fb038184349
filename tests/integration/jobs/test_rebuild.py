"""A course's index that is lost or corrupt is noticed, and rebuilt from the ledger."""

import pytest

from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import units
from tests.support.api import BASE_URL, UNIT, unit
from tests.support.media import pdf
from tests.support.processes import until

ELSEWHERE = UnitKey(BASE_URL, 2, 1, 1)


@pytest.fixture(params=["missing", "corrupt"])
async def damaged(request, start, monkeypatch):
    """A service that has not yet noticed, since its background checks are off."""
    monkeypatch.setattr("ingest_service.observe.health.PAUSE_SECONDS", 3600)
    monkeypatch.setattr(units, "CHECK_DELAYS", (3600,))
    api = await start(store_wait_seconds=10)
    for name, key in (("a", UNIT), ("b", ELSEWHERE)):
        await api.publish(pdf(name, 1, figures=False), unit=key)
    (file,) = api.service.settings.data.glob("index/*-1.db")
    file.unlink() if request.param == "missing" else file.write_bytes(b"garbage" * 1000)
    return api


async def test_a_search_rebuilds_it_and_finds_everything_without_a_model(damaged, toys):
    calls = len(toys.began("embed"))

    assert {hit.course_id for hit in (await damaged.search()).hits} == {1, 2}
    assert await damaged.service.index.rows(UNIT)
    assert not any(toys.began("embed")[calls:].count(it) for it in toys.began("embed")[:calls])


async def test_health_says_so_until_it_is_rebuilt(damaged):
    health, repair = damaged.service.health, damaged.service.reaper.repair

    async def not_yet(unit):
        pass

    damaged.service.reaper.repair = not_yet
    await health.check()
    assert "course 1" in health.problems["index"].message
    await repair(UNIT)
    await health.check()
    assert health.problems["index"] is None
    assert await damaged.service.index.rows(UNIT)


async def test_an_upload_to_its_course_succeeds_and_does_not_cover_the_loss_up(damaged):
    await damaged.publish(pdf("c", 1, figures=False), unit=unit(2))

    await until(lambda: damaged.service.index.rows(UNIT))


async def test_an_index_that_was_emptied_as_a_whole_is_not_healthy(api):
    (api.service.settings.data / "index/facts.db").unlink()
    await api.service.health.check()

    assert "reindex" in api.service.health.problems["index"].message
