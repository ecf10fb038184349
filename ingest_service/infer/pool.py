"""All the sidecars behind some names, and which of them takes the next call.

gRPC's own balancing looks a name up again only when a connection breaks, so it would never find a
sidecar that was added.
"""

import asyncio
import logging
import random
import socket
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from grpc import StatusCode
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from inference_sidecar.connection import connect
from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, ModelReplaced, Reason
from ingest_service.infer.base import FAILURES
from ingest_service.network import host_and_port, joined_address
from ingest_service.observe import metrics
from ingest_service.tasks import blocking, in_background, repeat, task_group

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 0.5
PROBE_SECONDS = 2
SLOW = str(StatusCode.DEADLINE_EXCEEDED)
NO_SUCH_NAME = (socket.EAI_NONAME, socket.EAI_NODATA)


@dataclass(eq=False)
class Sidecar:
    client: InferenceServerClient
    is_ready: bool = False
    is_reserved: bool = False  # for one call alone. Only urgent ones may join it
    calls: Counter[tuple[Model, bool]] = field(default_factory=Counter)  # by model and urgency
    identities: dict[Model, str] = field(default_factory=dict)  # as it last named them


class Pool:
    def __init__(self, names: Sequence[str], tls: Path | None, wait_seconds: float) -> None:
        self._listed: dict[str, set[str]] = {name: set() for name in names}
        self._tls = tls
        self._wait_seconds = wait_seconds
        self._sidecars: dict[str, Sidecar] = {}
        self._changed = asyncio.Event()
        self._embedding_queue = asyncio.Lock()
        self._announced = 1

    @property
    def ready(self) -> list[Sidecar]:
        return [sidecar for sidecar in self._sidecars.values() if sidecar.is_ready]

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        try:
            await self._refresh()
            async with in_background(repeat(self._refresh, REFRESH_SECONDS)):
                yield
        finally:
            for sidecar in self._sidecars.values():
                await sidecar.client.close()

    @asynccontextmanager
    async def borrowed(self, model: Model, identity: str | None, urgent: bool) -> AsyncIterator[Sidecar]:
        """Yield the least busy sidecar that has this very model, or any model if `identity` is None."""
        # So that a query waits for one batch of ingestion at most.
        is_alone = model is Model.EMBED and bool(identity) and not urgent

        def choice() -> Sidecar | None:
            able = self._able(model, identity)
            free = [
                it
                for it in able
                if not (is_alone and it.calls[model, False]) and (urgent or not it.is_reserved)
            ]
            random.shuffle(free)  # other replicas choose too
            return min(free, key=lambda it: (it.calls[model, urgent], it.calls.total()), default=None)

        async with self._embedding_queue if is_alone else nullcontext():
            sidecar = await self._until(choice, 0 if urgent else self._wait_seconds)
            sidecar.calls[model, urgent] += 1
        try:
            yield sidecar
        finally:
            sidecar.calls[model, urgent] -= 1
            self._notify()

    @asynccontextmanager
    async def reserved(self, model: Model, identity: str | None) -> AsyncIterator[Sidecar]:
        """Yield a sidecar on which this replica's other jobs have no call. One caller at a time may ask."""

        def least_busy() -> Sidecar:
            return min(self._able(model, identity), key=lambda it: it.calls.total())

        while True:
            sidecar = await self._until(least_busy, self._wait_seconds)
            sidecar.is_reserved = True
            sidecar.calls[model, False] += 1
            try:
                while sum(count for (_, urgent), count in sidecar.calls.items() if not urgent) > 1:
                    await self._changed.wait()
                if sidecar.is_ready:  # or one of those calls took it down
                    yield sidecar
                    return
            finally:
                sidecar.is_reserved = False
                sidecar.calls[model, False] -= 1
                self._notify()

    def mark(self, sidecar: Sidecar, is_ready: bool) -> None:
        if sidecar.is_ready != is_ready:
            sidecar.is_ready, sidecar.identities = is_ready, {}
            self._notify()

    def unavailable(self) -> IngestError:
        return IngestError(
            Reason.SIDECAR_UNAVAILABLE,
            f"No sidecar answers at {', '.join(self._listed)}. Run `lecture-ingest doctor`, then try again.",
        )

    def _able(self, model: Model, identity: str | None) -> list[Sidecar]:
        able = [it for it in self.ready if not identity or it.identities.get(model, identity) == identity]
        if not able:
            raise ModelReplaced(FAILURES[model], f"The {model} model was replaced meanwhile. Try again.")
        return able

    async def _until(self, choice: Callable[[], Sidecar | None], patience: float) -> Sidecar:
        while True:
            if not self.ready:
                await self._until_any_is_ready(patience)
            if sidecar := choice():
                return sidecar
            await self._changed.wait()

    async def _until_any_is_ready(self, patience: float) -> None:
        if not patience:
            raise self.unavailable()
        try:
            with metrics.calls_waiting.track_inprogress():
                async with asyncio.timeout(patience):
                    while not self.ready:
                        await self._changed.wait()
        except TimeoutError:
            raise self.unavailable() from None

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _refresh(self) -> None:
        for name in self._listed:
            try:
                self._listed[name] = await blocking(addresses_of, name)
            except socket.gaierror as error:
                if error.errno in NO_SUCH_NAME:  # else DNS itself failed, and its last answer stands
                    self._listed[name] = set()
        listed = {address for addresses in self._listed.values() for address in addresses}
        for address in listed - self._sidecars.keys():
            self._sidecars[address] = Sidecar(connect(address, self._tls))
        for address in self._sidecars.keys() - listed:  # it is draining, and may finish what it has
            self.mark(sidecar := self._sidecars[address], False)
            if not sidecar.calls.total():
                await self._sidecars.pop(address).client.close()
        async with task_group() as group:
            for address in listed:
                group.create_task(self._probe(self._sidecars[address]))
        metrics.sidecars.set(count := len(self.ready))
        if count != self._announced:
            logger.info("Sidecars that answer at %s: %d", ", ".join(self._listed), count)
            self._announced = count

    async def _probe(self, sidecar: Sidecar) -> None:
        try:
            self.mark(sidecar, await sidecar.client.is_server_ready(client_timeout=PROBE_SECONDS))
        except InferenceServerException as error:
            if error.status() != SLOW:  # it may only be busy; if it is gone, keepalive will tell
                self.mark(sidecar, False)


def addresses_of(name: str) -> set[str]:
    if name.startswith("unix:"):
        return {name}
    host, port = host_and_port(name)
    answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return {joined_address(str(answer[4][0]), port) for answer in answers}
