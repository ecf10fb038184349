"""A working index is never empty, partly deleted or mixed, and a retry converges."""

import asyncio

import pytest

from ingest_service.domain.errors import IngestError, Lost, Reason
from ingest_service.ledger import units
from ingest_service.ledger.locks import UnitLocks
from tests.support.api import UNIT, Gate, Job, unit
from tests.support.media import pdf, wav
from tests.support.processes import until


async def publications(api):
    return {row.publication for row in await api.service.index.rows(UNIT)}


async def live(api):
    return (await api.service.ledger.write(units.for_update, UNIT)).publication


def break_method(index, name, after=False):
    original = getattr(index, name)

    async def broken(*arguments):
        if after:
            await original(*arguments)
        raise IngestError(Reason.VECTOR_STORE_WRITE_FAILED, "Broken on purpose.")

    setattr(index, name, broken)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("describe", "SLIDE_VISION_FAILED"),
        ("transcribe", "TRANSCRIPTION_FAILED"),
        ("embed", "EMBEDDING_FAILED"),
    ],
)
async def test_faults_01_08_20_24_a_failed_stage_has_its_own_class_and_writes_nothing(
    api, toys, model, reason
):
    await api.publish(pdf("old"))
    before = await api.service.index.rows(UNIT)
    toys.order("fail", model)
    call = await api.start(pdf("new"), wav())
    job = await call.finished()
    toys.release()

    assert (job.state, job.error.reason) == (Job.FAILED, reason)
    assert [message.state for message in call.messages].count(Job.FAILED) == 1
    assert await api.service.index.rows(UNIT) == before
    assert await api.topics() == {"old"}


async def test_fault_01_a_failed_write_keeps_the_old_content_and_its_rows_are_undone(any_api):
    await any_api.publish(pdf("old"))
    break_method(any_api.service.index, "write", after=True)
    job = await any_api.ingest(pdf("new"))

    assert job.error.reason == "VECTOR_STORE_WRITE_FAILED"
    assert await any_api.topics() == {"old"}
    await any_api.service.reaper.repair(UNIT)
    assert await publications(any_api) == {await live(any_api)}


async def test_a_write_that_silently_loses_rows_is_not_committed(any_api):
    index = any_api.service.index
    await any_api.publish(pdf("old"))
    write = index.write

    async def lossy(permit, publication):
        await write(permit, publication)
        await index.delete(
            permit, [row for row in await index.rows(UNIT) if row.publication == publication.id][:1]
        )

    index.write = lossy

    assert (await any_api.ingest(pdf("new"))).error.reason == "VECTOR_STORE_WRITE_FAILED"
    assert await any_api.topics() == {"old"}


async def test_a_committed_publication_whose_sweep_failed_is_finished_by_the_reaper(any_api):
    await any_api.publish(pdf("old"))
    break_method(any_api.service.index, "delete")
    await any_api.publish(pdf("new"))

    assert len(await publications(any_api)) == 2
    assert await any_api.topics() == {"new"}
    del any_api.service.index.delete
    await until(lambda: only_live_rows(any_api))


async def only_live_rows(api):
    return await publications(api) == {await live(api)}


@pytest.mark.parametrize("method", ["fact", "rows", "write"])
async def test_a_job_outlasts_a_passing_fault_in_any_call_to_the_index(start, method):
    api = await start(store_wait_seconds=30)
    index, original = api.service.index, getattr(api.service.index, method)

    async def fails_once(*arguments):
        if arguments[0] == "identity":  # the health check
            return await original(*arguments)
        delattr(index, method)
        raise IngestError(Reason.INDEX_UNAVAILABLE, "Restarting.")

    setattr(index, method, fails_once)
    await api.publish(pdf("a"))

    assert method not in vars(index)


async def test_a_publish_has_its_own_deadline(start):
    api = await start(publish_seconds=0.2, store_wait_seconds=0.01)
    Gate(api.service.index, "write")

    assert "more than 0.2 s" in (await api.ingest(pdf("a"))).error.message


