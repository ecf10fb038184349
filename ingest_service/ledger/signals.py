"""Wakes the tasks that wait for a commit, on every replica.

A signal can be lost, so whoever waits for one also polls.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import psycopg

from ingest_service.retries import FOR_STORE, retry

CHANNEL = "lecture_ingest"

WORK_QUEUED = "queue"


def job_changed(job_id: str) -> str:
    return f"changed:{job_id}"


def job_stopped(job_id: str) -> str:
    return f"stopped:{job_id}"


class Signals:
    def __init__(self) -> None:
        self.sender = uuid.uuid4().hex
        self._listeners: dict[str, list[Callable[[], object]]] = {}

    @contextmanager
    def listening(self, topic: str, listener: Callable[[], object]) -> Iterator[None]:
        listeners = self._listeners.setdefault(topic, [])
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[topic]

    def deliver(self, topic: str) -> None:
        for listener in self._listeners.get(topic, ()):
            listener()

    async def relay(self, postgres_url: str) -> None:
        """Deliver other replicas' signals, for ever."""
        await retry(partial(self._listen, postgres_url), psycopg.Error, FOR_STORE)

    async def _listen(self, postgres_url: str) -> None:
        async with await psycopg.AsyncConnection.connect(
            postgres_url, autocommit=True, connect_timeout=2, keepalives_idle=10
        ) as connection:
            await connection.execute(f"LISTEN {CHANNEL}")
            async for notice in connection.notifies():
                sender, _, topics = notice.payload.partition(" ")
                if sender != self.sender:  # our own were delivered at the commit
                    for topic in topics.split():
                        self.deliver(topic)
