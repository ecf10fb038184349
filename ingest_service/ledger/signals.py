"""Wakes the tasks that wait for a commit, on every replica.

A signal can be lost, so whoever waits for one also polls.
"""

import asyncio
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg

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
        while True:
            with suppress(psycopg.Error):
                async with await psycopg.AsyncConnection.connect(
                    postgres_url, autocommit=True, connect_timeout=2, keepalives_idle=10
                ) as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    async for notice in connection.notifies():
                        sender, *topics = notice.payload.split()
                        for topic in topics if sender != self.sender else ():
                            self.deliver(topic)
            await asyncio.sleep(0.2)
