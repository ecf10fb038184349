"""Supersedes a job at random moments, while another tenant's job shares the models' batches.

The clock starts inside the transaction that accepts the newer job, before its commit. That holds
for a request that still waits in Triton's queue, too: it is dropped only when its turn comes.
"""

import asyncio
import random
import re
from collections import defaultdict

from benchmarks.measure import note_aborts, seconds_of, speech, spread
from tests.support.api import unit
from tests.support.local import local_service
from tests.support.media import pdf, recording, scanned


async def run(folder, options):
    chance = random.Random(options.seed)
    async with local_service(data=folder, profile="cpu") as api:
        aborted_at = note_aborts(api.service)
        mate_files, mates = (scanned(pdf("mate", 2)), recording(speech(20, 0))), {}

        async def run_mate():
            tenant = unit(1, f"https://mate{len(mates)}.example")  # so that nothing is reused
            job = await api.publish(*mate_files, unit=tenant)
            stored = await api.unit(tenant)
            mates[job.id] = (stored.pages, stored.transcript)

        async def keep_running_mates():
            while len(accepted_at) < options.trials:
                await run_mate()

        await run_mate()  # alone, for comparison
        accepted_at, previous = {}, None
        beside = asyncio.create_task(keep_running_mates())
        for trial in range(options.trials + 1):
            files = (
                scanned(pdf(f"t{trial}", chance.choice([1, 2, 6]))),
                recording(speech(chance.choice([10, 70]), trial + 1)),
            )
            job = (await api.start(*files)).messages[0]
            if previous:
                accepted_at[previous.id] = seconds_of(job.create_time)
            previous = job
            await asyncio.sleep(0.2 + 3 * chance.random() ** 3)  # long waits reach the decoders
        await api.cancel(previous.id)
        await beside

    spread(
        "accepted to RPCs aborted",
        [aborted_at[id] - at for id, at in accepted_at.items() if id in aborted_at],
    )
    requests = list(model_time(next(folder.rglob("sidecar.log")).read_text()))
    stops = defaultdict(dict)

    def note(name, id, seconds):
        stops[name][id] = max(stops[name].get(id, 0), seconds)

    for _, id, began, ended in requests:
        if ended > (accepted := accepted_at.get(id, ended)):
            if began > accepted:
                note("a queued request's stay in its model", id, ended - began)
            else:
                note("accepted to no longer computing what was in a model", id, ended - accepted)
            note("accepted to the last request gone", id, ended - accepted)
    for name, by_job in sorted(stops.items()):
        spread(name, list(by_job.values()))
    alone, *shared = mates.values()
    together = sum(
        any(
            m == model and abs(b - began) < 0.01 and e > accepted_at.get(other, e)
            for m, other, b, e in requests
        )
        for model, id, began, _ in requests
        if id in mates
    )
    same = sum(result == alone for result in shared)
    print(
        f"batch-mates: {same} of {len(shared)} jobs equal to a run alone; "
        f"{together} requests shared a loser's batch"
    )
    return int(same < len(shared))


def model_time(log):
    """Model, job, start and end of each request's stay in a model."""
    open_requests = defaultdict(list)
    for event, model, id, at in re.findall(r"request (\w+) model=(\w+) id=(\w+) at=([\d.]+)", log):
        if event == "began":
            open_requests[model, id].append(float(at))
        else:
            yield model, id, open_requests[model, id].pop(0), float(at)
