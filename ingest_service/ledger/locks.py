"""Each unit's lock: a lease in the ledger with a fencing number."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from ingest_service.domain.errors import LedgerUnavailable, Lost
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import replicas, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.units import UnitRecord
from ingest_service.retries import FOR_LOCK, FOR_STORE, retry
from ingest_service.tasks import KeyedLocks, uninterrupted

P = ParamSpec("P")
T = TypeVar("T")

LEADER_SECONDS = 1800

_ISSUER = object()


class _Held(Exception):
    """Another replica holds the lease."""


class Permit:
    """Proof of holding a unit's lock. The index can be written only with one."""

    def __init__(self, issuer: object, ledger: Ledger, unit: UnitKey, fence: int, expires: float) -> None:
        if issuer is not _ISSUER:
            raise TypeError("Only UnitLocks.hold hands out permits.")
        self.unit = unit
        self._ledger = ledger
        self._fence = fence
        self._expires = expires

    def check(self) -> None:
        """Raise `Lost` if the lease has run out. Call it before each write to the index."""
        if time.time() >= self._expires:
            raise Lost

    async def fenced(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a ledger transaction, or raise `Lost` if someone else has taken the lock since."""

        def guarded(tx: Transaction) -> T:
            if units.for_update(tx, self.unit).fence != self._fence:
                raise Lost
            return change(tx, *args, **kwargs)

        self.check()
        return await self._ledger.write(guarded)

    def _release(self, tx: Transaction) -> None:
        self._expires = 0
        if units.for_update(tx, self.unit).fence == self._fence:
            units.change(tx, self.unit, lock_holder=None, locked_until=0)
        else:  # we stalled, and may have written behind the new holder's back
            units.check_soon(tx, self.unit)


class UnitLocks:
    def __init__(self, ledger: Ledger, replica: str, lease_seconds: float) -> None:
        self._ledger = ledger
        self._replica = replica
        self._lease_seconds = lease_seconds
        self.local = KeyedLocks()

    async def transact(self, unit: UnitKey, change: Callable[[Transaction, UnitRecord], T]) -> T:
        """Run one transaction while nobody holds the unit's lock."""
        async with self.local[unit.key]:
            return await self._when_free(unit, change)

    @asynccontextmanager
    async def hold(self, unit: UnitKey) -> AsyncIterator[Permit]:
        """Hold the unit's lock for the block, and yield the permit to write its rows."""
        permit = None

        def lease(tx: Transaction, record: UnitRecord) -> Permit:
            nonlocal permit  # so that a caller who is cancelled right now still releases it
            expires = tx.now + self._lease_seconds
            units.change(tx, unit, lock_holder=self._replica, locked_until=expires)
            permit = Permit(_ISSUER, self._ledger, unit, record.fence + 1, expires)
            return permit

        async with self.local[unit.key]:
            try:
                yield await self._when_free(unit, lease)
            finally:
                if permit:
                    await uninterrupted(self._release(permit))

    async def release_abandoned(self) -> None:
        """Release our leases that an outage left behind. Other replicas would wait for them to run out."""
        for unit in await self._ledger.read(units.locked_by, self._replica):
            if not self.local[unit.key].locked():
                await self.transact(unit, lambda tx, _: None)  # taking the lock replaces our own lease

    async def _release(self, permit: Permit) -> None:
        with suppress(LedgerUnavailable):  # see `release_abandoned`
            await self._ledger.write(permit._release)
        permit._expires = 0

    async def _when_free(self, unit: UnitKey, change: Callable[[Transaction, UnitRecord], T]) -> T:
        def attempt(tx: Transaction) -> T:
            record = units.for_update(tx, unit)
            if record.locked_until > tx.now and record.lock_holder != self._replica:
                raise _Held
            units.change(tx, unit, fence=record.fence + 1, lock_holder=None, locked_until=0)
            return change(tx, record)

        return await retry(partial(self._ledger.write, attempt), _Held, FOR_LOCK)


@asynccontextmanager
async def leading(ledger: Ledger, duty: str, replica: str) -> AsyncIterator[None]:
    """Wait until no other living replica is inside such a block for `duty`, or for a long time at most."""

    async def lead() -> None:
        if not await ledger.write(replicas.is_leader, duty, replica):
            raise _Held

    try:
        with suppress(_Held):  # an outage may have kept the leader from resigning
            await retry(lead, _Held, FOR_STORE, seconds=LEADER_SECONDS)
        yield
    finally:
        with suppress(LedgerUnavailable):
            await ledger.write(replicas.resign, duty, replica)
