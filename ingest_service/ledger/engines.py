"""Connections to the ledger's database.

On PostgreSQL, nothing here outlasts a transaction: no start-up option, session setting or prepared
statement. So a pooler such as PgBouncer may give each transaction to another server connection.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

# A replica that stalls inside a transaction must not keep its locks.
IDLE_IN_TRANSACTION = "SET LOCAL idle_in_transaction_session_timeout = '3s'"
IDLE_WHILE_MIGRATING = "SET LOCAL idle_in_transaction_session_timeout = '5min'"


def create_engine(url: str, pool_size: int) -> sa.Engine:
    if url.startswith("sqlite"):
        engine = sa.create_engine(url, pool_size=pool_size, hide_parameters=True)
        sa.event.listen(engine, "connect", lambda connection, _: configure_sqlite(connection))
        return engine
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 2, "tcp_user_timeout": 5000},
        pool_size=pool_size,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    sa.event.listen(engine, "begin", _limit_idle_time)
    return engine


def configure_sqlite(connection: Any) -> None:
    connection.isolation_level = None
    # FULL: after a power cut, the ledger must not forget a commit that the index has acted on.
    for pragma in ("busy_timeout=10000", "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def lock_number(name: str) -> int:
    """Return the key of the advisory lock with this name."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


@contextmanager
def one_replica_at_a_time(engine: sa.Engine, name: str) -> Iterator[None]:
    """Hold a lock while the block changes the schema through connections of its own. This blocks."""
    if engine.dialect.name != "postgresql":
        yield
        return
    attempt = f"SELECT pg_try_advisory_xact_lock({lock_number(name)})"
    while True:
        # A transaction for each try: the holder's CREATE INDEX CONCURRENTLY waits for ours to end.
        with engine.begin() as connection:
            connection.exec_driver_sql(IDLE_WHILE_MIGRATING)
            if connection.exec_driver_sql(attempt).scalar():
                yield
                return
        time.sleep(0.1)


def _limit_idle_time(connection: sa.Connection) -> None:
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql(IDLE_IN_TRANSACTION)


@sa.event.listens_for(sa.Engine, "do_connect")  # every engine, since DBOS makes its own to migrate
def _prepare_nothing(dialect: sa.Dialect, record: object, arguments: object, options: dict[str, Any]) -> None:
    if dialect.driver == "psycopg":
        options["prepare_threshold"] = None
