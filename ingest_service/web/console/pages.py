"""The console's pages and actions. Each converts, calls the service, and renders."""

import re
import time
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ingest_service.api import requests
from ingest_service.blobs import Blobs
from ingest_service.catalog.pictures import Pictures
from ingest_service.catalog.units import UnitCatalog
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.job import Urgency
from ingest_service.domain.unit import Scope, UnitKey, tenant_of
from ingest_service.jobs.admission import Admission
from ingest_service.jobs.records import JobRecords
from ingest_service.observe.health import Health
from ingest_service.search.candidates import Where
from ingest_service.search.searcher import Searcher
from ingest_service.web.console import timelines
from ingest_service.web.console.rendering import rendered
from ingest_service.web.routing import small_body
from lecture_ingest.v1 import ingest_pb2 as pb

PAGE_SIZE = 50
HITS = 20
IDS = ("course", "lecture", "unit")


@dataclass(frozen=True)
class Backend:
    """The parts of the service that the pages call."""

    admission: Admission
    blobs: Blobs
    records: JobRecords
    catalog: UnitCatalog
    pictures: Pictures
    searcher: Searcher
    health: Health


@dataclass(frozen=True)
class PageRequest:
    """A request from a browser that may act for `base_url`."""

    backend: Backend
    request: Request
    base_url: str
    can_sign_out: bool

    @property
    def tenant(self) -> str:
        return tenant_of(self.base_url)

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, *map(self.number, IDS))

    def text(self, name: str) -> str:
        return self.request.path_params.get(name) or self.request.query_params.get(name, "")

    def number(self, name: str) -> int:
        """Parse a number from the path or the query. Return 0 if it is not given."""
        text = self.text(name).strip() or "0"
        if not re.fullmatch("[0-9]{1,19}", text) or int(text) >= 2**63:
            raise invalid(f"The {name} must be a whole number.")
        return int(text)

    async def page(self, template: str, **values: Any) -> Response:
        problems = [problem for problem in self.backend.health.problems.values() if problem]
        return await rendered(
            template,
            tenant=self.tenant,
            scope=self.scope,
            problems=problems,
            can_sign_out=self.can_sign_out,
            **values,
        )


async def jobs(asked: PageRequest) -> Response:
    found = await asked.backend.records.newest(asked.scope, asked.text("after"), PAGE_SIZE)
    return await asked.page("jobs", found=found)


async def job(asked: PageRequest) -> Response:
    records = asked.backend.records
    found = await records.get(asked.tenant, asked.text("id"))
    return await asked.page(
        "job",
        job=found,
        predecessor=await records.predecessor(found),
        events=await records.history(found),
        bars=timelines.of_stages(found, time.time()),
    )


async def cancel(asked: PageRequest) -> Response:
    cancelled = await asked.backend.records.cancel(asked.tenant, asked.text("id"))
    return RedirectResponse(f"/console/jobs/{cancelled.id}", 303)


async def picture(asked: PageRequest) -> Response:
    jpeg = await asked.backend.pictures.jpeg(asked.tenant, asked.text("id"), asked.number("page"))
    return Response(jpeg, media_type="image/jpeg")


async def units(asked: PageRequest) -> Response:
    found = await asked.backend.catalog.page(asked.scope, asked.text("after"), PAGE_SIZE)
    return await asked.page("units", found=found)


async def unit(asked: PageRequest) -> Response:
    ids = asked.scope
    key = UnitKey(asked.base_url, ids.course_id, ids.lecture_id, ids.unit_id)
    record, lecture = await asked.backend.catalog.get(key, include_hidden=True)
    now, at = time.time(), asked.number("at") / 1000
    return await asked.page(
        "unit",
        record=record,
        lecture=lecture,
        now=now,
        hidden_pages=lecture.hidden_pages(record.settings.times),
        withheld=set(lecture.transcript) - set(lecture.readable(record.settings.times, now).transcript),
        picture_problem=await _picture_problem(asked, record.live_job or ""),
        deck=(await asked.backend.records.get(asked.tenant, record.live_job or "")).report.deck,
        bars=timelines.of_speech(lecture),
        found=min(lecture.transcript, key=lambda it: (it.end <= at, abs(it.start - at)), default=None),
    )


async def _picture_problem(asked: PageRequest, job_id: str) -> str:
    try:
        await asked.backend.pictures.jpeg(asked.tenant, job_id, 1)
    except IngestError as error:
        is_locked = error.reason is Reason.PDF_PASSWORD_REQUIRED
        return "This PDF is locked, and its password was erased with its job." if is_locked else error.message
    return ""


async def search(asked: PageRequest) -> Response:
    query, found = asked.text("q"), None
    if query.strip():
        ids = asked.scope
        where = Where(asked.tenant, {ids.course_id} - {0}, ids.lecture_id, {ids.unit_id} - {0})
        found = await asked.backend.searcher.search(
            where, requests.text("query", query, requests.MAX_QUERY), HITS
        )
    return await asked.page("search", query=query, found=found)


async def upload(asked: PageRequest) -> Response:
    """Show the upload page. It offers an unused unit, so that a first drop replaces nothing."""
    backend, ids = asked.backend, asked.scope
    lecture = Scope(asked.tenant, ids.course_id or 1, ids.lecture_id or 1)
    unit_id = ids.unit_id or await backend.catalog.unused_id(lecture)
    key = UnitKey(asked.base_url, lecture.course_id, lecture.lecture_id, unit_id)
    scope = Scope(asked.tenant, *key.ids)
    record = next(iter((await backend.catalog.page(scope, "", 1)).entries), None)
    return await asked.page(
        "upload", key=key, record=record, found=await backend.records.newest(scope, "", 10)
    )


async def store(asked: PageRequest) -> Response:
    asked.backend.blobs.check_size(int(asked.request.headers.get("Content-Length", 0)))
    ticket = await asked.backend.admission.take_ticket()
    sha256, _ = await asked.backend.blobs.put(asked.tenant, asked.request.stream())
    return JSONResponse({"sha256": sha256, "ticket": ticket})


async def submit(asked: PageRequest) -> Response:
    """Submit a job. The body is the API's own request, as JSON."""
    try:
        request = json_format.Parse(bytes(await small_body(asked.request)), pb.IngestLectureRequest())
    except (json_format.ParseError, ValueError):
        raise invalid("The course, the lecture and the unit must be whole numbers.") from None
    request.unit.base_url = asked.base_url
    order, sources = requests.order(request, Urgency.FRESH), requests.sources(request)
    return JSONResponse({"id": (await asked.backend.admission.admit(order, sources)).id})
