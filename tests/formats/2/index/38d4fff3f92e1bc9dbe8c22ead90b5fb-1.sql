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
INSERT INTO passages VALUES(6,'99d3dbef-d16c-5b98-85bd-2ad74d99332b','["https://lms.example", 1, 1, 1, false]','bb31e40fd0384ff2b9120c1d28be25af','SLIDE',1,0.0,0.0,'Topic a
Point p1 of a',X'24F6723EAFF4193B24F6723E4728713F',0);
INSERT INTO passages VALUES(7,'15f32d40-5db2-504b-94ec-7fb4648b6608','["https://lms.example", 1, 1, 1, false]','bb31e40fd0384ff2b9120c1d28be25af','DESCRIPTION',1,0.0,0.0,'Topic a
figure 7a9e58b5dbab',X'938C663B938C663B6004353F6004353F',0);
INSERT INTO passages VALUES(8,'dbf62d06-54f9-5ee4-b2fc-48538e9b2cf2','["https://lms.example", 1, 1, 1, false]','bb31e40fd0384ff2b9120c1d28be25af','SLIDE',2,0.0,0.0,'Topic a
Point p2 of a',X'5189943E5189943E5189943E7C555D3F',0);
INSERT INTO passages VALUES(9,'4b18ae7c-eee1-510b-9b6e-5abae6421d0a','["https://lms.example", 1, 1, 1, false]','bb31e40fd0384ff2b9120c1d28be25af','DESCRIPTION',2,0.0,0.0,'Topic a
figure 784e3f0b0298',X'938C663B938C663B6004353F6004353F',0);
INSERT INTO passages VALUES(10,'528a7322-e98f-5484-92f2-75785cceeb09','["https://lms.example", 1, 1, 1, false]','bb31e40fd0384ff2b9120c1d28be25af','SPEECH',0,0.0,2.0,'spoken e2036de96312',X'3F66E53BAE02353FAE02353F3F66E53B',0);
INSERT INTO passages VALUES(11,'fe0f26b9-4d9e-5635-a83b-37c5d6582638','["https://lms.example", 1, 0, 1, true]','b783d13950d8483b97a5bd2e89dc621a','FAQ',0,0.0,0.0,'exam : yes',X'3F66E53BAE02353FAE02353F3F66E53B',0);
PRAGMA user_version = 2;
