"""Reads one page as a student may see it."""

import time
from dataclasses import dataclass, replace

from ingest_service.catalog.pictures import Pictures
from ingest_service.catalog.units import UnitCatalog
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import NO_PAGE, Page, Segment
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger.units import UnitRecord

UNDRAWABLE = (Reason.UNIT_NOT_FOUND, Reason.PDF_PASSWORD_REQUIRED)


@dataclass(frozen=True)
class PageView:
    record: UnitRecord
    page: Page
    speech: list[Segment]
    previous: Page | None
    next: Page | None
    picture: bytes = b""


class Pages:
    def __init__(self, catalog: UnitCatalog, pictures: Pictures) -> None:
        self._catalog = catalog
        self._pictures = pictures

    async def get(self, unit: UnitKey, number: int, section: str, with_picture: bool) -> PageView:
        view = await self._view(unit, number, section)
        while with_picture and number != NO_PAGE:
            try:
                picture = await self._pictures.jpeg(unit.tenant, view.record.live_job or "", number)
            except IngestError as error:
                if error.reason not in UNDRAWABLE:
                    raise
                picture = b""
            # Drawing takes a while, and the page may have been replaced or hidden meanwhile.
            drawn_for, view = view.record.live_job, await self._view(unit, number, section)
            if view.record.live_job == drawn_for:
                return replace(view, picture=picture)
        return view

    async def _view(self, unit: UnitKey, number: int, section: str) -> PageView:
        record, lecture = await self._catalog.released(unit)
        now, times = time.time(), record.settings.times
        hidden, lecture = lecture.hidden_pages(times), lecture.readable(times, now)
        # A document has no page to hide, and loses its text instead.
        shown = [it for it in lecture.pages if (hidden.get(it.number, 0) <= now if it.number else it.text)]
        if not (page := next((page for page in shown if page.number == number), None)):
            # The same answer for a hidden page as for one that does not exist.
            raise IngestError(Reason.PAGE_NOT_FOUND, f"Unit {unit.unit_id} has no readable page {number}.")
        if section:
            return PageView(record, *_section_of(page, section))
        steps = {it.number for it in shown if it.slide == page.slide}
        last_steps = list({it.slide: it for it in shown}.values())
        return PageView(
            record,
            page,
            [segment for segment in lecture.transcript if segment.page in steps],
            next((it for it in reversed(last_steps) if it.slide < page.slide), None),
            next((it for it in last_steps if it.slide > page.slide), None),
        )


def _section_of(document: Page, anchor: str) -> tuple[Page, list[Segment], Page | None, Page | None]:
    """Return a section as a page of its own, with no speech, and the sections before and after it."""
    sections = document.sections
    if (at := next((at for at, it in enumerate(sections) if it.anchor == anchor), None)) is None:
        raise IngestError(
            Reason.PAGE_NOT_FOUND, "The document has no such section. Take `section` from a hit."
        )

    def as_page(at: int) -> Page:
        end = sections[at + 1].start if at + 1 < len(sections) else len(document.text)
        text = document.text[sections[at].start : end].rstrip()
        return Page(NO_PAGE, text=text, sections=(replace(sections[at], start=0),))

    return (
        as_page(at),
        [],
        as_page(at - 1) if at else None,
        as_page(at + 1) if at + 1 < len(sections) else None,
    )
