BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL, publication TEXT NOT NULL,
    kind TEXT NOT NULL, page INTEGER NOT NULL, vector BLOB NOT NULL
);
INSERT INTO "passages" VALUES(4,'6bc79d4c-e2fe-5ef3-ab04-3c3b497e4587','["https://lms.example", 1, 1, 1, false]','7246ef7ab8db4fc0a117622bed3ad86b','SLIDE',1,X'24F6723EAFF4193B24F6723E4728713F');
INSERT INTO "passages" VALUES(5,'bc90a960-d721-5e28-bd8c-3ae1c1188836','["https://lms.example", 1, 1, 1, false]','7246ef7ab8db4fc0a117622bed3ad86b','SLIDE',2,X'5189943E5189943E5189943E7C555D3F');
INSERT INTO "passages" VALUES(6,'30515908-72de-5bbc-93ef-577a9c85f4c4','["https://lms.example", 1, 1, 1, false]','7246ef7ab8db4fc0a117622bed3ad86b','SPEECH',0,X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO "passages" VALUES(7,'f0bb205c-9ca8-5156-9425-b2d7698e2b9c','["https://lms.example", 1, 0, 1, true]','4861c7b9c2b14383bd3591e1b2064181','FAQ',0,X'548DA23E52BF213F52BF213F548DA23E');
CREATE INDEX passages_by_unit ON passages (unit);
CREATE INDEX passages_by_publication ON passages (publication)
;
COMMIT;
PRAGMA user_version = 3;
