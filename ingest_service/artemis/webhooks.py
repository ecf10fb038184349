"""The routes that Artemis calls. Each checks its caller, converts, and calls the service."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ingest_service.artemis import messages, outbox
from ingest_service.artemis.census import Census
from ingest_service.artemis.intake import Intake
from ingest_service.artemis.runs import Recipient
from ingest_service.artemis.unpacking import Malformed
from ingest_service.domain.edits import FaqWrite, PendingEdit
from ingest_service.domain.errors import Failure, IndexRateLimited, Reason
from ingest_service.domain.lecture import Faq
from ingest_service.domain.unit import Metadata, Scope, is_tenant, tenant_of
from ingest_service.jobs.edits import Edits
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.units import UnitRecord
from ingest_service.observe.health import Health
from ingest_service.security.access import RateLimiter, tenants_of
from ingest_service.settings import Credential
from ingest_service.web.routing import HttpError, parsed, refusal, route

Allowed = set[str]  # the tenants that a caller's secret is good for

ACCEPTED = 202
NOT_INGESTED = {"detail": "Lecture unit has not been ingested"}  # Artemis looks for this very sentence
RATE_LIMITED = {"detail": {"errorMessage": "Weaviate is temporarily rate-limited; retry later"}}
DENIED = (403, "not_authorized", "Permission denied")
# Artemis requeues every run when DOWN turns to UP, so only a lost store is DOWN.
MODULES = {"ledger": "DOWN", "index": "DOWN", "sidecar": "DEGRADED", "embedder": "DEGRADED"}


class Webhooks:
    def __init__(
        self,
        credentials: Sequence[Credential],
        rates: RateLimiter,
        health: Health,
        ledger: Ledger,
        intake: Intake,
        edits: Edits,
        census: Census,
        boot_id: str,
    ) -> None:
        self._credentials = credentials
        self._rates = rates
        self._health = health
        self._ledger = ledger
        self._intake = intake
        self._edits = edits
        self._census = census
        self._boot_id = boot_id

    def routes(self) -> list[Route]:
        unit = "courses/{course:int}/lectures/{lecture:int}/lectureUnits/{unit:int}"
        table = [
            ("POST", "webhooks/lectures/ingest", self.ingest),
            ("POST", "webhooks/lectures/delete", self.delete),
            ("POST", "webhooks/lectures/metadata", self.metadata),
            ("POST", "webhooks/lectures/visibility", self.visibility),
            ("POST", "webhooks/faqs/ingest", self.ingest_faq),
            ("POST", "webhooks/faqs/delete", self.delete_faq),
            ("GET", "health/", self.health),
            ("GET", "courses/{course:int}/ingestion-census", self.census),
            ("GET", "faq-census", self.faq_census),
            ("GET", f"{unit}/ingestion-state", self.state),
        ]
        return [
            route(method, f"/api/v1/{path}", partial(self._authenticated, handler))
            for method, path, handler in table
        ]

    async def _authenticated(
        self, handler: Callable[[Request, Allowed], Awaitable[Response]], request: Request
    ) -> Response:
        """Check the secret and the rate before any of the body is read, then call the handler."""
        if not (secret := request.headers.get("Authorization")):
            raise refusal(401, "not_authenticated", "Requires authentication")
        if not (allowed := tenants_of(self._credentials, secret)):
            raise refusal(*DENIED)
        await self._rates.count_call(min(allowed))
        return await handler(request, allowed)

    async def ingest(self, request: Request, allowed: Allowed) -> Response:
        self._intake.check_size(int(request.headers.get("Content-Length", 0)))
        ticket = await self._intake.take_ticket()  # a large deck must not overtake a later, small one
        async with self._intake.unpacked(request.stream()) as (unpacked,):
            if isinstance(unpacked, Malformed):
                raise HttpError(422, {"detail": unpacked.problems})
            settings = _checked(unpacked.job.settings, allowed, "advanced")
            await self._intake.check_models(settings, unpacked)
            await self._intake.accept(unpacked, is_leased=False, ticket=ticket)
        return Response(status_code=ACCEPTED)

    async def delete(self, request: Request, allowed: Allowed) -> Response:
        deletion = await parsed(request, messages.Deletion)
        settings = _checked(deletion.settings, allowed, "advanced")
        units = [unit.key(settings.artemis_base_url) for unit in deletion.pyris_lecture_units]
        return await self._later(settings.recipient(), await self._edits.accept_deletion(units))

    async def metadata(self, request: Request, allowed: Allowed) -> Response:
        update = await parsed(request, messages.MetadataUpdate)
        _tenant(update.base_url, allowed)
        with _rate_limit_as_503():
            return _updated(await self._edits.rename(update.key(update.base_url), update.metadata))

    async def visibility(self, request: Request, allowed: Allowed) -> Response:
        update = await parsed(request, messages.VisibilityUpdate)
        _tenant(update.base_url, allowed)
        with _rate_limit_as_503():
            record, _ = await self._edits.change_visibility(update.key(update.base_url), update.visibility)
        return _updated(record)

    async def ingest_faq(self, request: Request, allowed: Allowed) -> Response:
        job = await parsed(request, messages.FaqJob)
        settings, faq = _checked(job.settings, allowed), job.faq
        await self._intake.check_models(settings)
        write = FaqWrite(
            job.key,
            Faq(faq.question_title, faq.question_answer),
            Metadata(faq.course_name, faq.course_description),
            faq.content_fingerprint,
            is_local_only=settings.is_local_only,
        )
        return await self._later(
            settings.recipient(faq.faq_id, is_faq=True), await self._edits.accept_faq(write)
        )

    async def delete_faq(self, request: Request, allowed: Allowed) -> Response:
        job = await parsed(request, messages.FaqJob)
        recipient = _checked(job.settings, allowed).recipient(job.faq.faq_id, is_faq=True)
        return await self._later(recipient, await self._edits.accept_deletion([job.key]))

    async def health(self, request: Request, allowed: Allowed) -> Response:
        modules = {
            name.title(): _module(_status(problem, when_failing), problem.message)
            if problem
            else _module("UP")
            for name, when_failing in MODULES.items()
            for problem in [self._health.problems.get(name)]
        }
        announced = request.headers.get("X-Artemis-Base-Url")
        if announced and not _is_allowed(announced, allowed):
            modules["Installation"] = _module(
                "WARN", "LECTURE_INGEST_ARTEMIS lacks this base URL for this secret."
            )
        is_healthy = all(module["status"] != "DOWN" for module in modules.values())
        return JSONResponse({"isHealthy": is_healthy, "bootId": self._boot_id, "modules": modules})

    async def census(self, request: Request, allowed: Allowed) -> Response:
        return JSONResponse(await self._census.of_course(_scope(request, _base_url(request), allowed)))

    async def faq_census(self, request: Request, allowed: Allowed) -> Response:
        return JSONResponse(await self._census.of_faqs(_tenant(_base_url(request), allowed)))

    async def state(self, request: Request, allowed: Allowed) -> Response:
        base_url = _base_url(request)
        if not _is_allowed(base_url, allowed):  # on this route, Artemis may encode it twice
            base_url = unquote(base_url)
        is_done = await self._census.is_ingested(_scope(request, base_url, allowed))
        return JSONResponse({"state": "DONE" if is_done else "NOT_STARTED"})

    async def _later(self, recipient: Recipient, edit: PendingEdit) -> Response:
        """Answer now, and leave it to the callback sender to apply the edit and report on it."""
        await self._ledger.write(outbox.add_edit, recipient, edit)
        return Response(status_code=ACCEPTED)


@contextmanager
def _rate_limit_as_503() -> Iterator[None]:
    try:
        yield
    except IndexRateLimited as error:
        raise HttpError(503, RATE_LIMITED) from error


def _updated(record: UnitRecord) -> Response:
    if not record.is_published:
        raise HttpError(404, NOT_INGESTED)
    return Response(status_code=ACCEPTED)


def _is_allowed(base_url: str, allowed: Allowed) -> bool:
    return any(is_tenant(base_url, tenant) for tenant in allowed)


def _tenant(base_url: str, allowed: Allowed) -> str:
    if not _is_allowed(base_url, allowed):
        raise refusal(*DENIED)
    return tenant_of(base_url)


def _checked(settings: messages.RunSettings, allowed: Allowed, *other_variants: str) -> messages.RunSettings:
    """Check a run's tenant and variant. All variants mean the same: the operator chooses the models."""
    _tenant(settings.artemis_base_url, allowed)
    if settings.variant not in (variants := ("default", *other_variants)):
        message = (
            f'Variant "{settings.variant[:100]}" is not available. Available variants: {", ".join(variants)}'
        )
        raise refusal(400, "variant_not_available", message)
    return settings


def _base_url(request: Request) -> str:
    if (base_url := request.query_params.get("base_url")) is None:
        raise HttpError(
            422, {"detail": [{"loc": ["query", "base_url"], "msg": "Field required", "type": "missing"}]}
        )
    return base_url


def _scope(request: Request, base_url: str, allowed: Allowed) -> Scope:
    tenant = _tenant(base_url, allowed)
    if not all(0 < id < 2**63 for id in request.path_params.values()):  # to us, 0 would mean any
        raise HttpError(
            422, {"detail": [{"loc": ["path"], "msg": "Ids are positive", "type": "greater_than"}]}
        )
    return Scope(tenant, *request.path_params.values())


def _status(problem: Failure, when_failing: str) -> str:
    return "DEGRADED" if problem.reason is Reason.INDEX_DAMAGED else when_failing  # that mends itself


def _module(status: str, error: str | None = None) -> dict[str, str | None]:
    return {"status": status, "error": error, "metaData": None}