async def test_fault_04_a_unit_that_lacks_a_row_does_not_pass_as_unchanged(any_api, toys):
    service = any_api.service
    await any_api.publish(pdf("a", 5))
    rows = await service.index.rows(UNIT)
    async with service.locks.hold(UNIT) as permit:
        await service.index.delete(permit, rows[2:3])
        await permit.fenced(units.change, UNIT, check_at=None)
    job = await any_api.publish(pdf("a", 5))

    assert (job.unchanged, job.counters.model_calls) == (False, 0)
    assert len(await service.index.rows(UNIT)) == len(rows)
    assert len(await publications(any_api)) == 1


async def test_fault_05_nothing_remains_of_lost_pages_or_a_dropped_source(any_api):
    await any_api.publish(pdf("long", 10), wav())
    await any_api.publish(pdf("short", 6))
    await any_api.publish(pdf("short", 6), unit=unit(2))

    hits = (await any_api.search("Topic spoken", unit_id=1)).hits
    assert sorted(hit.page_number for hit in hits) == [1, 2, 3, 4, 5, 6]
    assert len(await any_api.service.index.rows(UNIT)) == len(await any_api.service.index.rows(unit(2)))


async def test_a_search_that_a_switch_overtakes_is_repeated(any_api):
    await any_api.publish(pdf("old"))
    gate = Gate(any_api.service.index, "nearest")
    searching = asyncio.create_task(any_api.topics())
    await gate.reached.wait()
    await any_api.publish(pdf("new"))
    gate.open()

    assert await searching == {"new"}


async def test_rows_that_land_after_a_delete_are_never_shown_and_are_reaped(any_api):
    index, written = any_api.service.index, []
    write = index.write

    async def remembering(permit, publication):
        written.append(publication)
        await write(permit, publication)

    index.write = remembering
    await any_api.publish(pdf("a"))
    await any_api.delete()
    async with any_api.service.locks.hold(UNIT) as permit:
        await write(permit, written[0])
        await any_api.service.shared.write_unit_row(permit, written[0])

    assert await any_api.topics() == set()
    await until(lambda: has_no_rows(index))


async def has_no_rows(index):
    return not await index.rows(UNIT)


@pytest.mark.parametrize("step", ["rows", "write", "delete"])
async def test_a_holder_that_stalls_past_its_lease_cannot_damage_the_winner(any_api, step):
    service = any_api.service
    await any_api.publish(pdf("first"))
    content, _ = await service.ledger.read(units.content_of, await live(any_api))
    # Its lease has run out at once, and it does not notice.
    other_replica = UnitLocks(service.ledger, "stalled", lease_seconds=0)
    gate = Gate(service.index, step)

    async def stalled():
        async with other_replica.hold(UNIT) as permit:
            permit.check = lambda: None
            await service.publisher.publish(permit, content)

    stalling = asyncio.create_task(stalled())
    await gate.reached.wait()
    await any_api.publish(pdf("winner"))
    winners = set(await service.index.rows(UNIT))
    gate.open()
    (outcome,) = await asyncio.gather(stalling, return_exceptions=True)

    assert isinstance(outcome, Lost) or step == "delete"
    assert winners <= set(await service.index.rows(UNIT))
    assert await any_api.topics() == {"winner"}
    await service.reaper.repair(UNIT)
    assert set(await service.index.rows(UNIT)) == winners


async def test_force_publishes_again_without_a_model_call(api):
    await api.publish(pdf("a"))
    before = await live(api)
    job = await api.publish(pdf("a"), force=True)

    assert (job.unchanged, job.counters.model_calls) == (False, 0)
    assert await live(api) != before


async def test_a_new_fingerprint_is_new_content(api):
    await api.publish(pdf("a"), fingerprint="one")

    assert not (await api.publish(pdf("a"), fingerprint="two")).unchanged
    assert (await api.unit()).fingerprint == "two"
