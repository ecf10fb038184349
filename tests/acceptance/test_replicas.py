"""Real processes that share the work, die, stall and stop."""

import signal
from contextlib import AsyncExitStack

import pytest

from tests.support.api import Job, connected, refusal, unit
from tests.support.media import pdf
from tests.support.processes import Server, free_port, until


@pytest.fixture
async def replica(tmp_path, toys):
    """Starts `serve`. All of them share one data folder unless told otherwise."""
    async with AsyncExitStack() as stack:

        async def start(data="data", **settings):
            server = Server("serve", tmp_path / data, free_port(), sidecar=toys.address, **settings).start()
            stack.callback(server.kill)
            api = await stack.enter_async_context(connected(server.address))
            api.server = server
            return api

        yield start


@pytest.fixture
def shared(postgres):
    return {"ledger_url": postgres.new_database(), "dead_seconds": 2}


async def half_done(api, toys):
    """A job whose first descriptions are stored, and whose others are held up."""
    toys.hold("describe", after=3)
    job = await api.submit(pdf("a", 20))

    async def stored():
        stages = {stage.stage: stage.done for stage in (await api.job(job.id)).progress}
        return stages.get("describe") == len(toys.done("describe")) >= 3

    await until(stored)
    return job


async def finishes_without_repeating(api, toys, job):
    await until(lambda: f"request dropped model=describe id={job.id}" in toys.log())
    toys.release()

    assert (await api.ended(job.id)).state == Job.SUCCEEDED
    assert len(toys.done("describe")) == 20
    assert len((await api.search()).hits) == 20


async def test_fault_25_a_killed_service_resumes_its_job_and_leaves_no_scratch(replica, toys, tmp_path):
    first = await replica()
    job = await half_done(first, toys)
    (leftover := tmp_path / "data/processes/0/scratch/half-an-upload").touch()
    first.server.kill()

    await finishes_without_repeating(await replica(), toys, job)
    assert not leftover.exists()


async def test_queued_jobs_survive_a_kill(replica, toys):
    first = await replica(slots=1)
    toys.hold("describe")
    jobs = [await first.submit(pdf("a"), unit=unit(number)) for number in (1, 2, 3)]
    first.server.kill()
    toys.release()
    second = await replica(slots=1)

    assert [(await second.ended(job.id)).state for job in jobs] == [Job.SUCCEEDED] * 3


async def test_three_crashes_fail_a_job(replica, toys):
    toys.hold("describe")
    api = await replica()
    job = await api.submit(pdf("a"))
    for attempt in (1, 2, 3):

        async def is_running(api=api, attempt=attempt):
            return sum(" on " in event.text for event in (await api.job(job.id)).events) == attempt

        await until(is_running)
        api.server.kill()
        api = await replica()

    assert (await api.ended(job.id)).error.reason == "CRASHED"


async def test_a_job_accepted_by_one_replica_stops_the_older_on_another(replica, shared, toys):
    worker = await replica(**shared)
    front = await replica(**shared, role="api")
    toys.hold("describe")
    old = await worker.start(pdf("old"))
    await toys.until_busy("describe")
    new = await front.publish(pdf("new", figures=False))

    assert (await old.finished()).superseded_by == new.id
    await until(lambda: f"request dropped model=describe id={old.id}" in toys.log())
    assert await front.topics() == await worker.topics() == {"new"}


async def test_the_api_only_queues_and_workers_only_work(replica, shared):
    front = await replica(**shared, role="api")
    assert await refusal(front.start(pdf("a"))) == ("RESOURCE_EXHAUSTED", "AT_CAPACITY")
    job = await front.submit(pdf("a"))
    worker = await replica(**shared, role="worker")

    assert (await front.ended(job.id)).state == Job.SUCCEEDED
    with pytest.raises(Exception, match="UNIMPLEMENTED"):
        await worker.jobs()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
async def test_a_job_whose_replica_ends_resumes_elsewhere_from_its_results(replica, shared, toys, ending):
    first = await replica(**shared)
    job = await half_done(first, toys)
    second = await replica(**shared)
    first.server.process.send_signal(ending)

    assert first.server.process.wait(30) == (0 if ending == signal.SIGTERM else -ending)
    await finishes_without_repeating(second, toys, job)
    crashed = any("lost its worker" in event.text for event in (await second.job(job.id)).events)
    assert crashed == (ending == signal.SIGKILL)


async def test_a_stalled_replica_that_wakes_leaves_the_winner_alone_and_works_again(replica, shared, toys):
    stalled = await replica(**shared)
    toys.hold("describe")
    old = await stalled.submit(pdf("old"))
    await toys.until_busy("describe")
    other = await replica(**shared)
    stalled.server.process.send_signal(signal.SIGSTOP)
    toys.release()
    await other.publish(pdf("new"))
    assert (await other.ended(old.id)).state == Job.SUPERSEDED  # once its worker is declared dead
    stalled.server.process.send_signal(signal.SIGCONT)
    other.server.stop()

    assert (await stalled.ended((await stalled.submit(pdf("b"), unit=unit(2))).id)).state == Job.SUCCEEDED
    assert await stalled.topics() == {"new"}


async def test_replicas_with_nothing_on_a_common_disk_share_weaviate_and_s3(replica, shared, fake_iris, s3):
    bucket = s3.bucket
    settings = shared | fake_iris.settings | {"blobs_url": "s3://lectures/files"}
    front = await replica("front", **settings, role="api")
    await replica("back", **settings, role="worker")

    await front.publish(pdf("a"))
    assert await front.topics() == {"a"}
    assert len(list(bucket.objects.filter(Prefix="files/v1/"))) == 1
    await front.delete(purge=True)
    assert list(bucket.objects.filter(Prefix="files/v1/")) == []


async def test_a_replica_with_stores_of_its_own_is_refused(replica, shared, tmp_path):
    await replica(**shared)

    with pytest.raises(RuntimeError, match="units are in another index"):
        await replica("elsewhere", **shared)
    with pytest.raises(RuntimeError, match="files are in another store"):
        await replica(**shared, blobs_url=tmp_path / "other-files")


async def test_two_services_run_side_by_side_but_not_on_one_folder_or_port(replica, tmp_path, toys):
    first, second = await replica("one"), await replica("two")
    await first.publish(pdf("a"))

    assert await second.topics() == set()
    with pytest.raises(RuntimeError, match="Another process is using"):
        await replica("one")
    with pytest.raises(RuntimeError, match="Is it in use"):
        Server("serve", tmp_path / "three", first.address.split(":")[1], sidecar=toys.address).start()
