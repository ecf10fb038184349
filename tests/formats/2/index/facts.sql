CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL,
    publication TEXT NOT NULL, kind TEXT NOT NULL, page INTEGER NOT NULL, start REAL NOT NULL,
    end REAL NOT NULL, text TEXT NOT NULL, vector BLOB NOT NULL, first_step INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX passages_by_unit ON passages (unit);
CREATE INDEX passages_by_publication ON passages (publication);
CREATE VIRTUAL TABLE words USING fts5 (
    text, content=passages, content_rowid=number, tokenize='porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO words (rowid, text) VALUES (new.number, new.text);
END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    INSERT INTO words (words, rowid, text) VALUES ('delete', old.number, old.text);
END;
INSERT INTO facts VALUES('identity','ddd0a586cb1d493b98992550ded0925f');
INSERT INTO facts VALUES('embedder','7710461a99af476666a0fb3c an unnamed model');
PRAGMA user_version = 2;
