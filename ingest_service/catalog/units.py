"""Reads units from the ledger, which holds exactly one version of each."""

import time
from collections.abc import Collection, Sequence

from ingest_service.domain import paging
from ingest_service.domain.lecture import Lecture
from ingest_service.domain.unit import Scope, UnitKey, no_content
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.units import UnitRecord

FIRST = (0, 0, 0)  # before every course, lecture and unit


class UnitCatalog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def get(self, unit: UnitKey, include_hidden: bool) -> tuple[UnitRecord, Lecture]:
        live = await self._ledger.read(units.live_lecture, unit)
        if live is None:
            raise no_content(unit)
        record, lecture = live
        return record, lecture if include_hidden else lecture.readable(record.settings.times, time.time())

    async def released(self, unit: UnitKey) -> tuple[UnitRecord, Lecture]:
        """Return a unit with all its content. One that is not released yet does not exist."""
        record, lecture = await self.get(unit, include_hidden=True)
        if record.settings.times.release_at > time.time():
            raise no_content(unit)
        return record, lecture

    async def released_page(
        self, scope: Scope, courses: Collection[int], token: str, size: int
    ) -> paging.Listing[UnitRecord]:
        """List the units that students can read, in these courses or in all."""
        records = await self._ledger.read(units.listed, scope, paging.position(token, FIRST), None)
        found = [
            record
            for record in records
            if record.publication
            and record.settings.times.release_at <= time.time()
            and (not courses or record.unit.course_id in courses)
        ]
        return paging.listing(found[: size + 1], size, lambda record: record.unit.ids)

    async def hashes(self, records: Sequence[UnitRecord]) -> list[list[str]]:
        """Return the hashes of the files that were uploaded for each unit's newest job."""
        ids = [record.owner or record.live_job or "" for record in records]
        orders = await self._ledger.read(jobs.orders, ids)
        return [[it.sha256 for it in orders[id].sources if it.sha256] if id in orders else [] for id in ids]

    async def page(self, scope: Scope, token: str, size: int) -> paging.Listing[UnitRecord]:
        found = await self._ledger.read(units.listed, scope, paging.position(token, FIRST), size + 1)
        return paging.listing(found, size, lambda record: record.unit.ids)

    async def record(self, unit: UnitKey) -> UnitRecord | None:
        return await self._ledger.read(units.find, unit)
