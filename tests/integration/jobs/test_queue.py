"""Jobs that wait: in order, within bounds, fairly, and through outages."""

import asyncio
import random
import socket
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from ingest_service.domain.errors import LedgerUnavailable
from ingest_service.domain.events import JobStarted
from ingest_service.domain.report import LONG_AUDIO_SECONDS
from ingest_service.ledger import facts, jobs, units
from ingest_service.ledger.database import THREADS, Ledger
from ingest_service.ledger.locks import Permit, UnitLocks
from tests.support.api import BASE_URL, Job, refusal, unit
from tests.support.media import pdf, wav
from tests.support.processes import until

OTHER = "https://other.example"
QUICK = pdf("quick", 1, figures=False)


@pytest.fixture
async def busy(stores, start, toys):
    """A service whose one slot is taken until the toys are released."""
    api = await start(**stores, slots=1, max_queued=30)
    toys.hold("describe")
    api.blocker = await api.start(pdf("blocker"), unit=unit(99))
    await toys.until_busy("describe")
    return api


async def in_starting_order(api, jobs):
    ended = [await api.ended(job.id, job.unit.base_url) for job in jobs]
    assert {job.state for job in ended} == {Job.SUCCEEDED}
    return [job.id for job in sorted(ended, key=lambda job: job.start_time.ToNanoseconds())]


async def test_a_submitted_job_returns_at_once_and_is_watched_to_its_end(busy, toys):
    job = await busy.submit(QUICK)

    assert (job.state, (await busy.job(job.id)).state) == (Job.QUEUED, Job.QUEUED)
    toys.release()
    assert (await busy.ended(job.id)).state == Job.SUCCEEDED
    assert await busy.topics() == {"quick"}


async def test_a_queued_job_that_is_superseded_or_cancelled_never_starts(busy, toys):
    superseded, cancelled = await busy.submit(pdf("old")), await busy.submit(pdf("gone"), unit=unit(2))
    newer = await busy.submit(QUICK)
    await busy.cancel(cancelled.id)
    toys.release()
    await busy.ended(newer.id)

    for job, state in ((superseded, Job.SUPERSEDED), (cancelled, Job.CANCELLED)):
        record = await busy.job(job.id)
        assert (record.state, record.HasField("start_time")) == (state, False)
    assert len(toys.done("describe")) <= 3


async def test_a_successor_goes_first_then_fresh_uploads_then_backlog(busy, toys):
    backlog = await busy.submit(QUICK, unit=unit(1), backlog=True)
    fresh = await busy.submit(QUICK, unit=unit(2))
    successor = await busy.submit(QUICK, unit=unit(99), backlog=True)

    assert await in_starting_order(busy, [backlog, fresh, successor]) == [successor.id, fresh.id, backlog.id]


class FairDraws(random.Random):
    """Favours the other tenant after each start of a job, as chance does on average."""

    starts = 0

    def count(self, tx, event):
        self.starts += isinstance(event, JobStarted)

    def shuffle(self, items):
        if OTHER in items:
            items.sort(key=[OTHER, BASE_URL][self.starts % 2].__ne__)


async def test_tenants_have_equal_chances_of_a_slot_whatever_their_queues(busy, toys, monkeypatch):
    flood = [await busy.submit(QUICK, unit=unit(number)) for number in range(1, 5)]
    modest = [await busy.submit(QUICK, unit=unit(number, OTHER), backlog=True) for number in (1, 2)]
    monkeypatch.setattr("dbos._queue.random", draws := FairDraws())
    busy.service.ledger.subscribers.append(draws.count)
    toys.release()

    alternating = [job for pair in zip(modest, flood, strict=False) for job in pair]
    assert await in_starting_order(busy, flood + modest) == [job.id for job in alternating + flood[2:]]


async def test_the_queue_is_bounded_for_each_tenant(start, toys):
    api = await start(slots=1, max_queued=2)
    toys.hold("describe")
    await api.start(pdf("blocker"), unit=unit(99))
    await toys.until_busy("describe")
    for number in (1, 2):
        await api.submit(QUICK, unit=unit(number))

    assert await refusal(api.submit(QUICK, unit=unit(3))) == ("RESOURCE_EXHAUSTED", "QUEUE_FULL")
    assert await refusal(api.start(QUICK, unit=unit(3))) == ("RESOURCE_EXHAUSTED", "AT_CAPACITY")
    for accepted in (unit(2), unit(99), unit(3, OTHER)):
        assert (await api.submit(QUICK, unit=accepted)).state == Job.QUEUED


