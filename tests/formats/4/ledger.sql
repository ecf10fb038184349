BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('6062f465-afda-4c3e-8012-6fe70b9d937c','1',1798917699000,1798917699000,'lecture-ingest');
CREATE TABLE blobs (
            name TEXT NOT NULL PRIMARY KEY, "key" TEXT, uploaded_at DOUBLE NOT NULL, tenant TEXT, size BIGINT, UNIQUE ("key")
        );
INSERT INTO "blobs" VALUES('v1/b207de6cac654f31bace6f0fcaa6e439','b930939c0df2c7a9c647cec764439022b7157aab80fbcf2ca405d3e014a97030',1.79891770029807853692e+09,'https://lms.example',1621);
INSERT INTO "blobs" VALUES('v1/7089bc5d843a404ebf48d00ae71ac765','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61',1.79891770036173319815e+09,'https://lms.example',64078);
INSERT INTO "blobs" VALUES('v1/6af5204f78fd45d8a5d0ce889e085154','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915',1.79891770303134012221e+09,'https://lms.example',0);
CREATE TABLE callbacks (
            number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, run_key TEXT NOT NULL,
            recipient TEXT NOT NULL, is_leased BOOLEAN NOT NULL, job_id TEXT, unit_key TEXT, edit TEXT,
            raw_transcript TEXT, aligned_transcript TEXT, decided_at DOUBLE, failure TEXT, report TEXT,
            due_at DOUBLE NOT NULL, held_until DOUBLE NOT NULL, tries INTEGER NOT NULL
        , step TEXT DEFAULT 'SEND' NOT NULL);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE ended_sessions (id TEXT NOT NULL PRIMARY KEY, kept_until DOUBLE NOT NULL);
