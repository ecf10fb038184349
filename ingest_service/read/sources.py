"""The service's side of the parsers."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncGenerator, Mapping, Sequence
from pathlib import Path

from ingest_service.domain.errors import invalid
from ingest_service.domain.job import Source
from ingest_service.read import audio, pdf
from ingest_service.read.layout import Box, PageLayout
from ingest_service.read.probe import Probe, probe
from ingest_service.read.processes import Limits, in_process

PROBES_AT_ONCE = 4
REMEMBERED_PROBES = 1000


class Reader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._room = asyncio.Semaphore(PROBES_AT_ONCE)
        self._probes: OrderedDict[tuple[str, str], Probe] = OrderedDict()

    def known(self, tenant: str, source: Source) -> Probe | None:
        return self._probes.get((tenant, source.sha256))

    async def probe(self, tenant: str, source: Source, path: Path) -> Probe:
        if found := self.known(tenant, source):
            return found
        async with self._room:
            parser = in_process(source.name, self._limits, probe, path, self._limits)
            (found,) = [item async for item in parser]
        self._probes[tenant, source.sha256] = found
        if len(self._probes) > REMEMBERED_PROBES:
            self._probes.popitem(last=False)
        return found

    def layouts(self, name: str, path: Path) -> AsyncGenerator[PageLayout, None]:
        return in_process(name, self._limits, pdf.layouts, path, self._limits)

    def pictures(
        self, name: str, path: Path, blanked: Mapping[int, list[Box]], pixels: int
    ) -> AsyncGenerator[tuple[int, bytes], None]:
        return in_process(name, self._limits, pdf.pictures, path, self._limits, blanked, pixels)

    def windows(self, name: str, path: Path) -> AsyncGenerator[audio.Window, None]:
        return in_process(name, self._limits, audio.windows, path, self._limits)


def check_kinds(probes: Sequence[Probe]) -> None:
    if len({found.kind for found in probes}) < len(probes):
        raise invalid(f"A unit holds at most one {probes[0].kind}. Ingest the other as a unit of its own.")
