"""The forms that change units without an upload."""

from dataclasses import replace

from starlette.responses import Response

from ingest_service.api import requests
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.unit import MAX_PAGE, VisibilityChange
from ingest_service.ledger.units import UnitRecord
from ingest_service.web.console.rendering import unit_url
from ingest_service.web.console.requests import (
    PageRequest,
    form_of,
    moment,
    name_from,
    no_such_unit,
    whole_number,
)


async def rename(asked: PageRequest) -> Response:
    """Rename the course, the lecture or the unit that the query names."""
    backend, scope = asked.backend, asked.scope
    if not (name := name_from((await form_of(asked.request)).get("name", ""))) or not scope.course_id:
        raise invalid("Give a name, and the course, lecture or unit that is to have it.")
    if not (entries := await backend.outline.entries(scope)):
        raise no_such_unit()
    field = "unit_name" if scope.unit_id else "lecture_name" if scope.lecture_id else "course_name"
    for entry in entries:
        has_names = entry.live_job or entry.owner or entry.settings.metadata  # or it is another program's
        if has_names and getattr(entry.names, field) != name:
            await backend.edits.rename(entry.unit, replace(entry.names, **{field: name}))
    course = f"/console/units?course={scope.course_id}"
    return asked.done(unit_url(entries[0].unit) if scope.unit_id else course)


async def release(asked: PageRequest) -> Response:
    record, form = await asked.record(), await form_of(asked.request)
    change = VisibilityChange(release_at=moment(form.get("at", "")))
    await asked.backend.edits.change_visibility(record.unit, change)
    return asked.done(unit_url(record.unit))


async def hide(asked: PageRequest) -> Response:
    """Hide a page until a time, or for good."""
    record, form = await asked.record(), await form_of(asked.request)
    page = await _page_of(asked, record, form.get("job", ""), form.get("page", ""))
    change = VisibilityChange(slides={page: moment(form.get("until") or "never")})
    await asked.backend.edits.change_visibility(record.unit, change)
    return asked.done(f"{unit_url(record.unit)}#page-{page}")


async def show(asked: PageRequest) -> Response:
    """Show a hidden page again, or all that is hidden."""
    record, form = await asked.record(), await form_of(asked.request)
    if form.get("page") == "all":
        await asked.backend.edits.change_visibility(record.unit, VisibilityChange(shows_all=True))
        return asked.done(unit_url(record.unit))
    page = await _page_of(asked, record, form.get("job", ""), form.get("page", ""))
    await asked.backend.edits.change_visibility(record.unit, VisibilityChange(slides={page: 0}))
    return asked.done(f"{unit_url(record.unit)}#page-{page}")


async def remove(asked: PageRequest) -> Response:
    record = await asked.record()
    await asked.backend.edits.delete(record.unit)
    return asked.done(unit_url(record.unit))


async def restore(asked: PageRequest) -> Response:
    record, form = await asked.record(), await form_of(asked.request)
    password = requests.text("The password", form.get("password", ""), requests.MAX_PASSWORD)
    job = await asked.backend.restorer.restore(record.unit, form.get("job", ""), password)
    if job.failure:
        raise IngestError(job.failure.reason, job.failure.message)
    return asked.done(f"/console/jobs/{job.id}")


async def _page_of(asked: PageRequest, record: UnitRecord, job_id: str, text: str) -> int:
    """Return a page's number, unless it would now mean another slide than the one that the form showed."""
    if not 0 < (page := whole_number("page", text)) <= MAX_PAGE:
        raise invalid(f"The page must lie between 1 and {MAX_PAGE}.")
    if job_id != record.live_job:
        raise IngestError(
            Reason.STALE_REVISION, "The unit has changed, and its slides may have moved. Reload this page."
        )
    if record.owner and not (await asked.backend.records.get(asked.tenant, record.owner)).order.is_reread:
        raise IngestError(
            Reason.STALE_REVISION,
            "A newer version is being ingested, in which the slides may have moved. Wait for it, or cancel "
            "it. Meanwhile, Release can hide the whole unit.",
        )
    return page
