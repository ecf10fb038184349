"""The state of each part, probed in the background so that asking for it never waits."""

import logging
from collections.abc import Awaitable, Callable, Mapping

from ingest_service.domain.errors import Failure, IngestError, internal
from ingest_service.tasks import task_group

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2


class Health:
    def __init__(self, probes: Mapping[str, Callable[[], Awaitable[object]]]) -> None:
        self._probes = probes
        self.problems: dict[str, Failure | None] = {}
        self.listeners: list[Callable[[], Awaitable[None]]] = []

    async def check(self) -> None:
        async with task_group() as group:
            for name in self._probes:
                group.create_task(self._check(name))

    async def _check(self, name: str) -> None:
        try:
            await self._probes[name]()
            self.problems[name] = None
        except IngestError as error:
            self.problems[name] = error.failure
        except Exception as error:  # or the part would keep its last state, which may be "up"
            logger.exception("The health check of the %s failed", name)
            self.problems[name] = internal(error)
        for listener in self.listeners:
            await listener()
