"""Transactions on the ledger, off the event loop."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from ingest_service.domain.errors import LedgerUnavailable
from ingest_service.domain.events import Event
from ingest_service.ledger.engines import create_engine, lock_number
from ingest_service.ledger.signals import CHANNEL, Signals
from ingest_service.tasks import blocking, uninterrupted

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 4
SLOW_FAILURE_SECONDS = 1.5
# The second is what a PostgreSQL standby answers to a write during a failover.
OUTAGES = (sa.exc.OperationalError, sa.exc.InternalError)


class Transaction:
    def __init__(self, connection: sa.Connection, subscribers: Sequence["Subscriber"]) -> None:
        self._subscribers = subscribers
        self.connection = connection
        self.execute = connection.execute
        self.scalar = connection.scalar
        self.scalars = connection.scalars
        self.now = time.time()
        self._held: set[str] = set()
        self.signals: list[str] = []
        self.afterwards: list[Callable[[], object]] = []  # called only if it commits
        self.is_postgres = connection.dialect.name == "postgresql"

    def serialise(self, name: str) -> None:
        """Wait for other transactions that gave this name. SQLite has one writer anyway."""
        if self.is_postgres and name not in self._held:
            self.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number(name))))
            if not self._held:  # one time for the whole transaction, in the order of its first lock
                self.now = time.time()
            self._held.add(name)

    def signal(self, topic: str) -> None:
        """Tell every replica, once this transaction has committed."""
        self.signals.append(topic)

    def emit(self, event: Event) -> None:
        """Give an event to each subscriber, inside this transaction."""
        for subscriber in self._subscribers:
            subscriber(self, event)

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)


Subscriber = Callable[[Transaction, Event], None]


class Ledger:
    def __init__(self, url: str) -> None:
        self.url = url
        self.signals = Signals()
        self.subscribers: list[Subscriber] = []
        self._outage = (0.0, "")  # until when calls are refused untried, and why
        self.is_postgres = not url.startswith("sqlite")
        self.engine = create_engine(url, pool_size=2 * THREADS)
        self._readers = ThreadPoolExecutor(THREADS, "ledger-read")
        # Waiting in this pool is quicker than sleeping in SQLite's busy handler.
        self._writers = ThreadPoolExecutor(THREADS if self.is_postgres else 1, "ledger-write")

    async def read(
        self, query: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query. Each statement sees the latest commit, so read what belongs together in one."""
        result, _ = await blocking(self._run, query, args, kwargs, False, pool=self._readers)
        return result

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a transaction. Once begun, it commits and signals even if the caller is cancelled."""

        async def commit() -> Any:
            result, topics = await blocking(self._run, change, args, kwargs, True, pool=self._writers)
            for topic in topics:
                self.signals.deliver(topic)
            return result

        return await uninterrupted(commit())

    async def erase_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds what was deleted."""

        def truncate() -> None:
            with self.noticing_outages(), self.engine.connect() as connection:
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise LedgerUnavailable("a long read keeps its log from being erased")

        if not self.is_postgres:
            await blocking(truncate, pool=self._writers)

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self.engine.dispose()

    def _run(self, body: Any, args: Any, kwargs: Any, writes: bool) -> tuple[Any, list[str]]:
        with self.noticing_outages(), self.engine.begin() as connection:
            if writes and not self.is_postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            transaction = Transaction(connection, self.subscribers)
            result = body(transaction, *args, **kwargs)
            if self.is_postgres and transaction.signals:
                payload = " ".join([self.signals.sender, *transaction.signals])
                connection.execute(sa.select(sa.func.pg_notify(CHANNEL, payload)))
        for call in transaction.afterwards:
            call()
        return result, transaction.signals

    @contextmanager
    def noticing_outages(self) -> Iterator[None]:
        """Raise `LedgerUnavailable` in place of the driver's errors about a lost database."""
        began_at = time.monotonic()
        if began_at < self._outage[0]:
            raise LedgerUnavailable(self._outage[1])
        try:
            yield
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated or isinstance(error, OUTAGES):
                # If failing was slow, the calls that queued up meanwhile must not each wait as long.
                now, cause = time.monotonic(), str(error.orig).partition("\n")[0]
                if now - began_at >= SLOW_FAILURE_SECONDS:
                    self._outage = (now + SLOW_FAILURE_SECONDS, cause)
                raise LedgerUnavailable(cause) from error
            raise
