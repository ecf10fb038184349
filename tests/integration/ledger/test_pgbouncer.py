"""The ledger behind a real PgBouncer, in session and in transaction mode."""

import asyncio
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from ingest_service.domain.errors import LedgerUnavailable
from ingest_service.jobs.queue import Queue
from ingest_service.ledger import migrations, units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.engines import one_replica_at_a_time
from tests.support.api import UNIT, Job, connected
from tests.support.media import pdf
from tests.support.postgres import PGBOUNCER, PgBouncer
from tests.support.processes import Server, until

pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")


@pytest.fixture(params=["session", "transaction"])
def pooler(request, postgres):
    with PgBouncer(postgres, request.param) as pooler:
        yield pooler


@pytest.fixture
def url(pooler, postgres):
    return pooler.pooled(postgres.new_database())


async def test_one_replica_supersedes_another_s_job(url, start, toys, tmp_path):
    worker = await start(ledger_url=url)
    with Server("serve", tmp_path / "data", sidecar=toys.address, ledger_url=url, role="api") as server:
        async with connected(server.address) as front:
            toys.hold("describe")
            old = await front.start(pdf("old"))
            await toys.until_busy("describe")
            await front.publish(pdf("new", 12, figures=False))

            assert (await old.finished()).state == Job.SUPERSEDED
            assert await front.topics() == await worker.topics() == {"new"}


async def test_replicas_that_start_together_migrate_once(url):
    async def start_up():
        with closing(Ledger(url)) as ledger:
            await ledger.write(migrations.migrate)
            await Queue(ledger).create(slots=2)
            return await ledger.read(
                lambda tx: tx.scalar(sa.text("SELECT count(*) FROM dbos.dbos_migrations"))
            )

    assert await asyncio.gather(*(start_up() for _ in range(3))) == [1, 1, 1]


async def test_a_replica_that_waits_to_migrate_keeps_no_transaction_open(postgres):
    """The migrating one builds indexes concurrently, and would wait for that transaction for ever."""
    with closing(Ledger(postgres.new_database())) as ledger:
        commits = []
        sa.event.listen(ledger.engine, "commit", commits.append)
        waiting = one_replica_at_a_time(ledger.engine, "test")
        with one_replica_at_a_time(ledger.engine, "test"):
            entering = asyncio.create_task(asyncio.to_thread(waiting.__enter__))
            await until(lambda: len(commits) >= 2, seconds=20)
            assert not entering.done()
        await entering
        waiting.__exit__(None, None, None)


async def test_a_stalled_transaction_loses_its_locks(url):
    has_lock, wake_up = threading.Event(), threading.Event()

    def stall(tx):
        units.for_update(tx, UNIT)
        has_lock.set()
        wake_up.wait(60)

    with closing(Ledger(url)) as ledger:
        await ledger.write(migrations.migrate)
        stalled = asyncio.create_task(ledger.write(stall))
        await until(has_lock.is_set)
        await ledger.write(units.for_update, UNIT)

        assert not stalled.done()
        wake_up.set()
        with pytest.raises(LedgerUnavailable):
            await stalled


async def test_signals_arrive_through_a_connection_of_their_own(postgres, serve):
    direct, heard = postgres.new_database(), asyncio.Event()
    with PgBouncer(postgres, "transaction") as pooler, closing(Ledger(pooler.pooled(direct))) as other:
        async with serve(ledger_url=pooler.pooled(direct), ledger_listen_url=direct) as api:

            async def is_heard():
                await other.write(lambda tx: tx.signal("topic"))
                return heard.is_set()

            with api.service.ledger.signals.listening("topic", heard.set):
                await until(is_heard)
