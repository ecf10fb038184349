"""The embedded index's SQLite files: their schema, and transactions on them."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ingest_service.domain.errors import IndexDamaged, IngestError, Reason, refuse_newer
from ingest_service.domain.unit import UnitKey

FORMAT = 3
SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL, publication TEXT NOT NULL,
    kind TEXT NOT NULL, page INTEGER NOT NULL, vector BLOB NOT NULL
);
CREATE INDEX passages_by_unit ON passages (unit);
CREATE INDEX passages_by_publication ON passages (publication)
"""
# By the format that each brings up to the next.
STEPS = {
    1: "ALTER TABLE passages ADD COLUMN first_step INTEGER NOT NULL DEFAULT 0",
    2: """
        DROP TRIGGER passage_added; DROP TRIGGER passage_removed; DROP TABLE words;
        DELETE FROM passages WHERE text = '';
        ALTER TABLE passages DROP COLUMN text; ALTER TABLE passages DROP COLUMN first_step;
        ALTER TABLE passages DROP COLUMN start; ALTER TABLE passages DROP COLUMN end
    """,
}
# With a rollback journal, reading needs no free space, and what is deleted is gone from the disk.
PRAGMAS = ("busy_timeout=10000", "synchronous=FULL", "secure_delete=ON")
CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# An older file can change its kind of journal only while no other connection has read it.
_opening = [threading.Lock() for _ in range(64)]


@contextmanager
def transaction(file: Path, unit: UnitKey | None, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the file of this unit's course, or of none. Only a transaction that writes may create it."""
    if unit and not writes and not (file.exists() and file.stat().st_size):
        raise IndexDamaged(unit)
    try:
        with closing(sqlite3.connect(file, isolation_level=None)) as db:
            with _opening[hash(file) % len(_opening)]:
                for pragma in PRAGMAS:
                    db.execute(f"PRAGMA {pragma}")
                if _format(db) != FORMAT:
                    _migrate(db)
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield db
            db.commit()
    except sqlite3.DatabaseError as error:
        if unit and getattr(error, "sqlite_errorcode", 0) & 0xFF in CORRUPT:
            raise IndexDamaged(unit) from error
        reason = Reason.VECTOR_STORE_WRITE_FAILED if writes else Reason.INDEX_UNAVAILABLE
        raise IngestError(reason, f"The index failed ({error}). Check its disk, then try again.") from error


def _format(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _migrate(db: sqlite3.Connection) -> None:
    refuse_newer("index", _format(db), FORMAT)
    db.execute("PRAGMA journal_mode=DELETE")
    db.execute("BEGIN IMMEDIATE")
    stored = _format(db)
    for script in [STEPS[step] for step in range(stored, FORMAT)] if stored else [SCHEMA]:
        for statement in script.split(";"):
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.commit()
