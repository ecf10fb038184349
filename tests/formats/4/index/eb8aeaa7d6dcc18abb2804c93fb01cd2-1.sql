BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL, publication TEXT NOT NULL,
    kind TEXT NOT NULL, page INTEGER NOT NULL, vector BLOB NOT NULL
);
CREATE INDEX passages_by_unit ON passages (unit);
CREATE INDEX passages_by_publication ON passages (publication)
;
COMMIT;
PRAGMA user_version = 3;
