"""The durable queue, on DBOS.

An entry in the queue names a unit, not a job. Its DBOS workflow runs the unit's waiting job, and then
each successor until the unit has none, so a replacement inherits the loser's slot. The ledger decides
which job that is, so an entry too many does no harm.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from ingest_service.domain.errors import LedgerUnavailable
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import signals
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.engines import create_engine, one_replica_at_a_time
from ingest_service.tasks import blocking

APPLICATION = "lecture-ingest"
# Pinned: DBOS would derive one from the code, and an upgrade would strand what is queued.
VERSION = "1"
# Stored with every entry, so they cannot be renamed.
QUEUE, WORKFLOW, STEP = "turns", "turn", "run"
POLL_SECONDS = 0.5
POOL_SIZE = 4
# DBOS counts a workflow as running for a moment after it has returned.
WAKE_DELAYS = (0.004, 0.015, 0.05, 0.15)
FINISHED = ["SUCCESS", "ERROR"]
CLEANED_AT_ONCE = 1000
RECORD_SECONDS = 2


class Queue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._client = DBOSClient(
            system_database_engine=ledger.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    async def create(self, slots: int) -> None:
        """Create the queue. Each tenant is a partition, and a free slot goes to a random one with work."""

        def register() -> None:
            # DBOS has a lock of its own, but that belongs to a session, which a pooler does not keep.
            with one_replica_at_a_time(self._ledger.engine, "queue migration"):
                DBOS.migrate(self._ledger.url)
            if slots:
                self._client.register_queue(
                    QUEUE,
                    worker_concurrency=slots,
                    partition_worker_concurrency=slots,
                    polling_interval_sec=POLL_SECONDS,
                )

        await blocking(register)

    def add(self, tx: Transaction, unit: UnitKey, priority: int = 0, delay_seconds: float = 0) -> None:
        options: EnqueueOptions = {
            # On SQLite, DBOS keeps whole seconds, and orders the entries of one second by their ids.
            "workflow_id": f"{time.time_ns():020}-{uuid.uuid4().hex}",
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "app_version": VERSION,
            "queue_partition_key": unit.tenant,
            "priority": priority + 1,
        }
        if delay_seconds:
            options["delay_seconds"] = delay_seconds
        self._client.enqueue_in_transaction(tx.connection, options, asdict(unit))
        tx.signal(signals.WORK_QUEUED)

    @asynccontextmanager
    async def served_by(
        self, replica: str, run_unit: Callable[[UnitKey], Awaitable[object]]
    ) -> AsyncIterator[None]:
        """Call `run_unit` for entries of the queue, on this event loop. There is one DBOS per process."""
        loop = asyncio.get_running_loop()
        serving = True

        def wake() -> None:
            if serving:
                DBOS.wake_queue(QUEUE)

        @DBOS.step(name=STEP)
        async def run(unit: dict[str, Any]) -> None:
            await run_unit(UnitKey(**unit))

        @DBOS.workflow(name=WORKFLOW)
        async def workflow(unit: dict[str, Any]) -> None:
            await run(unit)
            for delay in WAKE_DELAYS:
                loop.call_later(delay, wake)

        engine = create_engine(self._ledger.url, POOL_SIZE) if self._ledger.is_postgres else None
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._ledger.url,
                "application_version": VERSION,
                "executor_id": replica,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "run_migrations": False,
                "notification_listener_polling_interval_sec": 0.2,  # stopping waits for one poll
                "sys_db_pool_size": POOL_SIZE,
                "system_database_engine": engine,
                "use_listen_notify": False,  # we use none of its notifications
                "log_level": logging.getLevelName(logging.ERROR),
            }
        )
        try:
            DBOS.launch()
            with self._ledger.signals.listening(signals.WORK_QUEUED, wake):
                wake()
                yield
        finally:
            serving = False
            await self._until_recorded(replica)
            await blocking(lambda: DBOS.destroy(destroy_registry=True))
            if engine:
                engine.dispose()
            loop.set_default_executor(ThreadPoolExecutor())  # DBOS had put in its own

    async def _until_recorded(self, replica: str) -> None:
        """Give DBOS time to record the workflows that have just returned. Others are recovered later."""
        with suppress(TimeoutError, LedgerUnavailable):
            async with asyncio.timeout(RECORD_SECONDS):
                while await self._list(status="PENDING", executor_id=replica):
                    await asyncio.sleep(0.02)

    async def recover_all_but(self, replicas: Callable[[], Awaitable[Collection[str]]]) -> None:
        """Give the entries that dead replicas had taken back to the queue."""
        taken = await self._list(status="PENDING")
        if dead := {it.executor_id for it in taken} - {*await replicas()}:
            await self._call(DBOS.recover_workflows, list(dead))
            DBOS.wake_queue(QUEUE)

    async def forget_finished(self, before: float) -> None:
        until = datetime.fromtimestamp(before, UTC).isoformat()
        while done := await self._list(status=FINISHED, completed_before=until, limit=CLEANED_AT_ONCE):
            await self._call(self._client.delete_workflows, [it.workflow_id for it in done])

    async def _list(self, **filters: Any) -> list[Any]:
        return await self._call(self._client.list_workflows, load_input=False, load_output=False, **filters)

    async def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self._ledger.noticing_outages():
            return await blocking(lambda: method(*arguments, **options))
