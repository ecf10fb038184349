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
CREATE INDEX ix_jobs_ended_at ON jobs (ended_at);
CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker IS NOT NULL;
CREATE INDEX jobs_by_state ON jobs (state, tenant, number);
CREATE INDEX jobs_by_tenant ON jobs (tenant, number);
CREATE INDEX ix_jobs_unit_key ON jobs (unit_key);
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
CREATE TABLE callbacks (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	tenant TEXT NOT NULL,
	run_key TEXT NOT NULL,
	recipient TEXT NOT NULL,
	is_leased BOOLEAN NOT NULL,
	job_id TEXT,
	unit_key TEXT,
	errand TEXT,
	heard TEXT,
	aligned TEXT,
	decided_at DOUBLE,
	failure TEXT,
	report TEXT,
	due_at DOUBLE NOT NULL,
	held_until DOUBLE NOT NULL,
	tries INTEGER NOT NULL
);
CREATE INDEX ix_callbacks_run_key ON callbacks (run_key);
CREATE INDEX callbacks_due ON callbacks (tenant, due_at);
CREATE INDEX ix_callbacks_job_id ON callbacks (job_id);
CREATE INDEX ix_callbacks_unit_key ON callbacks (unit_key);
INSERT INTO blobs VALUES('v1/5db732b8157a45ec87dacf1ba59c46f1','3167a52e3740d7abbc7b70580031c46f7ef056db92352515aac18204961e2fbb',1.79887654419255876543e+09);
INSERT INTO blobs VALUES('v1/4912bf8c52354bb88544bf14ec0318a5','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61',1.79887654419574379918e+09);
INSERT INTO blobs VALUES('v1/28c2a72a236c4c13b68cb28f13938a27','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915',1.79887654722288465496e+09);
INSERT INTO events VALUES(1,'93015e24736f4d98b29d4ce391dc1a9b',1.79887654567146944998e+09,'accepted');
INSERT INTO events VALUES(2,'93015e24736f4d98b29d4ce391dc1a9b',1.7988765456897654534e+09,'started on host-20808-e7727c');
INSERT INTO events VALUES(3,'93015e24736f4d98b29d4ce391dc1a9b',1.79887654718399715419e+09,'succeeded');
INSERT INTO events VALUES(4,'93015e24736f4d98b29d4ce391dc1a9b',1.79887654718982648851e+09,'left its slot');
INSERT INTO events VALUES(5,'9decc2f8ce024a27b766290fe87c1739',1.79887654786298751825e+09,'failed SOURCE_EMPTY');
INSERT INTO facts VALUES('format','2');
INSERT INTO facts VALUES('index','ddd0a586cb1d493b98992550ded0925f');
INSERT INTO facts VALUES('blobs','dd14f6cfe2ca43f3832f8c1e142328be');
INSERT INTO jobs VALUES(1,'93015e24736f4d98b29d4ce391dc1a9b','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"2f5fbd6e7c567a37c76e2dde6008275a387c0b20d534eb825b17c6d5bebc22b5","url":"","password":"","with_notes":false,"is_never_text":false},{"name":"Source 2","sha256":"39ed5aacafa8dd7116349c13855892b4f911d1477474919d8c81e42ca92c4105","url":"","password":"","with_notes":false,"is_never_text":false}],"urgency":1,"request_id":"","revision":null,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""},"has_all_names":false,"version":0,"language":"","is_local_only":false}','SUCCEEDED','{"stages":{"read":{"done":2,"total":2},"transcribe":{"done":2,"total":2},"describe":{"done":2,"total":2},"embed":{"done":5,"total":5},"publish":{"done":5,"total":5}},"model_calls":8,"reused":0,"unchanged":false,"warnings":[],"tokens":{},"display_numbers":[1,2]}',NULL,NULL,NULL,NULL,0,1.79887654567146944998e+09,1.7988765456897654534e+09,1.79887654718399715419e+09,NULL);
INSERT INTO jobs VALUES(2,'9decc2f8ce024a27b766290fe87c1739','["https://lms.example", 1, 1, 1, false]','https://lms.example',1,1,1,NULL,'{"unit":{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false},"sources":[{"name":"Source 1","sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","url":"","password":"","with_notes":false,"is_never_text":false}],"urgency":1,"request_id":"","revision":null,"force":false,"fingerprint":"","metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"has_all_names":false,"version":0,"language":"","is_local_only":false}','FAILED','{"stages":{},"model_calls":0,"reused":0,"unchanged":false,"warnings":[],"tokens":{},"display_numbers":[]}','{"reason":"SOURCE_EMPTY","message":"Source 1 is empty. Check the file and send it again.","source":"Source 1"}',NULL,NULL,NULL,0,1.79887654786298751825e+09,NULL,1.79887654786298751825e+09,1.79887654786298751825e+09);
INSERT INTO publications VALUES('bb31e40fd0384ff2b9120c1d28be25af','["https://lms.example", 1, 1, 1, false]','{"2":4000000000.0,"3":4000000000.0,"4":4000000000.0}','{"pages":[{"number":1,"display_number":1,"label":"","text":"Topic a\nPoint p1 of a","description":"figure 7a9e58b5dbab","summary":"Topic a\nPoint p1 of a","first_step":0,"covered_by":0},{"number":2,"display_number":2,"label":"","text":"Topic a\nPoint p2 of a","description":"figure 784e3f0b0298","summary":"Topic a\nPoint p2 of a","first_step":0,"covered_by":0}],"transcript":[{"start":0.0,"end":2.0,"text":"spoken e2036de96312","page":0,"display_number":-1}],"passages":[{"kind":"SLIDE","text":"Topic a\nPoint p1 of a","page":1,"start":0.0,"end":0.0,"first_step":0,"display_number":-1},{"kind":"DESCRIPTION","text":"Topic a\nfigure 7a9e58b5dbab","page":1,"start":0.0,"end":0.0,"first_step":0,"display_number":-1},{"kind":"SLIDE","text":"Topic a\nPoint p2 of a","page":2,"start":0.0,"end":0.0,"first_step":0,"display_number":-1},{"kind":"DESCRIPTION","text":"Topic a\nfigure 784e3f0b0298","page":2,"start":0.0,"end":0.0,"first_step":0,"display_number":-1},{"kind":"SPEECH","text":"spoken e2036de96312","page":0,"start":0.0,"end":2.0,"first_step":0,"display_number":-1}],"language":"en","speech_language":"en","aligned_by_meaning":true,"fingerprint":"","version":0,"warnings":[],"faq":null}',X'24F6723EAFF4193B24F6723E4728713F938C663B938C663B6004353F6004353F5189943E5189943E5189943E7C555D3F938C663B938C663B6004353F6004353F3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO publications VALUES('b783d13950d8483b97a5bd2e89dc621a','["https://lms.example", 1, 0, 1, true]','{}','{"pages":[],"transcript":[],"passages":[{"kind":"FAQ","text":"exam : yes","page":0,"start":0.0,"end":0.0,"first_step":0,"display_number":-1}],"language":"","speech_language":"","aligned_by_meaning":false,"fingerprint":"","version":0,"warnings":[],"faq":{"question":"exam","answer":"yes"}}',X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO results VALUES('5c4597817dea7b4ed8154a55cf48b0eba73e9115969b0c0168e9faaa8dfde600',X'24F6723EAFF4193B24F6723E4728713F');
INSERT INTO results VALUES('fdd45dc6e8ac9a55a82c473bada2aed18739b3724eb49f51774eac5f55e4270a',X'5189943E5189943E5189943E7C555D3F');
INSERT INTO results VALUES('aa998c0d7a283da6eb272b84ef11753ce62cd59099030b50a8733deefb05cfe3',X'7B226C616E6775616765223A2022656E222C20227365676D656E7473223A205B7B227374617274223A20302E302C2022656E64223A20322E302C202274657874223A202273706F6B656E20653230333664653936333132227D5D7D');
INSERT INTO results VALUES('89cb96396da2ca501e1f202cf1092ac16e1d5c073e822ffe652201b722d726ad',X'66696775726520376139653538623564626162');
INSERT INTO results VALUES('b57cb30fc4a2fbdfa12fa65d98046e4803428e0def1b8751ca1e0b6dbd7bf0e1',X'38396362393633393664613263613530316531663230326366313039326163313665316435633037336538323266666536353232303162373232643732366164');
INSERT INTO results VALUES('66e166a07ab238354efc73faac76d328b1086cb578d20f84d09e1492aa4448ba',X'66696775726520373834653366306230323938');
INSERT INTO results VALUES('ee433c47a47421664ac03b6d00671499598d51675486260bc78af9158b58fbd0',X'36366531363661303761623233383335346566633733666161633736643332386231303836636235373864323066383464303965313439326161343434386261');
INSERT INTO results VALUES('98e093a6d33651969a4e69861cae404707851a122d16173e6029bce8b20df3bd',X'938C663B938C663B6004353F6004353F');
INSERT INTO results VALUES('998736d6661ecf7715c1d818ff4fdc0415edc8e3240e3d946a8be519d62db859',X'938C663B938C663B6004353F6004353F');
INSERT INTO results VALUES('28a23e0c7462cd82cf0560972acafd8c4b448b23b633579ecbb1fcc670ea4162',X'3F66E53BAE02353FAE02353F3F66E53B');
INSERT INTO units VALUES('["https://lms.example", 1, 1, 1, false]','{"base_url":"https://lms.example","course_id":1,"lecture_id":1,"unit_id":1,"is_faq":false}','https://lms.example',1,1,1,NULL,NULL,NULL,4,NULL,0.0,'bb31e40fd0384ff2b9120c1d28be25af','93015e24736f4d98b29d4ce391dc1a9b','2c00a7be497d3d377dd0a29e69e417d79788e8b2f95da20f64a9bb1a21f82315','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"Named","unit_link":"","video_link":""},"visibility":{"release_at":0.0,"slides":{"2":4000000000.0}}}','{"2":4000000000.0,"3":4000000000.0,"4":4000000000.0}',0,1,1.79887654919991779329e+09,0);
INSERT INTO units VALUES('["https://lms.example", 1, 0, 1, true]','{"base_url":"https://lms.example","course_id":1,"lecture_id":0,"unit_id":1,"is_faq":true}','https://lms.example',1,0,0,NULL,NULL,1,2,NULL,0.0,'b783d13950d8483b97a5bd2e89dc621a',NULL,'e4d11fe5e02e0f2bcadf4b67269034b2e68ef457f660e28672c46c7a80832ec4','{"metadata":{"course_name":"","course_description":"","lecture_name":"","unit_name":"","unit_link":"","video_link":""},"visibility":null}','{}',0,1,1.79887654921677613258e+09,0);
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','3167a52e3740d7abbc7b70580031c46f7ef056db92352515aac18204961e2fbb');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','61c630bea0463c85c27386b0609f54a410feb3a35079b045b2d1a7695eceaf61');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','5c4597817dea7b4ed8154a55cf48b0eba73e9115969b0c0168e9faaa8dfde600');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','fdd45dc6e8ac9a55a82c473bada2aed18739b3724eb49f51774eac5f55e4270a');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','aa998c0d7a283da6eb272b84ef11753ce62cd59099030b50a8733deefb05cfe3');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','89cb96396da2ca501e1f202cf1092ac16e1d5c073e822ffe652201b722d726ad');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','b57cb30fc4a2fbdfa12fa65d98046e4803428e0def1b8751ca1e0b6dbd7bf0e1');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','66e166a07ab238354efc73faac76d328b1086cb578d20f84d09e1492aa4448ba');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','ee433c47a47421664ac03b6d00671499598d51675486260bc78af9158b58fbd0');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','98e093a6d33651969a4e69861cae404707851a122d16173e6029bce8b20df3bd');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','998736d6661ecf7715c1d818ff4fdc0415edc8e3240e3d946a8be519d62db859');
INSERT INTO uses VALUES('93015e24736f4d98b29d4ce391dc1a9b','28a23e0c7462cd82cf0560972acafd8c4b448b23b633579ecbb1fcc670ea4162');
INSERT INTO uses VALUES('9decc2f8ce024a27b766290fe87c1739','d4ecb0d170f898f02f4977c80744e00b2d6d4f95b9d1a2a009bd830fab8f7915');
PRAGMA user_version = 0;