CREATE TABLE events (number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, job_id TEXT NOT NULL, at DOUBLE NOT NULL, text TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'3cf29e9789144449b39ec13e29f07af1',1.79891770175180602071e+09,'accepted');
INSERT INTO "events" VALUES(2,'3cf29e9789144449b39ec13e29f07af1',1.7989177018589432239e+09,'started on replica-31545-ae2bbf');
INSERT INTO "events" VALUES(3,'3cf29e9789144449b39ec13e29f07af1',1.79891770279205942149e+09,'succeeded');
INSERT INTO "events" VALUES(4,'3cf29e9789144449b39ec13e29f07af1',1.79891770282839441302e+09,'left its slot');
INSERT INTO "events" VALUES(5,'0b913aa2b09540bcb54630b16fe14bb3',1.79891770323325157166e+09,'failed SOURCE_EMPTY');
INSERT INTO "events" VALUES(6,'dab9ea046ec04ed5b71b2bb6c1b22fd3',1.79891770357779550554e+09,'accepted');
INSERT INTO "events" VALUES(7,'dab9ea046ec04ed5b71b2bb6c1b22fd3',1.79891770365524268152e+09,'started on replica-31545-ae2bbf');
INSERT INTO "events" VALUES(8,'dab9ea046ec04ed5b71b2bb6c1b22fd3',1.79891770419048905365e+09,'succeeded');
INSERT INTO "events" VALUES(9,'dab9ea046ec04ed5b71b2bb6c1b22fd3',1.79891770422280144687e+09,'left its slot');
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE facts (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('format','4');
INSERT INTO "facts" VALUES('index','be22f6a2cedb447c8416c0e99c8ff44d');
INSERT INTO "facts" VALUES('blobs','85ebb38c21ca42f8a62fd1a17f1e6055');
INSERT INTO "facts" VALUES('boot id','3809f048-fea2-4884-aa5b-add83b4b43d7');
INSERT INTO "facts" VALUES('last ticket','3');
CREATE TABLE hidden_slides (
            unit_key TEXT NOT NULL PRIMARY KEY, other_decks TEXT NOT NULL, foreign_deck TEXT NOT NULL
        );
INSERT INTO "hidden_slides" VALUES('["https://other.example", 1, 1, 2, false]','[{"deck":{"id":"54cd974a8c74a502b1a20f0cf23b55f74fe0cb5eb7836378c0d441c9305305da","pages":[{"hashes":[0,40736,62244,60844,43789,27443,32243,61433,41466,56859,33725],"title":40736,"slide":1,"citation_number":1},{"hashes":[0,40736,53789,62244,14985,43789,48150,61433,41466,56859,33725],"title":40736,"slide":2,"citation_number":2}]},"slides":{"2":4000000000.0},"were_missing":false,"pages_named":0}]','{"id":"","pages":[]}');
CREATE TABLE jobs (
            number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, unit_key TEXT NOT NULL,
            tenant TEXT, course_id BIGINT, lecture_id BIGINT, unit_id BIGINT,
            request_id TEXT, "order" TEXT NOT NULL, state VARCHAR(10) NOT NULL, report TEXT NOT NULL,
            failure TEXT, superseded_by TEXT, worker TEXT, attempt TEXT, crashes INTEGER NOT NULL,
            created_at DOUBLE NOT NULL, started_at DOUBLE, ended_at DOUBLE, released_at DOUBLE, pages_left INTEGER DEFAULT '1' NOT NULL, audio_left INTEGER DEFAULT '0' NOT NULL, deadline_at DOUBLE, urgency INTEGER DEFAULT '2' NOT NULL,
            UNIQUE (tenant, request_id), UNIQUE (id)
        );
INSERT INTO "jobs" VALUES(1,'3cf29e9789144449b39ec13e29f07af1','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"438238348ff495eee36184597468755e2468076f878149758d301686f495e2ea","url":"","password":"","with_notes":false,"is_never_text":false,"film_sha256":""},{"name":"Source 2","sha256":"39ed5aacafa8dd7116349c13855892b4f911d1477474919d8c81e42ca92c4105","url":"","password":"","with_notes":false,"is_never_text":false,"film_sha256":""}],"urgency":1,"request_id":"","revision":null,"ticket":1,"needs_unused_unit":false,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""},"has_all_names":false,"version":0,"language":"","is_local_only":false,"is_reread":false,"trace":"","replaces":[]}','SUCCEEDED','{"size":{"pages":2,"audio_seconds":2},"deck":{"sha256":"438238348ff495eee36184597468755e2468076f878149758d301686f495e2ea","format":"pdf","pages":2},"files":[{"role":"deck","name":"Source 1","sha256":"438238348ff495eee36184597468755e2468076f878149758d301686f495e2ea","with_notes":false,"is_locked":false,"has_film":false,"film_sha256":""},{"role":"recording","name":"Source 2","sha256":"39ed5aacafa8dd7116349c13855892b4f911d1477474919d8c81e42ca92c4105","with_notes":false,"is_locked":false,"has_film":false,"film_sha256":""}],"stages":{"read":{"done":2,"total":2,"intervals":[{"start":1798917701.9299784,"end":1798917702.2382534}]},"transcribe":{"done":2,"total":2,"intervals":[{"start":1798917702.2383864,"end":1798917702.703903}]},"embed":{"done":4,"total":4,"intervals":[{"start":1798917702.254955,"end":1798917702.3998003},{"start":1798917702.6153376,"end":1798917702.6154125},{"start":1798917702.7168665,"end":1798917702.73589},{"start":1798917702.7392013,"end":1798917702.7438133},{"start":1798917702.7442145,"end":1798917702.7442644}]},"publish":{"done":3,"total":3,"intervals":[{"start":1798917702.7510688,"end":1798917702.8201454}]}},"seconds_run":0.9532506040004591,"model_calls":4,"reused":1,"inputs":{"embed":{"computed":3,"reused":1},"transcribe":{"computed":1,"reused":0}},"unchanged":false,"warnings":[],"tokens":{},"display_numbers":[1,2]}',NULL,NULL,NULL,NULL,0,1.79891770175180602071e+09,1.7989177018589432239e+09,1.79891770279205942149e+09,NULL,1,0,1.79893930185894322399e+09,1);
INSERT INTO "jobs" VALUES(2,'0b913aa2b09540bcb54630b16fe14bb3','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","url":"","password":"","with_notes":false,"is_never_text":false,"film_sha256":""}],"urgency":1,"request_id":"","revision":null,"ticket":0,"needs_unused_unit":false,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"has_all_names":false,"version":0,"language":"","is_local_only":false,"is_reread":false,"trace":"","replaces":[]}','FAILED','{"size":{"pages":0,"audio_seconds":0},"deck":null,"files":[],"stages":{},"seconds_run":0.0,"model_calls":0,"reused":0,"inputs":{},"unchanged":false,"warnings":[],"tokens":{},"display_numbers":[]}','{"reason":"SOURCE_EMPTY","message":"Source 1 is empty. Check the file and send it again.","source":"Source 1"}',NULL,NULL,NULL,0,1.79891770323325157166e+09,NULL,1.79891770323325157166e+09,1.79891770323325157166e+09,1,0,NULL,1);
INSERT INTO "jobs" VALUES(3,'dab9ea046ec04ed5b71b2bb6c1b22fd3','["https://other.example", 1, 1, 2, false]','https://other.example',1,1,2,NULL,'{"unit":{"base_url":"https://other.example","course_id":1,"lecture_id":1,"unit_id":2,"is_faq":false},"sources":[{"name":"Source 1","sha256":"54cd974a8c74a502b1a20f0cf23b55f74fe0cb5eb7836378c0d441c9305305da","url":"","password":"","with_notes":false,"is_never_text":false,"film_sha256":""}],"urgency":1,"request_id":"","revision":null,"ticket":2,"needs_unused_unit":false,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"has_all_names":false,"version":0,"language":"","is_local_only":false,"is_reread":false,"trace":"","replaces":[]}','SUCCEEDED','{"size":{"pages":2,"audio_seconds":0},"deck":{"sha256":"54cd974a8c74a502b1a20f0cf23b55f74fe0cb5eb7836378c0d441c9305305da","format":"pdf","pages":2},"files":[{"role":"deck","name":"Source 1","sha256":"54cd974a8c74a502b1a20f0cf23b55f74fe0cb5eb7836378c0d441c9305305da","with_notes":false,"is_locked":false,"has_film":false,"film_sha256":""}],"stages":{"read":{"done":2,"total":2,"intervals":[{"start":1798917703.6801872,"end":1798917704.101042}]},"embed":{"done":2,"total":2,"intervals":[{"start":1798917704.1121013,"end":1798917704.1318238},{"start":1798917704.1318612,"end":1798917704.1319098},{"start":1798917704.1384056,"end":1798917704.1384523}]},"publish":{"done":2,"total":2,"intervals":[{"start":1798917704.1465025,"end":1798917704.2162936}]}},"seconds_run":0.5565735319996747,"model_calls":2,"reused":0,"inputs":{"embed":{"computed":2,"reused":0}},"unchanged":false,"warnings":[],"tokens":{},"display_numbers":[1,2]}',NULL,NULL,NULL,NULL,0,1.79891770357779550554e+09,1.79891770365524268152e+09,1.79891770419048905365e+09,0.0,1,0,1.79893930365524268148e+09,1);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('01798917701777878540-bae7131513384efcb8a1c3459858fc57',1,'run','null',NULL,NULL,1798917701851,1798917702845,'portable_json','lecture-ingest',1798917702000);
INSERT INTO "operation_outputs" VALUES('01798917703589664187-20c02afe9c2742f884e2a1578cbdc3e8',1,'run','null',NULL,NULL,1798917703648,1798917704245,'portable_json','lecture-ingest',1798917704000);
CREATE TABLE publications (
            id TEXT NOT NULL PRIMARY KEY, unit_key TEXT NOT NULL,
            concealed TEXT, lecture TEXT, vectors BLOB
        );
INSERT INTO "publications" VALUES('7246ef7ab8db4fc0a117622bed3ad86b','["https://lms.example", 1, 1, 1, false]','{"1":4000000000.0,"2":4000000000.0}','{"pages":[{"number":1,"display_number":1,"label":"","text":"# Topic a\n\nPoint p1 of a","description":"","summary":"Topic a\nPoint p1 of a","first_step":0,"covered_by":0,"sections":[],"figures":[],"is_skipped":false},{"number":2,"display_number":2,"label":"","text":"# Topic a\n\nPoint p2 of a","description":"","summary":"Topic a\nPoint p2 of a","first_step":0,"covered_by":0,"sections":[],"figures":[],"is_skipped":false}],"transcript":[{"start":0.0,"end":2.0,"text":"spoken e2036de96312","page":0,"display_number":-1}],"passages":[{"kind":"SLIDE","text":"Topic a\nPoint p1 of a","page":1,"start":0.0,"end":0.0,"first_step":0,"display_number":-1,"section":""},{"kind":"SLIDE","text":"Topic a\nPoint p2 of a","page":2,"start":0.0,"end":0.0,"first_step":0,"display_number":-1,"section":""},{"kind":"SPEECH","text":"spoken e2036de96312","page":0,"start":0.0,"end":2.0,"first_step":0,"display_number":-1,"section":""}],"language":"en","speech_language":"en","aligned_by_meaning":true,"fingerprint":"","version":0,"warnings":[],"faq":null,"pipeline_version":3}',X'24F6723EAFF4193B24F6723E4728713F5189943E5189943E5189943E7C555D3F3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO "publications" VALUES('4861c7b9c2b14383bd3591e1b2064181','["https://lms.example", 1, 0, 1, true]','{}','{"pages":[],"transcript":[],"passages":[{"kind":"FAQ","text":"Is the exam open book? : yes","page":0,"start":0.0,"end":0.0,"first_step":0,"display_number":-1,"section":""}],"language":"","speech_language":"","aligned_by_meaning":false,"fingerprint":"","version":0,"warnings":[],"faq":{"question":"Is the exam open book?","answer":"yes"},"pipeline_version":3}',X'548DA23E52BF213F52BF213F548DA23E');
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('D273A9FDBFDBA3D1BB3036CB377E1B99','turns',NULL,2,NULL,NULL,1,1,0.5,1798917699000,1798917699792,'lecture-ingest',NULL,2,NULL,NULL);
CREATE TABLE results ("key" TEXT NOT NULL PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO "results" VALUES('654cf57ebc856946d6a812498bd04890f0a071150ce0affefedd75beed1d6c24',X'24F6723EAFF4193B24F6723E4728713F');
INSERT INTO "results" VALUES('fe920df5bc43f742a184cf255697a77e034055b1d76ff48833583a6524c1338f',X'5189943E5189943E5189943E7C555D3F');
INSERT INTO "results" VALUES('80c05aa4c210a0bbae4fd33eead999ea641fc1f8ec6660bd1ea1a03d93d92487',X'7B226C616E6775616765223A2022656E222C20227365676D656E7473223A205B7B227374617274223A20302E302C2022656E64223A20322E302C202274657874223A202273706F6B656E20653230333664653936333132227D5D7D');
INSERT INTO "results" VALUES('658e5fd691e74371c3fec65299246b5ea95f18a8a81c1d6c4c8886ddd150ddc4',X'3F66E53BAE02353FAE02353F3F66E53B');
CREATE TABLE secrets (job_id TEXT NOT NULL PRIMARY KEY, sources TEXT NOT NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE units (
            "key" TEXT NOT NULL PRIMARY KEY, unit TEXT NOT NULL,
            tenant TEXT, course_id BIGINT, lecture_id BIGINT, unit_id BIGINT,
            owner TEXT, owner_metadata TEXT, revision BIGINT,
            fence BIGINT NOT NULL, lock_holder TEXT, locked_until DOUBLE NOT NULL,
            publication TEXT, live_job TEXT, signature TEXT, settings TEXT NOT NULL, concealed TEXT NOT NULL,
            imported BOOLEAN NOT NULL, managed BOOLEAN NOT NULL, check_at DOUBLE, checks INTEGER NOT NULL
        , pipeline_version INTEGER, is_local_only BOOLEAN DEFAULT FALSE NOT NULL, shown_at DOUBLE, ticket BIGINT DEFAULT '0' NOT NULL, is_lost BOOLEAN DEFAULT FALSE NOT NULL, source_names TEXT DEFAULT '[]' NOT NULL, size BIGINT DEFAULT '0' NOT NULL);
INSERT INTO "units" VALUES('["https://lms.example", 1, 1, 1, false]','{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false}','https://lms.example',1,1,1,NULL,NULL,NULL,4,NULL,0.0,'7246ef7ab8db4fc0a117622bed3ad86b','3cf29e9789144449b39ec13e29f07af1','acfb0b975090e216ce4c3bd8690bf7611af747ec5827937a01d9df45716904e0','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""},"visibility":{"release_at":0.0,"slides":{"2":4000000000.0},"withheld":{},"elsewhere":[]}}','{"1":4000000000.0,"2":4000000000.0}',0,1,1.79891770488998723031e+09,0,3,0,NULL,1,0,'["Source 1","Source 2"]',170);
INSERT INTO "units" VALUES('["https://lms.example", 1, 0, 1, true]','{"base_url":"https://lms.example","course_id":1,"lecture_id":0,"unit_id":1,"is_faq":true}','https://lms.example',1,0,0,NULL,NULL,1,2,NULL,0.0,'4861c7b9c2b14383bd3591e1b2064181',NULL,'5dd46e7a955152b40c003136afd41f131fcb3fad7cb7b03c8f64e44c2a670784','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"visibility":null}','{}',0,1,1.79891770497959208484e+09,0,3,0,NULL,0,0,'[]',72);
INSERT INTO "units" VALUES('["https://other.example", 1, 1, 2, false]','{"base_url":"https://other.example","course_id":1,"lecture_id":1,"unit_id":2,"is_faq":false}','https://other.example',1,1,2,NULL,NULL,NULL,6,NULL,0.0,NULL,NULL,NULL,'{"metadata":null,"visibility":{"release_at":0.0,"slides":{},"withheld":{},"elsewhere":[{"page":2,"citation_number":2,"until":4000000000.0}]}}','{}',0,1,1.79891770640833926196e+09,0,NULL,0,NULL,3,0,'[]',0);
CREATE TABLE uses (job_id TEXT NOT NULL, "key" TEXT NOT NULL, PRIMARY KEY (job_id, "key"));
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','b930939c0df2c7a9c647cec764439022b7157aab80fbcf2ca405d3e014a97030');
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61');
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','654cf57ebc856946d6a812498bd04890f0a071150ce0affefedd75beed1d6c24');
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','fe920df5bc43f742a184cf255697a77e034055b1d76ff48833583a6524c1338f');
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','80c05aa4c210a0bbae4fd33eead999ea641fc1f8ec6660bd1ea1a03d93d92487');
INSERT INTO "uses" VALUES('3cf29e9789144449b39ec13e29f07af1','658e5fd691e74371c3fec65299246b5ea95f18a8a81c1d6c4c8886ddd150ddc4');
INSERT INTO "uses" VALUES('0b913aa2b09540bcb54630b16fe14bb3','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915');
CREATE TABLE workers (id TEXT NOT NULL PRIMARY KEY, slots INTEGER NOT NULL, seen_at DOUBLE NOT NULL);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('01798917701777878540-bae7131513384efcb8a1c3459858fc57','{"namedArgs":{},"positionalArgs":[{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false}]}',1798917701000);
INSERT INTO "workflow_input" VALUES('01798917703589664187-20c02afe9c2742f884e2a1578cbdc3e8','{"namedArgs":{},"positionalArgs":[{"base_url":"https://other.example","course_id":1,"lecture_id":1,"unit_id":2,"is_faq":false}]}',1798917703000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('01798917701777878540-bae7131513384efcb8a1c3459858fc57','null',NULL,1798917702000);
INSERT INTO "workflow_output" VALUES('01798917703589664187-20c02afe9c2742f884e2a1578cbdc3e8','null',NULL,1798917704000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('01798917701777878540-bae7131513384efcb8a1c3459858fc57','SUCCESS','turn',NULL,NULL,NULL,NULL,NULL,NULL,'replica-31545-ae2bbf',1798917701000,1798917702000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798917701000,NULL,2,'https://lms.example',NULL,NULL,NULL,'portable_json',NULL,0,0,1798917702000,'null',NULL,NULL,0,'lecture-ingest','36893d59-74ee-4db3-99a2-ea749386d137',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01798917703589664187-20c02afe9c2742f884e2a1578cbdc3e8','SUCCESS','turn',NULL,NULL,NULL,NULL,NULL,NULL,'replica-31545-ae2bbf',1798917703000,1798917704000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798917703000,NULL,2,'https://other.example',NULL,NULL,NULL,'portable_json',NULL,0,0,1798917704000,'null',NULL,NULL,0,'lecture-ingest','ebf33a10-731c-4988-b7fa-1d48a1d02e39',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX units_by_place ON units (tenant, course_id, lecture_id, unit_id);
CREATE INDEX units_to_check ON units (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX units_locked ON units (lock_holder) WHERE lock_holder IS NOT NULL;
CREATE INDEX ix_publications_unit_key ON publications (unit_key);
CREATE INDEX jobs_by_state ON jobs (state, tenant, number);
CREATE INDEX jobs_by_tenant ON jobs (tenant, number);
CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker IS NOT NULL;
CREATE INDEX ix_jobs_unit_key ON jobs (unit_key);
CREATE INDEX ix_jobs_ended_at ON jobs (ended_at);
CREATE INDEX ix_events_job_id ON events (job_id);
CREATE INDEX ix_uses_key ON uses ("key")
        ;
CREATE INDEX callbacks_due ON callbacks (tenant, due_at);
CREATE INDEX ix_callbacks_run_key ON callbacks (run_key);
CREATE INDEX ix_callbacks_job_id ON callbacks (job_id);
CREATE INDEX ix_callbacks_unit_key ON callbacks (unit_key)
        ;
CREATE INDEX units_shown ON units (shown_at) WHERE shown_at IS NOT NULL;
CREATE INDEX ix_blobs_tenant ON blobs (tenant);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',3);
INSERT INTO "sqlite_sequence" VALUES('events',9);
COMMIT;
