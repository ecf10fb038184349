"""Adds units and changes their files. The browser sends each file, and then the plan that names them."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, Response

from ingest_service.api import requests
from ingest_service.catalog.outline import Group, courses_of
from ingest_service.catalog.versions import source_for
from ingest_service.domain.errors import invalid
from ingest_service.domain.job import Job, Order, Source, Urgency
from ingest_service.domain.paging import LARGEST
from ingest_service.domain.report import Role, StoredFile
from ingest_service.domain.unit import Metadata, Scope, UnitKey, UnitSettings, Visibility
from ingest_service.domain.validation import problems
from ingest_service.read import suffixes
from ingest_service.web.console.jobs import cards_for
from ingest_service.web.console.requests import PageRequest, moment, name_from
from ingest_service.web.routing import small_body

RECENT_JOBS = 10
# In order of preference. A file's content has the last word, once it is here.
SUFFIXES = {
    Role.DECK: [*suffixes.DECKS, *suffixes.DOCUMENTS],
    Role.RECORDING: suffixes.RECORDINGS,
    Role.TRANSCRIPT: suffixes.TRANSCRIPTS,
}

Id = Annotated[int, Field(ge=0, le=LARGEST)]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class SentFile(BaseModel):
    name: str
    sha256: Hash


class Plan(BaseModel):
    """What the browser's user has confirmed for one unit."""

    course: Id = 0
    lecture: Id = 0
    name: str = ""
    files: list[SentFile] = Field([], max_length=requests.MAX_SOURCES)
    ticket: Id = 0
    password: str = Field("", max_length=requests.MAX_PASSWORD)
    with_notes: bool = False

    @property
    def sources(self) -> list[Source]:
        return [
            Source(name_from(it.name[: requests.MAX_NAME]), it.sha256, "", self.password, self.with_notes)
            for it in self.files
        ]


class Addition(Plan):
    # These name a course or a lecture whose id is 0.
    course_name: str = ""
    lecture_name: str = ""
    release_at: str = ""


class Change(Plan):
    unit: Id
    seen: list[Hash]  # the files that the page showed
    kept: list[Hash] = []


P = TypeVar("P", bound=Plan)


@dataclass(frozen=True)
class Basis:
    """What a change starts from: the unit's unfinished upload, or else its live version."""

    order: Order
    files: list[StoredFile]
    names: Metadata

    @property
    def shown(self) -> dict[str, Any]:
        lacks_some = len(self.files) < len(self.order.sources)
        stored = {file.name for file in self.files}
        return {
            "name": self.names.unit_name,
            "files": [asdict(file) for file in self.files],
            "lost": [it.name for it in self.order.sources if lacks_some and it.name not in stored],
        }


async def upload(asked: PageRequest) -> Response:
    """Show the page that adds units or, if the query names a unit, the one that changes its files."""
    backend, ids = asked.backend, asked.scope
    unit = UnitKey(asked.base_url, ids.course_id or 1, ids.lecture_id or 1, ids.unit_id)
    scope = Scope(asked.tenant, *unit.ids) if unit.unit_id else Scope(asked.tenant)
    cards = await cards_for(asked, (await backend.records.newest(scope, "", RECENT_JOBS)).entries)
    if asked.request.headers.get("X-Live"):  # only the jobs are kept current
        return await asked.page("recent_jobs", cards=cards)
    if unit.unit_id:
        basis = await _basis_of(asked, unit)
        data = {"suffixes": SUFFIXES, "basis": basis.shown}
        return await asked.page("change", cards=cards, unit=unit, names=basis.names, data=data)
    courses = courses_of(it for it in await backend.outline.entries(scope) if it.live_job or it.owner)
    data = {"suffixes": SUFFIXES, "courses": [_choice(course, "Course") for course in courses.values()]}
    return await asked.page("add", cards=cards, data=data)


async def store(asked: PageRequest) -> Response:
    asked.backend.blobs.check_size(int(asked.request.headers.get("Content-Length", 0)))
    ticket = await asked.backend.admission.take_ticket()
    sha256, _ = await asked.backend.blobs.put(asked.tenant, asked.request.stream())
    return JSONResponse({"sha256": sha256, "ticket": ticket})


