"""The search page."""

from starlette.responses import Response

from ingest_service.api import requests
from ingest_service.catalog.outline import courses_of
from ingest_service.domain.unit import Scope
from ingest_service.search.candidates import Where
from ingest_service.search.ranking import ANSWERS
from ingest_service.web.console.requests import PageRequest

HITS = 20


async def search(asked: PageRequest) -> Response:
    query, found, ids = asked.text("q"), None, asked.scope
    if query.strip():
        where = Where(asked.tenant, {ids.course_id} - {0}, ids.lecture_id, {ids.unit_id} - {0})
        found = await asked.backend.searcher.search(
            where, requests.text("query", query, requests.MAX_QUERY), HITS
        )
    entries = await asked.backend.outline.entries(Scope(asked.tenant))
    courses = courses_of(entry for entry in entries if entry.live_job)
    return await asked.page("search", query=query, found=found, courses=courses, answers_from=ANSWERS)
