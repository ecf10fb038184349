"""Notices a course whose index is missing or corrupt, and has it written again from the ledger."""

import logging
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar

from ingest_service.domain.errors import IndexDamaged
from ingest_service.domain.unit import UnitKey
from ingest_service.index.base import Index
from ingest_service.jobs.reaper import Reaper
from ingest_service.ledger import units
from ingest_service.ledger.database import Ledger
from ingest_service.tasks import uninterrupted

T = TypeVar("T")

logger = logging.getLogger(__name__)

COURSES_AT_ONCE = 25


class Rebuilder:
    def __init__(self, ledger: Ledger, index: Index, reaper: Reaper) -> None:
        self._ledger = ledger
        self._index = index
        self._reaper = reaper
        self._unchecked: list[UnitKey] = []
        self._discards = 0
        self._is_rebuilding = False  # so that a search need not ask the ledger

    async def check(self) -> None:
        """Check the next few courses, and raise `IndexDamaged` for as long as any is being rebuilt."""
        self._unchecked = self._unchecked or await self._ledger.read(units.one_of_each_course)
        due, self._unchecked = self._unchecked[:COURSES_AT_ONCE], self._unchecked[COURSES_AT_ONCE:]
        for unit in due:
            try:
                await self._index.check(unit)
            except IndexDamaged:
                if await self._ledger.read(units.is_course_indexed, unit):  # or it is being rebuilt
                    await self._discard(unit)
        discards, lost = self._discards, await self._ledger.read(units.lost)
        self._is_rebuilding = bool(lost) or discards != self._discards
        if lost:
            raise IndexDamaged(lost[0])

    async def when_whole(self, tenant: str, courses: Collection[int], read: Callable[[], Awaitable[T]]) -> T:
        """Read the index of these courses, or of all if none is given. Rebuild first what is damaged."""
        damaged: set[int] = set()
        while True:
            for unit in await self._ledger.read(units.lost) if self._is_rebuilding else ():
                if unit.tenant == tenant and (not courses or unit.course_id in courses):
                    await self._reaper.repair(unit)
            try:
                return await read()
            except IndexDamaged as error:
                if error.unit.course_id in damaged:  # rebuilding did not help
                    raise
                damaged.add(error.unit.course_id)
                await self._discard(error.unit)

    async def _discard(self, unit: UnitKey) -> None:
        async def discard() -> None:
            await self._index.discard(unit)
            await self._ledger.write(units.mark_course_lost, unit)
            self._discards, self._is_rebuilding = self._discards + 1, True

        logger.warning("The index of course %d of %s is damaged; rebuilding it", unit.course_id, unit.tenant)
        await uninterrupted(discard())