async def test_a_queued_job_can_be_replaced_when_every_slot_is_busy(busy, toys):
    older = await busy.submit(pdf("older"))
    newer = await busy.start(QUICK)
    toys.release()

    assert (await newer.finished()).state == Job.SUCCEEDED
    assert ((await busy.job(older.id)).state, await busy.topics()) == (Job.SUPERSEDED, {"quick"})


async def test_short_jobs_do_not_wait_for_long_recordings(stores, start, toys):
    api = await start(**stores, slots=1)
    toys.hold("transcribe")
    recording = wav(LONG_AUDIO_SECONDS + 10)
    first = await api.start(recording, unit=unit(1, OTHER))
    await toys.until_busy("transcribe")
    second = await api.submit(recording, unit=unit(2, OTHER))

    await api.publish(QUICK)
    assert (await api.ended((await api.submit(QUICK, unit=unit(2))).id)).state == Job.SUCCEEDED
    assert await refusal(api.start(recording, unit=unit(3))) == ("RESOURCE_EXHAUSTED", "AT_CAPACITY")
    toys.hold("describe")
    await api.start(pdf("short"), unit=unit(4))
    await toys.until_busy("describe")
    successor = await api.submit(recording, unit=unit(4))  # it is long, and may not keep the extra slot
    await api.ended((await api.submit(QUICK, unit=unit(5))).id)
    assert [(await api.job(it.id, it.unit.base_url)).state for it in (second, successor)] == [Job.QUEUED] * 2
    toys.release()
    assert (await first.finished()).state == (await api.ended(successor.id)).state == Job.SUCCEEDED


async def test_time_without_a_worker_does_not_count_towards_the_deadline(serve, toys, monkeypatch):
    toys.hold("describe")
    async with serve() as api:
        job, now = await api.submit(pdf("a")), time.time
        await toys.until_busy("describe")
    toys.release()
    monkeypatch.setattr(time, "time", lambda: now() + 86_400)
    async with serve() as api:
        assert (await api.ended(job.id)).state == Job.SUCCEEDED


async def test_time_with_an_earlier_worker_does_count(serve, toys):
    toys.hold("describe")
    async with serve() as api:
        job = await api.submit(pdf("a"))
        await toys.until_busy("describe")
        began = await api.service.ledger.read(jobs.get, job.id)
    async with serve() as api:

        async def resumed():
            found = await api.service.ledger.read(jobs.get, job.id)
            return found.worker and found

        again = await until(resumed)
        resumed_at = (await api.job(job.id)).events[-1].time.ToNanoseconds() / 1e9

    assert again.report.seconds_run > 0
    seconds = began.deadline_at - began.started_at - again.report.seconds_run
    assert again.deadline_at - resumed_at == pytest.approx(seconds, abs=1e-3)


async def test_without_its_ledger_the_service_says_so_and_recovers_by_itself(postgres, start, toys):
    api = await start(ledger_url=postgres.new_database())
    toys.hold("describe")
    running = await api.submit(pdf("a"))
    await toys.until_busy("describe")
    postgres.stop()
    try:
        toys.release()
        for call in (api.submit(QUICK, unit=unit(2)), api.job(running.id), api.search()):
            assert await refusal(call) == ("UNAVAILABLE", "LEDGER_UNAVAILABLE")
        await until(lambda: toys.done("describe"))
    finally:
        postgres.start()

    assert (await api.ended(running.id)).state == Job.SUCCEEDED
    assert (await api.ended((await api.submit(QUICK, unit=unit(2))).id, BASE_URL)).state == Job.SUCCEEDED


async def test_a_lease_that_an_outage_left_behind_keeps_no_other_replica_waiting(start, monkeypatch):
    api = await start(publish_seconds=3600)

    def outage(permit, tx):
        raise LedgerUnavailable("restarting")

    with monkeypatch.context() as patch:
        patch.setattr(Permit, "_release", outage)
        async with api.service.locks.hold(unit(1)):
            pass

    async with asyncio.timeout(30), UnitLocks(api.service.ledger, "other", 60).hold(unit(1)) as permit:
        assert (await permit.fenced(units.for_update, unit(1))).lock_holder == "other"


async def test_calls_do_not_pile_up_behind_a_ledger_that_says_nothing():
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        closing(Ledger(f"postgresql://test@127.0.0.1:{mute.getsockname()[1]}/db")) as ledger,
    ):
        attempts = []
        sa.event.listen(ledger.engine, "do_connect", lambda *_: attempts.append(1))
        calls = (ledger.read(facts.get, "format") for _ in range(40))
        outcomes = await asyncio.gather(*calls, return_exceptions=True)

    assert {type(outcome) for outcome in outcomes} == {LedgerUnavailable}
    assert len(attempts) <= THREADS
