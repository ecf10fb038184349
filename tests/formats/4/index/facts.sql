BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('identity','be22f6a2cedb447c8416c0e99c8ff44d');
INSERT INTO "facts" VALUES('embedder','175c0c1b5841732f081a2cbd an unnamed model');
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL, publication TEXT NOT NULL,
    kind TEXT NOT NULL, page INTEGER NOT NULL, vector BLOB NOT NULL
);
CREATE INDEX passages_by_unit ON passages (unit);
CREATE INDEX passages_by_publication ON passages (publication)
;
COMMIT;
PRAGMA user_version = 3;
