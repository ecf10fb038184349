"""What nothing needs goes after its grace period, and nothing else does."""

import sqlalchemy as sa
from dbos import DBOS

from ingest_service.ledger import tables
from tests.support.api import Job, refusal, unit
from tests.support.media import pdf
from tests.support.processes import until


async def stored(api):
    """Results, and files."""
    results = await api.service.ledger.read(
        lambda tx: tx.scalar(sa.select(sa.func.count(tables.results.c.key)))
    )
    return results, len(list(api.service.settings.data.glob("blobs/v1/*")))


async def test_only_what_the_live_content_uses_outlasts_the_grace_period(stores, start):
    api = await start(**stores, grace_seconds=0)
    await api.publish(pdf("old"))
    await api.publish(pdf("new"))
    await api.publish(pdf("new"))
    await api.upload(b"never ingested")
    await api.ingest({"content": b"not a lecture", "name": "deck.pdf"})
    await api.service.retention.sweep()

    assert await stored(api) == (12, 1)
    assert (await api.publish(pdf("new"), force=True)).counters.model_calls == 0


async def test_an_unfinished_job_keeps_its_file_and_results(start, toys):
    api = await start(grace_seconds=0)
    toys.hold("describe")
    call = await api.start(pdf("a"))
    await until(lambda: len(toys.done("embed")) == 3)
    await api.service.retention.sweep()
    toys.release()

    assert (await call.finished()).state == Job.SUCCEEDED
    assert await stored(api) == (12, 1)


async def test_purge_erases_at_once_all_but_what_another_unit_uses(any_api, toys):
    await any_api.publish(pdf("shared"), unit=unit(2))
    await any_api.publish(pdf("shared"))
    await any_api.publish(pdf("own"))
    toys.hold("describe")
    await any_api.start(pdf("unfinished"))
    await toys.until_busy("describe")
    await any_api.delete(purge=True)

    assert await stored(any_api) == (12, 1)
    assert await any_api.topics(unit(2)) == {"shared"}


async def test_old_records_go_but_the_live_job_stays(start):
    api = await start(grace_seconds=0, history_days=0)
    old, new = await api.publish(pdf("old")), await api.publish(pdf("new"))
    await api.service.retention.sweep()

    assert await refusal(api.job(old.id)) == ("NOT_FOUND", "JOB_NOT_FOUND")
    assert (await api.job(new.id)).state == Job.SUCCEEDED


async def test_finished_workflows_leave_the_queue_tables(api):
    await api.publish(pdf("a"))
    await until(lambda: DBOS.list_workflows_async(status="SUCCESS"))
    await api.service.queue.forget_finished(before=4e9)

    assert await DBOS.list_workflows_async() == []
