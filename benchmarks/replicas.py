"""An API replica and workers on PostgreSQL, with default settings and toy models in real Triton."""

import asyncio
import time

from benchmarks.measure import note_aborts, seconds_of, spread
from tests.support.api import connected
from tests.support.local import local_service
from tests.support.media import pdf
from tests.support.postgres import Postgres
from tests.support.processes import Server, until
from tests.support.toy_sidecar import ToySidecar

TRIALS = 200


async def run(folder, options):
    with ToySidecar(folder / "toys") as toys, Postgres(folder) as postgres:
        shared = {"ledger_url": postgres.new_database(), "sidecar": toys.address}
        with Server("serve", folder / "data", role="api", **shared) as front:
            async with connected(front.address) as api:
                async with local_service(data=folder / "data", role="worker", **shared) as worker:
                    await starts(api)
                    await aborts(api, toys, note_aborts(worker.service))
                await failover(api, toys, lambda: Server("serve", folder / "data", role="worker", **shared))


async def starts(api):
    waits = []
    for trial in range(TRIALS):
        deck = pdf(f"s{trial}", 1, figures=False)
        sent_at = time.time()
        job = await api.ended((await api.submit(deck)).id)
        waits.append(seconds_of(job.start_time) - sent_at)
        await asyncio.sleep(0.05)
    spread("SubmitLecture sent, with a new file, to started on an idle worker", waits)


async def in_the_model(toys, job):
    await until(lambda: f"began model=describe id={job.id}" in toys.log())


async def aborts(api, toys, aborted_at):
    toys.hold("describe")
    delays, job = [], await api.submit(pdf("first", 1))
    for trial in range(TRIALS):
        await in_the_model(toys, job)
        loser, job = job, await api.submit(pdf(f"a{trial}", 1))
        await api.ended(loser.id)
        delays.append(aborted_at[loser.id] - seconds_of(job.create_time))
    await api.cancel(job.id)
    spread("accepted on one replica to RPCs aborted on another", delays)


async def failover(api, toys, new_worker):
    delays, worker = [], new_worker().start()
    for trial in range(3):
        job = await api.submit(pdf(f"f{trial}", 1))
        await in_the_model(toys, job)
        doomed, worker = worker, new_worker().start()
        killed_at = time.time()
        doomed.kill()

        async def resumptions(job=job):
            return [event for event in (await api.job(job.id)).events if event.text.startswith("resumed")]

        delays.append(seconds_of((await until(resumptions))[0].time) - killed_at)
        await api.cancel(job.id)
    worker.stop()
    spread("worker killed to its job running elsewhere", delays)