async def add(asked: PageRequest) -> Response:
    """Make a new unit. The service allots its id, so this never replaces anything."""
    plan = await _plan_of(asked, Addition)
    names = Metadata(
        course_name="" if plan.course else name_from(plan.course_name),
        lecture_name="" if plan.lecture else name_from(plan.lecture_name),
        unit_name=name_from(plan.name),
    )
    if not (names.unit_name and (plan.course or names.course_name) and (plan.lecture or names.lecture_name)):
        raise invalid("Name the unit, its course and its lecture.")
    if not (sources := plan.sources):
        raise invalid("A unit needs a file.")
    settings = UnitSettings(names, Visibility(moment(plan.release_at)) if plan.release_at else None)
    unit = await asked.backend.outline.allot(UnitKey(asked.base_url, plan.course, plan.lecture, 0), settings)
    order = Order(unit, urgency=Urgency.FRESH, needs_unused_unit=True)
    job = await asked.backend.admission.admit(order, sources)
    # As text, since JavaScript would round them.
    return _answer(job, course=str(unit.course_id), lecture=str(unit.lecture_id))


async def change(asked: PageRequest) -> Response:
    """Give a unit the files that were sent and those that are kept, unless it has others by now."""
    plan = await _plan_of(asked, Change)
    if not (plan.course and plan.lecture and plan.unit):
        raise invalid("The course, the lecture and the unit must be given.")
    # Whatever arrives while the basis is read is newer, and must not be replaced unseen.
    ticket = plan.ticket or await asked.backend.admission.take_ticket()
    basis = await _basis_of(asked, UnitKey(asked.base_url, plan.course, plan.lecture, plan.unit))
    if set(plan.seen) != {file.sha256 for file in basis.files}:
        message = (
            "This unit's files have changed since the page was opened. Check the plan, and confirm again."
        )
        return JSONResponse({"message": message, "basis": basis.shown}, 409)
    kept = [source_for(file, plan.password) for file in basis.files if file.sha256 in plan.kept]
    if not (sources := [replace(it, with_notes=plan.with_notes) for it in kept] + plan.sources):
        raise invalid("A unit needs a file. To take all of them away, remove the unit.")
    order = Order(
        basis.order.unit,
        urgency=Urgency.FRESH,
        ticket=ticket,
        metadata=Metadata(unit_name=name_from(plan.name)).over(basis.names),
        language=basis.order.language,
        is_local_only=basis.order.is_local_only,
    )
    job = await asked.backend.admission.admit(order, sources)
    return _answer(job, basis=(await _basis_of(asked, job.unit)).shown)


async def _basis_of(asked: PageRequest, unit: UnitKey) -> Basis:
    backend = asked.backend
    record = await backend.catalog.record(unit)
    newest = (await backend.records.newest(Scope(asked.tenant, *unit.ids), "", 1)).entries
    if not (record and newest):
        return Basis(Order(unit), [], record.settings.names if record else Metadata())
    (card,) = await cards_for(asked, newest)
    # Content that must stay away from cloud models does so, whoever replaces it.
    is_local_only = record.is_local_only or card.job.order.is_local_only
    if not (job_id := record.owner or record.live_job):
        return Basis(Order(record.unit, is_local_only=is_local_only), [], card.names)
    job = await backend.records.get(asked.tenant, job_id)
    order = replace(job.order, is_local_only=is_local_only or job.order.is_local_only)
    return Basis(order, await backend.versions.files_of(job), (await cards_for(asked, [job]))[0].names)


async def _plan_of(asked: PageRequest, model: type[P]) -> P:
    try:
        return model.model_validate_json(await small_body(asked.request))
    except ValidationError as errors:
        first = problems(errors)[0]
        raise invalid(f"{first['loc'][-1]}: {first['msg']}.") from None


def _answer(job: Job, **more: Any) -> Response:
    if job.failure:
        return JSONResponse({"message": job.failure.message, "reason": job.failure.reason}, 400)
    if job.ended_at and not job.started_at:
        message = "The unit was changed or removed during the transfer. Check the plan, and confirm again."
        return JSONResponse({"message": message, **more}, 409)
    return JSONResponse({"id": job.id, **more})


def _choice(group: Group, kind: str) -> dict[str, Any]:
    return {
        "id": str(group.id),
        "name": group.name or f"{kind} {group.id}",
        "lectures": [_choice(lecture, "Lecture") for lecture in group.lectures.values()],
        "units": [entry.names.unit_name for entry in group.units],
    }
