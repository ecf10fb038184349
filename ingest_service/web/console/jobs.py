"""The list of jobs, and each job's page."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import RedirectResponse, Response

from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.job import Job, State
from ingest_service.domain.unit import Metadata, Scope
from ingest_service.web.console import timelines
from ingest_service.web.console.requests import PageRequest

PAGE_SIZE = 50


@dataclass(frozen=True)
class Card:
    job: Job
    names: Metadata
    is_live: bool


async def cards_for(asked: PageRequest, jobs: Sequence[Job]) -> list[Card]:
    """Give each job its unit's present names, or else those that it brought."""
    entries = await asked.backend.outline.entries_for([job.unit for job in jobs])
    own = [(job, entries[job.unit.key]) for job in jobs]
    return [Card(job, entry.names.over(job.order.metadata), bool(entry.live_job)) for job, entry in own]


async def jobs(asked: PageRequest) -> Response:
    records, state, problem = asked.backend.records, asked.text("state").upper(), ""
    if state and state not in State.__members__:
        raise invalid(f"The state must be one of {', '.join(State).lower()}.")
    if wanted := asked.text("job").strip():
        try:
            found_job = await records.get(asked.tenant, wanted.lower().removeprefix("job "))
            return RedirectResponse(f"/console/jobs/{found_job.id}", 303)
        except IngestError as error:
            if error.reason is not Reason.JOB_NOT_FOUND:
                raise
            problem = "No job has this id. Give at least its first 8 characters."
    found = await records.newest(asked.scope, asked.text("after"), PAGE_SIZE, State(state) if state else None)
    counts = await records.counts(asked.scope)
    return await asked.page(
        "jobs",
        cards=await cards_for(asked, found.entries),
        next_token=found.next_token,
        counts={it: counts.get(it, 0) for it in State},
        state=state,
        wanted=wanted,
        problem=problem,
    )


async def job(asked: PageRequest) -> Response:
    records = asked.backend.records
    found = await records.get(asked.tenant, asked.text("id"))
    (card,) = await cards_for(asked, [found])
    # Repeating any other job would replace newer files.
    is_newest = (await records.newest(Scope(asked.tenant, *found.unit.ids), "", 1)).entries[0].id == found.id
    # A file that was refused would only be refused again, except for want of its password.
    was_stopped = found.state in (State.FAILED, State.CANCELLED) and not found.order.is_reread
    has_files = bool(found.report.files or not found.failure) or _wants_password(found)
    return await asked.page(
        "job",
        card=card,
        can_retry=is_newest and was_stopped and has_files and await asked.backend.versions.is_kept(found),
        wants_password=_wants_password(found) or any(file.is_locked for file in found.report.files),
        predecessor=await records.predecessor(found),
        events=await records.history(found),
        bars=timelines.of_stages(found, time.time()),
    )


async def cancel(asked: PageRequest) -> Response:
    cancelled = await asked.backend.records.cancel(asked.tenant, asked.text("id"))
    return asked.done(f"/console/jobs/{cancelled.id}")


def _wants_password(job: Job) -> bool:
    return job.failure is not None and job.failure.reason is Reason.PDF_PASSWORD_REQUIRED
