"""What a page is given: the service's parts, and a signed-in request with its checked values."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ingest_service.blobs import Blobs
from ingest_service.catalog.outline import Outline
from ingest_service.catalog.pictures import Pictures
from ingest_service.catalog.units import UnitCatalog
from ingest_service.catalog.versions import Versions
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.paging import LARGEST
from ingest_service.domain.unit import LAST_SECOND, Scope, UnitKey, tenant_of
from ingest_service.jobs.admission import Admission
from ingest_service.jobs.edits import Edits
from ingest_service.jobs.records import JobRecords
from ingest_service.jobs.restoring import Restorer
from ingest_service.ledger.units import UnitRecord
from ingest_service.observe.health import Health
from ingest_service.search.searcher import Searcher
from ingest_service.web.console.rendering import rendered
from ingest_service.web.routing import small_body

IDS = ("course", "lecture", "unit")
MAX_NAME = 300


@dataclass(frozen=True)
class Backend:
    """The parts of the service that the pages call."""

    admission: Admission
    blobs: Blobs
    records: JobRecords
    edits: Edits
    restorer: Restorer
    catalog: UnitCatalog
    outline: Outline
    versions: Versions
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
        return whole_number(name, self.text(name))

    async def record(self) -> UnitRecord:
        """Return the unit that the path names."""
        course, lecture, unit = map(self.number, IDS)
        if record := await self.backend.catalog.record(UnitKey(self.base_url, course, lecture, unit)):
            return record
        raise no_such_unit()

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

    def done(self, url: str) -> Response:
        """Answer a form with the page to show next."""
        return JSONResponse({"next": url}) if wants_json(self.request) else RedirectResponse(url, 303)


def no_such_unit() -> IngestError:
    return IngestError(Reason.UNIT_NOT_FOUND, "There is no such unit. Look for it by name under Units.")


def wants_json(request: Request) -> bool:
    return "application/json" in request.headers.get("Accept", "")


async def form_of(request: Request) -> Mapping[str, str]:
    return dict(parse_qsl((await small_body(request)).decode(errors="replace")))


def whole_number(name: str, text: str) -> int:
    text = text.strip() or "0"
    if not re.fullmatch("[0-9]{1,19}", text) or int(text) > LARGEST:
        raise invalid(f"The {name} must be a whole number of at most 18 digits.")
    return int(text)


def name_from(text: str) -> str:
    if (
        len(name := "".join(it for it in " ".join(text.split()) if unicodedata.category(it) != "Cc"))
        > MAX_NAME
    ):
        raise invalid(f"A name has at most {MAX_NAME} characters.")
    return name


def moment(text: str) -> float:
    """Parse an ISO time to epoch seconds. Without an offset it is UTC, and "never" is the end of time."""
    if text in ("", "never"):
        return LAST_SECOND if text else 0
    try:
        time = datetime.fromisoformat(text)
        return min(max(0, math.ceil(time.replace(tzinfo=time.tzinfo or UTC).timestamp())), LAST_SECOND)
    except (ValueError, OverflowError):
        raise invalid("That is not a date and time before the year 10000.") from None
