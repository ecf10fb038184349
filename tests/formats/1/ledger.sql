CREATE TABLE facts (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE workers (
	id TEXT NOT NULL,
	slots INTEGER NOT NULL,
	seen_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE units (
	"key" TEXT NOT NULL,
	unit TEXT NOT NULL,
	tenant TEXT,
	course_id BIGINT,
	lecture_id BIGINT,
	unit_id BIGINT,
	owner TEXT,
	owner_metadata TEXT,
	revision BIGINT,
	fence BIGINT NOT NULL,
	lock_holder TEXT,
	locked_until DOUBLE NOT NULL,
	publication TEXT,
	live_job TEXT,
	signature TEXT,
	settings TEXT NOT NULL,
	concealed TEXT NOT NULL,
	imported BOOLEAN NOT NULL,
	managed BOOLEAN NOT NULL,
	check_at DOUBLE,
	checks INTEGER NOT NULL,
	PRIMARY KEY ("key")
);
CREATE INDEX units_by_place ON units (tenant, course_id, lecture_id, unit_id);
CREATE INDEX units_to_check ON units (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX units_locked ON units (lock_holder) WHERE lock_holder IS NOT NULL;
CREATE TABLE publications (
	id TEXT NOT NULL,
	unit_key TEXT NOT NULL,
	concealed TEXT,
	lecture TEXT,
	vectors BLOB,
	PRIMARY KEY (id)
);
CREATE INDEX ix_publications_unit_key ON publications (unit_key);
CREATE TABLE jobs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	unit_key TEXT NOT NULL,
	tenant TEXT,
	course_id BIGINT,
	lecture_id BIGINT,
	unit_id BIGINT,
	request_id TEXT,
	"order" TEXT NOT NULL,
	state VARCHAR(10) NOT NULL,
	report TEXT NOT NULL,
	failure TEXT,
	superseded_by TEXT,
	worker TEXT,
	attempt TEXT,
	crashes INTEGER NOT NULL,
	created_at DOUBLE NOT NULL,
	started_at DOUBLE,
	ended_at DOUBLE,
	released_at DOUBLE,
	UNIQUE (tenant, request_id),
	UNIQUE (id)
);
CREATE INDEX jobs_by_state ON jobs (state, tenant, number);
CREATE INDEX ix_jobs_unit_key ON jobs (unit_key);
CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker IS NOT NULL;
CREATE INDEX ix_jobs_ended_at ON jobs (ended_at);
CREATE INDEX jobs_by_tenant ON jobs (tenant, number);
CREATE TABLE events (
	number INTEGER NOT NULL,
	job_id TEXT NOT NULL,
	at DOUBLE NOT NULL,
	text TEXT NOT NULL,
	PRIMARY KEY (number)
);
CREATE INDEX ix_events_job_id ON events (job_id);
CREATE TABLE results (
	"key" TEXT NOT NULL,
	value BLOB NOT NULL,
	PRIMARY KEY ("key")
);
CREATE TABLE blobs (
	name TEXT NOT NULL,
	"key" TEXT,
	uploaded_at DOUBLE NOT NULL,
	PRIMARY KEY (name),
	UNIQUE ("key")
);
CREATE TABLE uses (
	job_id TEXT NOT NULL,
	"key" TEXT NOT NULL,
	PRIMARY KEY (job_id, "key")
);
CREATE INDEX ix_uses_key ON uses ("key");
INSERT INTO blobs VALUES('v1/17fb043b82914de0bb42a8aea7d4afd7','3167a52e3740d7abbc7b70580031c46f7ef056db92352515aac18204961e2fbb',1.79886426737708425517e+09);
INSERT INTO blobs VALUES('v1/417b58f00c9146c4b628f81a016bd2d8','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61',1.79886426738098788259e+09);
INSERT INTO blobs VALUES('v1/bcba53325fa0444d946527390d325a94','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915',1.79886427002778077127e+09);
INSERT INTO events VALUES(1,'31afc815a70a465098d96ac1c5723c2b',1.79886426865388226502e+09,'accepted');
INSERT INTO events VALUES(2,'31afc815a70a465098d96ac1c5723c2b',1.79886426867386198039e+09,'started on replica-1');
INSERT INTO events VALUES(3,'31afc815a70a465098d96ac1c5723c2b',1.79886426999222135544e+09,'succeeded');
INSERT INTO events VALUES(4,'31afc815a70a465098d96ac1c5723c2b',1.79886426999678587911e+09,'left its slot');
INSERT INTO events VALUES(5,'9ccb0be2e4554c85ad3b647f6c88e188',1.79886427070123362543e+09,'failed SOURCE_EMPTY');
INSERT INTO facts VALUES('format','1');
INSERT INTO facts VALUES('index','06f145032cf0481582051b53450aacb7');
INSERT INTO facts VALUES('blobs','a85f6dfb925f4713970b2acebd5e5f53');
INSERT INTO jobs VALUES(1,'31afc815a70a465098d96ac1c5723c2b','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"2f5fbd6e7c567a37c76e2dde6008275a387c0b20d534eb825b17c6d5bebc22b5","url":""},{"name":"Source 2","sha256":"39ed5aacafa8dd7116349c13855892b4f911d1477474919d8c81e42ca92c4105","url":""}],"urgency":1,"request_id":"","revision":null,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""}}','SUCCEEDED','{"stages":{"read":{"done":2,"total":2},"transcribe":{"done":2,"total":2},"describe":{"done":2,"total":2},"embed":{"done":5,"total":5},"publish":{"done":5,"total":5}},"model_calls":8,"reused":0,"unchanged":false,"warnings":[]}',NULL,NULL,NULL,NULL,0,1.79886426865388226502e+09,1.79886426867386198039e+09,1.79886426999222135544e+09,NULL);
INSERT INTO jobs VALUES(2,'9ccb0be2e4554c85ad3b647f6c88e188','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","url":""}],"urgency":1,"request_id":"","revision":null,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""}}','FAILED','{"stages":{},"model_calls":0,"reused":0,"unchanged":false,"warnings":[]}','{"reason":"SOURCE_EMPTY","message":"Source 1 is empty. Check the file and send it again."}',NULL,NULL,NULL,0,1.79886427070123362543e+09,NULL,1.79886427070123362543e+09,1.79886427070123362543e+09);
INSERT INTO publications VALUES('e5d7647b6a074931b32e5f08a42516e8','["https://lms.example", 1, 1, 1, false]','{"2":4000000000.0,"3":4000000000.0,"4":4000000000.0}','{"pages":[{"number":1,"display_number":1,"label":"","text":"Topic a\nPoint p1 of a","description":"figure 7a9e58b5dbab"},{"number":2,"display_number":2,"label":"","text":"Topic a\nPoint p2 of a","description":"figure 784e3f0b0298"}],"transcript":[{"start":0.0,"end":2.0,"text":"spoken e2036de96312","page":0}],"passages":[{"kind":"SLIDE","text":"Topic a\nPoint p1 of a","page":1,"start":0.0,"end":0.0},{"kind":"DESCRIPTION","text":"Topic a\nfigure 7a9e58b5dbab","page":1,"start":0.0,"end":0.0},{"kind":"SLIDE","text":"Topic a\nPoint p2 of a","page":2,"start":0.0,"end":0.0},{"kind":"DESCRIPTION","text":"Topic a\nfigure 784e3f0b0298","page":2,"start":0.0,"end":0.0},{"kind":"SPEECH","text":"spoken e2036de96312","page":0,"start":0.0,"end":2.0}],"speech_language":"en","fingerprint":"","warnings":[],"faq":null}',X'24F6723EAFF4193B24F6723E4728713F938C663B938C663B6004353F6004353F5189943E5189943E5189943E7C555D3F938C663B938C663B6004353F6004353F3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO publications VALUES('99177e49bf674be8983a1bc782e32c75','["https://lms.example", 1, 0, 1, true]','{}','{"pages":[],"transcript":[],"passages":[{"kind":"FAQ","text":"exam : yes","page":0,"start":0.0,"end":0.0}],"speech_language":"","fingerprint":"","warnings":[],"faq":{"question":"exam","answer":"yes"}}',X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO results VALUES('947bfa9e8ce50211f9f0eebe9eac5f616c1d45f1297367bbe8bdc1d5d3d2b1a0',X'24F6723EAFF4193B24F6723E4728713F');
INSERT INTO results VALUES('afd402494888c242330f4aeafbdf625af417478677538514eb81d7cf56d4b385',X'5189943E5189943E5189943E7C555D3F');
INSERT INTO results VALUES('c02031f64630576c4aa2351dfa87ea1c27395db3dd390c4e90abe9dfa2f71326',X'7B226C616E6775616765223A2022656E222C20227365676D656E7473223A205B7B227374617274223A20302E302C2022656E64223A20322E302C202274657874223A202273706F6B656E20653230333664653936333132227D5D7D');
INSERT INTO results VALUES('5d1ee370742bfc0d74afb04895563cc60f9f180e124adf2f46a4a8a1b1b3665d',X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO results VALUES('70973ca6778de8e7f99b3916e79eb0ce7cfa56384be8d546ae8e40378ac9db8a',X'66696775726520376139653538623564626162');
INSERT INTO results VALUES('20916a380cbfb1c6884ccc1dc466f2828af62868116132482a13383a677d0640',X'66696775726520373834653366306230323938');
INSERT INTO results VALUES('29403607da54d4ac00c6e13de9e12b57b67a25b2a94ef6cc9069b367361e7a6b',X'938C663B938C663B6004353F6004353F');
INSERT INTO results VALUES('c0db18594b9a840ad157b15312c28b503aaa6919554588a325dc2c70db6473af',X'938C663B938C663B6004353F6004353F');
INSERT INTO units VALUES('["https://lms.example", 1, 1, 1, false]','{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false}','https://lms.example',1,1,1,NULL,NULL,NULL,4,NULL,0.0,'e5d7647b6a074931b32e5f08a42516e8','31afc815a70a465098d96ac1c5723c2b','b8e7ba523e3b08c4b49efc4abb50090d79afe80d8eab61346444ebb160cc70e6','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""},"visibility":{"release_at":0.0,"slides":{"2":4000000000.0}}}','{"2":4000000000.0,"3":4000000000.0,"4":4000000000.0}',0,1,1.79886427200890851025e+09,0);
INSERT INTO units VALUES('["https://lms.example", 1, 0, 1, true]','{"base_url":"https://lms.example","course_id":1,"lecture_id":0,"unit_id":1,"is_faq":true}','https://lms.example',1,0,0,NULL,NULL,1,2,NULL,0.0,'99177e49bf674be8983a1bc782e32c75',NULL,'e4d11fe5e02e0f2bcadf4b67269034b2e68ef457f660e28672c46c7a80832ec4','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"visibility":null}','{}',0,1,1.79886427202274250987e+09,0);
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','3167a52e3740d7abbc7b70580031c46f7ef056db92352515aac18204961e2fbb');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','947bfa9e8ce50211f9f0eebe9eac5f616c1d45f1297367bbe8bdc1d5d3d2b1a0');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','afd402494888c242330f4aeafbdf625af417478677538514eb81d7cf56d4b385');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','c02031f64630576c4aa2351dfa87ea1c27395db3dd390c4e90abe9dfa2f71326');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','5d1ee370742bfc0d74afb04895563cc60f9f180e124adf2f46a4a8a1b1b3665d');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','70973ca6778de8e7f99b3916e79eb0ce7cfa56384be8d546ae8e40378ac9db8a');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','20916a380cbfb1c6884ccc1dc466f2828af62868116132482a13383a677d0640');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','29403607da54d4ac00c6e13de9e12b57b67a25b2a94ef6cc9069b367361e7a6b');
INSERT INTO uses VALUES('31afc815a70a465098d96ac1c5723c2b','c0db18594b9a840ad157b15312c28b503aaa6919554588a325dc2c70db6473af');
INSERT INTO uses VALUES('9ccb0be2e4554c85ad3b647f6c88e188','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915');
PRAGMA user_version = 0;
