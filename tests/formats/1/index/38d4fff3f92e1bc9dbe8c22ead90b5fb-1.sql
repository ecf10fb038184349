CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE passages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, unit TEXT NOT NULL,
    publication TEXT NOT NULL, kind TEXT NOT NULL, page INTEGER NOT NULL, start REAL NOT NULL,
    end REAL NOT NULL, text TEXT NOT NULL, vector BLOB NOT NULL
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
INSERT INTO passages VALUES(6,'708f32be-20f4-5ce9-8128-96f5f76d9850','["https://lms.example", 1, 1, 1, false]','e5d7647b6a074931b32e5f08a42516e8','SLIDE',1,0.0,0.0,'Topic a
Point p1 of a',X'24F6723EAFF4193B24F6723E4728713F');
INSERT INTO passages VALUES(7,'3701ca2e-4fde-598f-ae3b-c7f66497171a','["https://lms.example", 1, 1, 1, false]','e5d7647b6a074931b32e5f08a42516e8','DESCRIPTION',1,0.0,0.0,'Topic a
figure 7a9e58b5dbab',X'938C663B938C663B6004353F6004353F');
INSERT INTO passages VALUES(8,'3a170c1c-ee96-5990-b8a7-6f885a56db1c','["https://lms.example", 1, 1, 1, false]','e5d7647b6a074931b32e5f08a42516e8','SLIDE',2,0.0,0.0,'Topic a
Point p2 of a',X'5189943E5189943E5189943E7C555D3F');
INSERT INTO passages VALUES(9,'bcb41d5b-04d8-5a68-9585-dfe66cdc868d','["https://lms.example", 1, 1, 1, false]','e5d7647b6a074931b32e5f08a42516e8','DESCRIPTION',2,0.0,0.0,'Topic a
figure 784e3f0b0298',X'938C663B938C663B6004353F6004353F');
INSERT INTO passages VALUES(10,'919aa100-2b42-50b3-9f9b-c3a50d4955ab','["https://lms.example", 1, 1, 1, false]','e5d7647b6a074931b32e5f08a42516e8','SPEECH',0,0.0,2.0,'spoken e2036de96312',X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO passages VALUES(11,'23c958a3-0141-5581-a4d2-617bdc56a3b9','["https://lms.example", 1, 0, 1, true]','99177e49bf674be8983a1bc782e32c75','FAQ',0,0.0,0.0,'exam : yes',X'3F66E53BAE02353FAE02353F3F66E53B');
PRAGMA user_version = 1;
