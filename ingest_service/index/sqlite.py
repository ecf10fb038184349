"""The embedded index: vectors in SQLite, scanned in memory.

Each course has its own file, so a search costs the same however many other courses there are. A
publication's rows never change, so what is kept in memory is never out of date.
"""

import hashlib
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from ingest_service.domain.unit import UnitKey
from ingest_service.index.base import Index, Place, Publication, Query, Row, positions_of, row_id
from ingest_service.index.course_files import transaction
from ingest_service.index.filtering import KIND_NUMBERS, best, passing
from ingest_service.ledger.locks import Permit
from ingest_service.tasks import blocking

T = TypeVar("T")

ENTRY_BYTES = 1000  # what Python's objects take for one publication


class _Rows(NamedTuple):
    """Of one publication, in the order of their positions."""

    positions: NDArray[np.int32]
    kinds: NDArray[np.int8]
    pages: NDArray[np.int32]
    vectors: NDArray[np.float32]


class SqliteIndex(Index):
    def __init__(self, folder: Path, cache_bytes: int) -> None:
        self._folder = folder
        self._writer = ThreadPoolExecutor(1, "index-write")
        self._cache = LRUCache[str, _Rows](cache_bytes, lambda rows: rows.vectors.nbytes + ENTRY_BYTES)
        self._cache_lock = threading.Lock()

    async def open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    async def close(self) -> None:
        self._writer.shutdown()

    async def fact(self, name: str, default: str | None = None) -> str | None:
        def get_or_set() -> str | None:
            with transaction(self._folder / "facts.db", None, writes=default is not None) as db:
                if default is not None:
                    db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, default))
                found = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            return found[0] if found else None

        return await blocking(get_or_set, pool=self._writer)

    async def rows(self, unit: UnitKey) -> list[Row]:
        def select() -> list[Row]:
            if not (file := self._file(unit)).exists() or not file.stat().st_size:
                return []
            with transaction(file, unit) as db:
                found = db.execute("SELECT id, publication FROM passages WHERE unit = ?", (unit.key,))
                return [Row(id, "passages", publication) for id, publication in found]

        return await blocking(select)

    def expected_ids(self, publication: Publication) -> set[str]:
        return {row_id(publication.id, position) for position in publication.searched}

    async def write(self, permit: Permit, publication: Publication) -> None:
        id, key = publication.id, publication.unit.key
        values = (
            (row_id(id, position), key, id, passage.kind, passage.page, publication.vector(position))
            for position, passage in enumerate(publication.content.lecture.passages)
            if position in publication.searched
        )
        insert = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        permit.check()
        await self._change(permit.unit, lambda db: db.executemany(insert, values))

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None:
        permit.check()
        if rows:
            ids = [(row.id,) for row in rows]
            await self._change(
                permit.unit, lambda db: db.executemany("DELETE FROM passages WHERE id = ?", ids)
            )
            with self._cache_lock:
                for publication in {row.publication or "" for row in rows}:
                    self._cache.pop(publication, None)

    async def nearest(self, query: Query) -> dict[Place, float]:
        return await blocking(self._nearest, query)

    async def check(self, unit: UnitKey) -> None:
        def read() -> None:
            with transaction(self._file(unit), unit) as db:
                db.execute("SELECT id FROM passages LIMIT 1").fetchall()

        await blocking(read)

    async def discard(self, unit: UnitKey) -> None:
        def remove() -> None:
            for suffix in ("-journal", "-wal", "-shm", ""):
                Path(f"{self._file(unit)}{suffix}").unlink(missing_ok=True)

        await blocking(remove, pool=self._writer)

    def _nearest(self, query: Query) -> dict[Place, float]:
        wanted, also = np.frombuffer(query.vector, np.float32), defaultdict(list)
        for publication, position in query.also:
            also[publication].append(position)
        found: dict[Place, float] = {}
        scanned: list[tuple[str, NDArray[np.int32], NDArray[np.float32]]] = []

        def scan(publication: str, rows: _Rows) -> None:
            if not len(rows.positions):
                return
            positions, cosines = rows.positions, rows.vectors @ wanted
            hidden = query.hidden.get(publication, ())
            if hidden or query.filter.kinds or query.filter.pages:
                kept = passing(query.filter, rows.kinds, rows.pages) & ~np.isin(positions, [*hidden])
                positions, cosines = positions[kept], cosines[kept]
            scanned.append((publication, positions, cosines))
            for position in also.get(publication, ()):
                if (at := positions.searchsorted(position)) < len(positions) and positions[at] == position:
                    found[publication, position] = cosines.item(at)

        self._for_each(query.publications, scan)
        for part, at in best([cosines for _, _, cosines in scanned], query.limit):
            publication, positions, cosines = scanned[part]
            found[publication, int(positions[at])] = float(cosines[at])
        return found

    def _for_each(self, publications: Mapping[str, UnitKey], use: Callable[[str, _Rows], None]) -> None:
        """Hand over each publication's rows. Those not in memory come one by one, since they may not fit."""
        with self._cache_lock:
            cached = {id: self._cache.get(id) for id in publications}
        by_file = defaultdict(list)
        for id, rows in cached.items():
            if rows:
                use(id, rows)
            else:
                by_file[self._file(publications[id])].append(id)
        del cached
        for file, ids in by_file.items():
            with transaction(file, publications[ids[0]]) as db:
                for id in ids:
                    use(id, rows := _read(db, id))
                    with self._cache_lock, suppress(ValueError):  # it is larger than the whole cache
                        self._cache[id] = rows

    def _file(self, unit: UnitKey) -> Path:
        tenant = hashlib.sha256(unit.tenant.encode()).hexdigest()[:32]
        return self._folder / f"{tenant}-{unit.course_id}.db"

    async def _change(self, unit: UnitKey, change: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            with transaction(self._file(unit), unit, writes=True) as db:
                return change(db)

        return await blocking(run, pool=self._writer)


def _read(db: sqlite3.Connection, publication: str) -> _Rows:
    select = "SELECT id, kind, page, vector FROM passages WHERE publication = ? ORDER BY number"
    rows = db.execute(select, (publication,)).fetchall()
    positions = positions_of(publication, [row[0] for row in rows])
    vectors = np.frombuffer(b"".join(row[3] for row in rows), np.float32)
    return _Rows(
        np.array([positions[row[0]] for row in rows], np.int32),
        np.array([KIND_NUMBERS[row[1]] for row in rows], np.int8),
        np.array([row[2] for row in rows], np.int32),
        vectors.reshape(len(rows), -1) if rows else vectors,
    )
