"""Formats messages as lines for people."""

import re
import textwrap
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, timedelta

from google.protobuf.timestamp_pb2 import Timestamp

from ingest_service.domain.unit import LAST_SECOND
from lecture_ingest.v1 import ingest_pb2 as pb

Hit = pb.SearchResponse.Hit


def plain(text: str) -> str:
    """Replace what a terminal would take as commands, or could not encode."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def outcome(job: pb.Job) -> str:
    counters = job.counters
    if job.error.reason:
        detail = f"{job.error.reason}: {job.error.message}"
        if job.error.reason == "PDF_PASSWORD_REQUIRED":
            detail += " The option is --password."
    elif job.superseded_by:
        detail = f"replaced by job {job.superseded_by}"
    elif job.unchanged:
        detail = "unchanged, so no model was called"
    elif job.state == pb.Job.QUEUED:
        detail = f"follow it with `lecture-ingest jobs {job.id} --watch`"
    else:
        detail = f"{counters.model_calls} model calls, {counters.reused} results reused"
    head = f"{pb.Job.State.Name(job.state)}{job.id and f' job {job.id}'} for {_unit(job.unit)}: {detail}"
    return "\n".join([head, *_replaced(job), *(f"Warning: {warning}" for warning in job.warnings)])


def _replaced(job: pb.Job) -> list[str]:
    if job.unchanged or job.state not in (pb.Job.QUEUED, pb.Job.RUNNING, pb.Job.SUCCEEDED):
        return []
    verb = "Replaced" if job.state == pb.Job.SUCCEEDED else "Replaces"
    return [f"{verb} {', '.join(it.source_names)} (job {it.job_id})." for it in job.replaces]


def job_details(job: pb.Job) -> str:
    stages = (f"  {stage.stage:<11}{stage.done} of {stage.total}" for stage in job.progress)
    events = (f"  {_time(event.time)}  {event.text}" for event in job.events)
    return "\n".join([outcome(job), *stages, *events])


def job_list(response: pb.ListJobsResponse) -> str:
    lines = [
        f"{job.id}  {_time(job.create_time)}  {pb.Job.State.Name(job.state):<10}  {_unit(job.unit)}  "
        f"{job.error.reason}".rstrip()
        for job in response.jobs
    ]
    return "\n".join(lines) or "No jobs."


def unit_list(entries: Sequence[pb.ListUnitsResponse.Entry]) -> str:
    lines = []
    for entry in entries:
        state = "  (being ingested)" if entry.unfinished_job_id else "  (outdated)" if entry.outdated else ""
        lines.append(f"{_unit(entry.unit)}  {entry.name}{state}".rstrip())
    return "\n".join(lines) or "No units."


def unit(value: pb.Unit) -> str:
    lines = [f"{_unit(value.unit)}, from job {value.job_id}"]
    if value.settings.HasField("release_time"):
        lines.append(f"Released from {_time(value.settings.release_time)}")
    hidden = {slide.page_number: slide.hidden_until for slide in value.settings.slides}
    for page in value.pages:
        printed = f", printed as {page.display_number}" if page.display_number >= 0 else ""
        until = f", {_hidden(hidden[page.page_number])}" if page.page_number in hidden else ""
        step = (
            f", a step of page {page.first_step_page_number}"
            if 0 < page.first_step_page_number < page.page_number
            else ""
        )
        heading = f"Page {page.page_number}{printed}{step}{until}" if page.page_number else "Text"
        lines += ["", heading, textwrap.indent(page.text, "  ")]
        if page.description:
            lines.append(f"  [described by a model] {page.description}")
    if value.transcript:
        lines += [
            "",
            f"Transcript{', with pages guessed from its meaning' if value.aligned_by_meaning else ''}",
        ]
        lines += (f"  {_moment(segment)}  {segment.text}" for segment in value.transcript)
    return "\n".join(lines)


def visibility(key: pb.UnitKey, settings: pb.UnitSettings) -> str:
    now, release = time.time(), settings.release_time
    state = "released" if release.seconds <= now else _hidden(release)
    lines = [
        f"{_unit(key).capitalize()} is {state}{'' if settings.published else ', and has no content yet'}."
    ]
    by_time = defaultdict(list)
    for slide in settings.slides:
        if slide.hidden_until.seconds > now:
            by_time[_hidden(slide.hidden_until)].append(str(slide.page_number))
    lines += (f"Pages {until}: {', '.join(pages)}" for until, pages in by_time.items())
    return "\n".join(lines if by_time else [*lines, "No page is hidden."])


def _hidden(until: Timestamp) -> str:
    return "hidden" if until.seconds == LAST_SECOND else f"hidden until {_time(until)}"


def hits(response: pb.SearchResponse) -> str:
    lines = ["The sidecar is down, so these match by keyword only."] if response.keywords_only else []
    if response.hits and response.hits[0].score < 0.5:
        lines.append("Nothing seems to answer this. These come nearest.")
    for hit in response.hits:
        lines += [f"{hit.score:.2f}  {_place(hit)}", f"      {' '.join(hit.excerpt.split())}"]
    return "\n".join(lines if response.hits else [*lines, "Nothing found."])


def _place(hit: Hit) -> str:
    if hit.kind == Hit.FAQ:
        return f"course {hit.course_id}, FAQ {hit.faq_id}"
    where = f", at {_moment(hit)}" if hit.kind == Hit.SPEECH else _page(hit)
    where += f", section {hit.section}" if hit.section else ""
    name = f" ({' '.join(hit.unit_name.split())[:100]})" if hit.unit_name else ""
    return f"{_unit(hit)}{name}{where}{' (described by a model)' if hit.kind == Hit.DESCRIPTION else ''}"


def _moment(speech: pb.Unit.Segment | Hit) -> str:
    return f"{_clock(speech.start_seconds)}{_page(speech)}"


def _page(place: pb.Unit.Segment | Hit) -> str:
    return f", page {place.page_number}" if place.page_number else ""


def _unit(key: pb.UnitKey | Hit) -> str:
    return f"course {key.course_id}, lecture {key.lecture_id}, unit {key.unit_id}"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds)))


def _time(moment: Timestamp) -> str:
    return f"{moment.ToDatetime(UTC):%Y-%m-%d %H:%M:%S} UTC"
