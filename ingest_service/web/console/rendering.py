"""Templates, in which every value is escaped, and the headers that keep other sites out."""

import time
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from starlette.responses import HTMLResponse

from ingest_service.domain.report import STAGES
from ingest_service.domain.unit import LAST_SECOND, UnitKey
from ingest_service.tasks import blocking

COLOURS = 8  # as many as the style sheet has
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def rendered(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    values |= {"here": template, "now": time.time()}
    html = await blocking(lambda: _templates().get_template(f"{template}.html").render(values))
    return HTMLResponse(html, status)


def unit_url(unit: UnitKey) -> str:
    return f"/console/units/{unit.course_id}/{unit.lecture_id}/{unit.unit_id}"


@cache
def _templates() -> Any:
    import jinja2  # most services never show a page

    from ingest_service.web.console import markup

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"STAGES": STAGES, "NEVER": LAST_SECOND, "unit_url": unit_url}
    templates.filters |= {"markdown": markup.markdown, "marked": markup.marked}
    templates.filters |= {"date": _date, "clock": _clock, "duration": _duration, "colour": _colour}
    return templates


def _date(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds))).removeprefix("0:")


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.2f} s"
        if seconds < 10
        else f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
    )


def _colour(page: int) -> str:
    return f"colour-{page % COLOURS}" if page else "colour-none"
