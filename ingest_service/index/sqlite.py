"""The embedded index: FTS5 for keywords, and a numpy scan for vectors.

Each course has its own file, so a search costs the same however many other courses there are,
and no tenant's words shape another's scores.
"""

import hashlib
import heapq
import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ingest_service.domain.errors import IngestError, Reason, refuse_newer
from ingest_service.domain.lecture import Passage, PassageKind
from ingest_service.domain.unit import UnitKey
from ingest_service.index.base import Index, Match, Matches, Publication, Query, Row, row_id
from ingest_service.ledger.engines import configure_sqlite
from ingest_service.ledger.locks import Permit
from ingest_service.tasks import blocking

T = TypeVar("T")

FORMAT = 2
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL,
    publication TEXT NOT NULL, kind TEXT NOT NULL, page INTEGER NOT NULL, start REAL NOT NULL,
    end REAL NOT NULL, text TEXT NOT NULL, vector BLOB NOT NULL, first_step INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS passages_by_unit ON passages (unit);
CREATE INDEX IF NOT EXISTS passages_by_publication ON passages (publication);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content=passages, content_rowid=number, tokenize='porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER IF NOT EXISTS passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO words (rowid, text) VALUES (new.number, new.text);
END;
CREATE TRIGGER IF NOT EXISTS passage_removed AFTER DELETE ON passages BEGIN
    INSERT INTO words (words, rowid, text) VALUES ('delete', old.number, old.text);
END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# By the format that each brings up to the next.
STEPS = {1: "ALTER TABLE passages ADD COLUMN first_step INTEGER NOT NULL DEFAULT 0"}
READABLE = """publication IN (SELECT value FROM json_each(:publications))
    AND id NOT IN (SELECT value FROM json_each(:hidden)) AND passages.text != ''"""
SCAN_ROWS = 2048


class SqliteIndex(Index):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._facts = folder / "facts.db"
        self._writer = ThreadPoolExecutor(1, "index-write")

    async def open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    async def close(self) -> None:
        self._writer.shutdown()

    async def fact(self, name: str, default: str | None = None) -> str | None:
        def get_or_set(db: sqlite3.Connection) -> str | None:
            if default is not None:
                db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, default))
            found = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            return found[0] if found else None

        return await self._change(self._facts, get_or_set)

    async def rows(self, unit: UnitKey) -> list[Row]:
        def select() -> list[Row]:
            if not self._file(unit).exists():
                return []
            with _transaction(self._file(unit)) as db:
                found = db.execute("SELECT id, publication FROM passages WHERE unit = ?", (unit.key,))
                return [Row(id, "passages", publication) for id, publication in found]

        return await blocking(select)

    def expected_ids(self, publication: Publication) -> set[str]:
        return {row_id(publication.id, position) for position in publication.searched}

    async def write(self, permit: Permit, publication: Publication) -> None:
        content = publication.content
        values = (
            (
                *(row_id(publication.id, position), publication.unit.key, publication.id),
                *(passage.kind, passage.page, passage.start, passage.end, passage.text),
                *(content.vector(position), passage.first_step),
            )
            for position, passage in enumerate(content.lecture.passages)
            if position in publication.searched
        )
        insert = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        permit.check()
        await self._change(self._file(permit.unit), lambda db: db.executemany(insert, values))

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None:
        permit.check()
        if rows:
            ids = [(row.id,) for row in rows]
            delete = "DELETE FROM passages WHERE id = ?"
            await self._change(self._file(permit.unit), lambda db: db.executemany(delete, ids))

    async def search(self, query: Query) -> Matches:
        return await blocking(self._search, query)

    def _search(self, query: Query) -> Matches:
        by_file = defaultdict(list)
        for publication, unit in query.publications.items():
            by_file[self._file(unit)].append(publication)
        found = Matches([], [])
        for file, publications in by_file.items():
            scope = {
                "publications": json.dumps(publications),
                "hidden": json.dumps([*query.hidden_rows]),
            }
            with _transaction(file) as db:
                found.by_meaning.extend(_matches(db, _nearest(db, query, scope)))
                found.by_keyword.extend(_matches(db, _with_keywords(db, query, scope)))
        return found

    def _file(self, unit: UnitKey) -> Path:
        tenant = hashlib.sha256(unit.tenant.encode()).hexdigest()[:32]
        return self._folder / f"{tenant}-{unit.course_id}.db"

    async def _change(self, file: Path, change: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            with _transaction(file, writes=True) as db:
                return change(db)

        return await blocking(run, pool=self._writer)


@contextmanager
def _transaction(file: Path, writes: bool = False) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file)) as db:
            configure_sqlite(db)
            if _format(db) != FORMAT:
                _migrate(db)
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield db
            db.commit()
    except sqlite3.DatabaseError as error:
        reason = Reason.VECTOR_STORE_WRITE_FAILED if writes else Reason.INDEX_UNAVAILABLE
        raise IngestError(reason, f"The index failed ({error}). Check its disk, then try again.") from error


def _format(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _migrate(db: sqlite3.Connection) -> None:
    refuse_newer("index", _format(db), FORMAT)
    if not _format(db):
        db.executescript(SCHEMA)
    db.execute("BEGIN IMMEDIATE")  # another connection may be doing the same
    for stored in range(_format(db), FORMAT):
        db.execute(STEPS[stored])
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.commit()


def _nearest(db: sqlite3.Connection, query: Query, scope: dict[str, str]) -> list[tuple[float, int]]:
    if query.vector is None:
        return []
    wanted = np.frombuffer(query.vector, np.float32)
    best: list[tuple[float, int]] = []
    cursor = db.execute(f"SELECT number, vector FROM passages WHERE {READABLE}", scope)
    while rows := cursor.fetchmany(SCAN_ROWS):
        numbers, vectors = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(vectors), np.float32).reshape(len(rows), -1)
        scores = np.einsum("ij,j->i", matrix, wanted).tolist()  # BLAS would spin up threads
        best = heapq.nlargest(query.limit, [*best, *zip(scores, numbers, strict=True)])
    return best


def _with_keywords(db: sqlite3.Connection, query: Query, scope: dict[str, str]) -> list[Any]:
    # Quoted, so that no word is an FTS5 operator. SQLite itself splits what is inside the quotes.
    words = dict.fromkeys(re.findall(r"[^\s\x00-/:-@\[-`{-~]+", query.text))
    if not words:
        return []
    select = f"""SELECT -bm25(words), number FROM words CROSS JOIN passages ON number = words.rowid
        WHERE words MATCH :words AND {READABLE} ORDER BY 1 DESC LIMIT :limit"""
    expression = " OR ".join(f'"{word}"' for word in words)
    return db.execute(select, scope | {"words": expression, "limit": query.limit}).fetchall()


def _matches(db: sqlite3.Connection, scored: list[tuple[float, int]]) -> Iterator[Match]:
    select = "SELECT id, publication, kind, text, page, start, end, first_step FROM passages WHERE number = ?"
    for score, number in scored:
        id, publication, kind, *rest = db.execute(select, (number,)).fetchone()
        yield Match(id, publication, Passage(PassageKind(kind), *rest), score)
