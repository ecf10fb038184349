"""The service's side of the parsers."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

from cachetools import FIFOCache, LRUCache

from ingest_service.domain.job import Source
from ingest_service.read import pages
from ingest_service.read.document.layout import PageLayout
from ingest_service.read.file import File, Limits
from ingest_service.read.formats.base import CONVERTING
from ingest_service.read.probe import Probe, probe
from ingest_service.read.processes import in_process

T = TypeVar("T")

PROBES_AT_ONCE = 4
REMEMBERED_PROBES = 1000
REMEMBERED_BYTES = 64 << 20
REMEMBERED_PAGES, REMEMBERED_LINES = 400, 200


@dataclass(frozen=True)
class Opened:
    """A source that is at hand, and whose kind is known."""

    source: Source
    file: File
    probe: Probe

    def parsed(self, parser: Callable[..., Iterator[T]], *arguments: Any) -> AsyncGenerator[T, None]:
        return in_process(self.file.name, self.file.limits, parser, self.file, *arguments)


class Reader:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._room = asyncio.Semaphore(PROBES_AT_ONCE)
        self._probes = LRUCache[tuple[str, str, int], Probe](REMEMBERED_PROBES)
        self._conversions = LRUCache[tuple[str, str], dict[str, bytes]](REMEMBERED_BYTES, _size)
        # By when a page was last stored. In an LRUCache, listing the pages would count as using them all.
        self._layouts = FIFOCache[tuple[str, str], PageLayout](REMEMBERED_PAGES)

    def known(self, tenant: str, source: Source) -> Probe | None:
        return self._probes.get(_key(tenant, source))

    async def open(self, tenant: str, source: Source, path: Path) -> Opened:
        file = File(path, source.name, self.limits, source.password, source.with_notes)
        if not (found := self.known(tenant, source)):
            async with self._room:
                (found,) = [item async for item in in_process(source.name, self.limits, probe, file)]
            self._probes[_key(tenant, source)] = found
        return Opened(source, file, found)

    async def prepared(self, tenant: str, sha256: str, file: File, format: str) -> File:
        """Add to a deck or a document what takes seconds to make of it, so that no parser does that again."""
        if format not in CONVERTING:
            return file
        if (made := self._conversions.get((tenant, sha256))) is None:
            (made,) = [it async for it in in_process(file.name, self.limits, pages.conversions, file, format)]
            if _size(made) <= REMEMBERED_BYTES:
                self._conversions[tenant, sha256] = made
        return replace(file, conversions=made)

    async def layouts(self, tenant: str, deck: Opened) -> AsyncGenerator[PageLayout, None]:
        """Recent pages are remembered, since a deck mostly comes back with one of them changed."""
        known = {digest: layout for (owner, digest), layout in self._layouts.items() if owner == tenant}
        sizes = {digest: layout.text_size for digest, layout in known.items()}
        if not deck.file.conversions:
            deck = replace(
                deck, file=await self.prepared(tenant, deck.source.sha256, deck.file, deck.probe.format)
            )
        async with aclosing(deck.parsed(pages.layouts, deck.probe.format, sizes)) as found:
            async for read in found:
                layout = replace(known.get(read.digest, read), label=read.label)
                if layout.digest and len(layout.lines) <= REMEMBERED_LINES:
                    self._layouts[tenant, layout.digest] = layout
                yield layout


def _size(conversions: dict[str, bytes]) -> int:
    return sum(map(len, conversions.values())) + 1000


def _key(tenant: str, source: Source) -> tuple[str, str, int]:
    return (
        tenant,
        source.sha256,
        hash(
            (source.password, source.with_notes, PurePath(source.name).suffix or source.name.endswith("file"))
        ),
    )
