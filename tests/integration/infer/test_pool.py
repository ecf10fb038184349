"""Jobs over sidecars that come and go."""

import asyncio

import pytest

from ingest_service.ledger import replicas
from ingest_service.ledger.locks import leading
from tests.support.api import Job, unit
from tests.support.fleet import Fleet
from tests.support.media import pdf, written
from tests.support.processes import until
from tests.support.toy_sidecar import Toys


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path / "fleet") as fleet:
        yield fleet


async def until_known(api, count):
    await until(lambda: api.service.models.hosts("embed") == count)


async def test_a_job_waits_for_a_cold_sidecar_and_search_goes_by_keyword_meanwhile(fleet, start):
    host = fleet.start()
    api = await start(sidecar=fleet.address)
    await api.publish(pdf("a"))
    fleet.listed.clear()
    await until_known(api, 0)
    call = await api.start(pdf("b"))
    while [stage.stage for stage in (await call.stream.read()).progress] != ["wait"]:
        pass
    found = await api.search("p2")

    assert (found.keywords_only, found.hits[0].page_number) == (True, 2)
    fleet.listed.append(host)
    assert (await call.finished()).state == Job.SUCCEEDED
    assert not (await api.search()).keywords_only


async def test_a_new_sidecar_takes_load_and_killing_one_fails_no_job(fleet, start):
    first = fleet.start()
    api = await start(sidecar=fleet.address)
    fleet.toys.hold("describe")
    calls = [await api.start(pdf("a", 3))]
    await until(lambda: fleet.requests(first))
    second = await asyncio.to_thread(fleet.start)
    await until_known(api, 2)
    calls.append(await api.start(pdf("b", 3), unit=unit(2)))
    await until(lambda: fleet.requests(second))
    fleet.kill(first)
    fleet.toys.release()

    assert [(await call.finished()).state for call in calls] == [Job.SUCCEEDED] * 2
    assert (fleet.requests(first, "ended"), fleet.requests(second, "ended")) == (0, 6)


async def test_a_draining_sidecar_finishes_what_it_has_and_gets_nothing_new(fleet, start):
    leaving, staying = fleet.start(), fleet.start(is_listed=False)
    api = await start(sidecar=fleet.address)
    fleet.toys.hold("describe")
    call = await api.start(pdf("a", 1))
    await until(lambda: fleet.requests(leaving))
    (old,) = (pool := api.service.models._hosts["embed"].pool).ready
    fleet.listed[:] = [staying]
    await until(lambda: pool.ready and old not in pool.ready)
    fleet.toys.release()
    await call.finished()
    fleet.dns_is_down = True  # its last answer stands
    await pool._refresh()
    await api.publish(pdf("b", 2))

    assert (fleet.requests(leaving, "ended"), fleet.requests(staying)) == (1, 2)


async def test_an_upgrade_of_the_models_fails_no_job_and_mixes_no_results(fleet, start, tmp_path):
    old, newer = fleet.start(), Toys(tmp_path / "newer")
    for model in ("embed", "ocr", "transcribe"):
        config = f"{model}/config.pbtxt"
        (newer.repository / config).write_text((fleet.toys.repository / config).read_text())
    api = await start(sidecar=fleet.address)
    fleet.toys.hold("describe", after=1)
    call = await api.start(pdf("a", 40))
    await until(lambda: fleet.toys.done("describe"))
    await asyncio.to_thread(fleet.start, newer)
    await until_known(api, 2)
    fleet.kill(old)

    assert (await call.finished()).state == Job.SUCCEEDED
    assert len(set(newer.done("describe"))) == 40


@pytest.mark.parametrize("victim", ["triton", "model"])
async def test_an_input_that_crashes_the_sidecar_fails_only_its_own_job(fleet, start, victim):
    fleet.start()
    api = await start(sidecar=fleet.address)
    fleet.toys.hold("describe")
    innocent = await api.start(pdf("a", 2), unit=unit(1, "https://other.example"))
    await fleet.toys.until_busy("describe")
    await until(lambda: len(fleet.toys.done("embed")) == 2)
    guilty = await api.start(written(f"Please\ncrash {victim}"))
    pool = api.service.models._hosts["embed"].pool
    await until(lambda: any(sidecar.is_reserved for sidecar in pool.ready))
    fleet.toys.release()

    error = (await guilty.finished()).error
    assert (error.reason, "keeps crashing" in error.message) == ("EMBEDDING_FAILED", True)
    assert (await innocent.finished()).state == Job.SUCCEEDED


async def test_replicas_try_their_suspect_inputs_one_after_the_other(api):
    ledger = api.service.ledger
    await ledger.write(replicas.heartbeat, "other", 1)
    async with leading(ledger, "suspects", api.service.replica):
        assert not await ledger.write(replicas.is_leader, "suspects", "other")

    async with asyncio.timeout(30), leading(ledger, "suspects", "other"):
        assert not await ledger.write(replicas.is_leader, "suspects", api.service.replica)
