"""The migration steps. `STEPS[n]` takes a ledger of format n to n + 1, and 0 is an empty database.

A released step never changes. So steps are plain SQL and JSON, and use no table or type of today's code.
"""

import json
from collections.abc import Callable

from sqlalchemy import text

from ingest_service.ledger.database import Transaction

POSTGRES_TYPES = {"serial": "BIGSERIAL PRIMARY KEY", "bytes": "BYTEA", "time": "DOUBLE PRECISION"}
SQLITE_TYPES = {"serial": "INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB", "time": "DOUBLE"}


def _run(tx: Transaction, script: str) -> None:
    for statement in script.format_map(POSTGRES_TYPES if tx.is_postgres else SQLITE_TYPES).split(";"):
        tx.execute(text(statement.replace(":", r"\:")))  # a colon would begin a parameter


def _create_tables(tx: Transaction) -> None:
    _run(
        tx,
        """
        CREATE TABLE facts (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
        CREATE TABLE workers (id TEXT NOT NULL PRIMARY KEY, slots INTEGER NOT NULL, seen_at {time} NOT NULL);

        CREATE TABLE units (
            "key" TEXT NOT NULL PRIMARY KEY, unit TEXT NOT NULL,
            tenant TEXT, course_id BIGINT, lecture_id BIGINT, unit_id BIGINT,
            owner TEXT, owner_metadata TEXT, revision BIGINT,
            fence BIGINT NOT NULL, lock_holder TEXT, locked_until {time} NOT NULL,
            publication TEXT, live_job TEXT, signature TEXT, settings TEXT NOT NULL, concealed TEXT NOT NULL,
            imported BOOLEAN NOT NULL, managed BOOLEAN NOT NULL, check_at {time}, checks INTEGER NOT NULL
        );
        CREATE INDEX units_by_place ON units (tenant, course_id, lecture_id, unit_id);
        CREATE INDEX units_to_check ON units (check_at) WHERE check_at IS NOT NULL;
        CREATE INDEX units_locked ON units (lock_holder) WHERE lock_holder IS NOT NULL;

        CREATE TABLE publications (
            id TEXT NOT NULL PRIMARY KEY, unit_key TEXT NOT NULL,
            concealed TEXT, lecture TEXT, vectors {bytes}
        );
        CREATE INDEX ix_publications_unit_key ON publications (unit_key);

        CREATE TABLE jobs (
            number {serial}, id TEXT NOT NULL, unit_key TEXT NOT NULL,
            tenant TEXT, course_id BIGINT, lecture_id BIGINT, unit_id BIGINT,
            request_id TEXT, "order" TEXT NOT NULL, state VARCHAR(10) NOT NULL, report TEXT NOT NULL,
            failure TEXT, superseded_by TEXT, worker TEXT, attempt TEXT, crashes INTEGER NOT NULL,
            created_at {time} NOT NULL, started_at {time}, ended_at {time}, released_at {time},
            UNIQUE (tenant, request_id), UNIQUE (id)
        );
        CREATE INDEX jobs_by_state ON jobs (state, tenant, number);
        CREATE INDEX jobs_by_tenant ON jobs (tenant, number);
        CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker IS NOT NULL;
        CREATE INDEX ix_jobs_unit_key ON jobs (unit_key);
        CREATE INDEX ix_jobs_ended_at ON jobs (ended_at);

        CREATE TABLE events (number {serial}, job_id TEXT NOT NULL, at {time} NOT NULL, text TEXT NOT NULL);
        CREATE INDEX ix_events_job_id ON events (job_id);

        CREATE TABLE results ("key" TEXT NOT NULL PRIMARY KEY, value {bytes} NOT NULL);
        CREATE TABLE blobs (
            name TEXT NOT NULL PRIMARY KEY, "key" TEXT, uploaded_at {time} NOT NULL, UNIQUE ("key")
        );
        CREATE TABLE uses (job_id TEXT NOT NULL, "key" TEXT NOT NULL, PRIMARY KEY (job_id, "key"));
        CREATE INDEX ix_uses_key ON uses ("key")
        """,
    )


def _add_callbacks(tx: Transaction) -> None:
    _run(
        tx,
        """
        CREATE TABLE callbacks (
            number {serial}, tenant TEXT NOT NULL, run_key TEXT NOT NULL,
            recipient TEXT NOT NULL, is_leased BOOLEAN NOT NULL, job_id TEXT, unit_key TEXT, errand TEXT,
            heard TEXT, aligned TEXT, decided_at {time}, failure TEXT, report TEXT,
            due_at {time} NOT NULL, held_until {time} NOT NULL, tries INTEGER NOT NULL
        );
        CREATE INDEX callbacks_due ON callbacks (tenant, due_at);
        CREATE INDEX ix_callbacks_run_key ON callbacks (run_key);
        CREATE INDEX ix_callbacks_job_id ON callbacks (job_id);
        CREATE INDEX ix_callbacks_unit_key ON callbacks (unit_key)
        """,
    )


def _move_secrets_and_add_backlog(tx: Transaction) -> None:
    _run(
        tx,
        """
        CREATE TABLE secrets (job_id TEXT NOT NULL PRIMARY KEY, sources TEXT NOT NULL);
        ALTER TABLE jobs ADD pages_left INTEGER DEFAULT '1' NOT NULL;
        ALTER TABLE jobs ADD audio_left INTEGER DEFAULT '0' NOT NULL
        """,
    )
    for job_id, stored in tx.execute(text('SELECT id, "order" FROM jobs WHERE ended_at IS NULL')).all():
        order = json.loads(stored)
        sources = order["sources"]
        if any(source.get("url") or source.get("password") for source in sources):
            order["sources"] = [source | {"url": "", "password": ""} for source in sources]
            values = {"id": job_id, "sources": json.dumps(sources), "order": json.dumps(order)}
            tx.execute(text("INSERT INTO secrets VALUES (:id, :sources)"), values)
            tx.execute(text('UPDATE jobs SET "order" = :order WHERE id = :id'), values)


def _record_how_units_were_made(tx: Transaction) -> None:
    """Give each unit its pipeline version and its need for local models."""
    # The reports of pipeline 1 had no display numbers. An FAQ kept no record of its need, so it
    # gets that of the jobs in its course.
    _run(
        tx,
        """
        ALTER TABLE units ADD pipeline_version INTEGER;
        UPDATE units SET pipeline_version = 2 WHERE publication IS NOT NULL;
        UPDATE units SET pipeline_version = 1, check_at = 0
            WHERE live_job IN (SELECT id FROM jobs WHERE report NOT LIKE '%"display_numbers"%');
        UPDATE publications SET lecture = '{{"pipeline_version": '
            || (SELECT pipeline_version FROM units WHERE "key" = unit_key) || ',' || substr(lecture, 2)
            WHERE id IN (SELECT publication FROM units);

        ALTER TABLE units ADD is_local_only BOOLEAN DEFAULT FALSE NOT NULL;
        UPDATE units SET is_local_only = TRUE WHERE "key" IN (
            SELECT unit_key FROM jobs WHERE "order" LIKE '%"is_local_only":true%'
            AND number IN (SELECT max(number) FROM jobs WHERE state = 'SUCCEEDED' GROUP BY unit_key)
        );
        UPDATE units SET is_local_only = TRUE WHERE lecture_id = 0
            AND (tenant, course_id) IN (SELECT tenant, course_id FROM units WHERE is_local_only)
        """,
    )


def _give_callbacks_steps(tx: Transaction) -> None:
    _run(
        tx,
        """
        ALTER TABLE callbacks RENAME COLUMN errand TO edit;
        ALTER TABLE callbacks RENAME COLUMN heard TO raw_transcript;
        ALTER TABLE callbacks RENAME COLUMN aligned TO aligned_transcript;
        ALTER TABLE callbacks ADD step TEXT DEFAULT 'SEND' NOT NULL;
        UPDATE callbacks SET step = CASE WHEN edit LIKE '%"faq":null%' THEN 'DELETE' ELSE 'WRITE_FAQ' END
            WHERE edit IS NOT NULL AND decided_at IS NULL
        """,
    )


def _remember_hidden_slides(tx: Transaction) -> None:
    """Add the hiding's own table. A `check_at` of 0 has today's rules applied to a unit at start-up."""
    _run(
        tx,
        """
        CREATE TABLE hidden_slides (
            unit_key TEXT NOT NULL PRIMARY KEY, other_decks TEXT NOT NULL, foreign_deck TEXT NOT NULL
        );
        ALTER TABLE units ADD shown_at {time};
        CREATE INDEX units_shown ON units (shown_at) WHERE shown_at IS NOT NULL;
        UPDATE units SET check_at = 0 WHERE settings LIKE '%"slides":{{"%'
        """,
    )


def _count_order_time_and_space(tx: Transaction) -> None:
    _run(
        tx,
        """
        ALTER TABLE units ADD ticket BIGINT DEFAULT '0' NOT NULL;
        ALTER TABLE units ADD is_lost BOOLEAN DEFAULT FALSE NOT NULL;
        ALTER TABLE units ADD source_names TEXT DEFAULT '[]' NOT NULL;
        ALTER TABLE units ADD size BIGINT DEFAULT '0' NOT NULL;
        UPDATE units SET size = (
            SELECT length(lecture) + length(vectors) FROM publications WHERE id = publication
        ) WHERE publication IN (SELECT id FROM publications WHERE vectors IS NOT NULL);
        ALTER TABLE jobs ADD deadline_at {time};
        ALTER TABLE jobs ADD urgency INTEGER DEFAULT '2' NOT NULL;
        UPDATE jobs SET urgency = 3 WHERE state = 'QUEUED' AND "order" LIKE '%"urgency":3%';
        ALTER TABLE blobs ADD tenant TEXT;
        ALTER TABLE blobs ADD size BIGINT;
        CREATE INDEX ix_blobs_tenant ON blobs (tenant);
        UPDATE blobs SET tenant = (
            SELECT max(jobs.tenant) FROM uses JOIN jobs ON jobs.id = uses.job_id
            WHERE uses."key" = blobs."key"
        )
        """,
    )
    live = text('SELECT unit_key, "order" FROM jobs WHERE id IN (SELECT live_job FROM units)')
    for key, order in tx.execute(live).all():
        names = json.dumps([source["name"] for source in json.loads(order)["sources"]])
        tx.execute(
            text('UPDATE units SET source_names = :names WHERE "key" = :key'), {"names": names, "key": key}
        )


def _bring_up_to_format_4(tx: Transaction) -> None:
    _record_how_units_were_made(tx)
    _give_callbacks_steps(tx)
    _remember_hidden_slides(tx)
    _count_order_time_and_space(tx)
    _run(tx, "CREATE TABLE ended_sessions (id TEXT NOT NULL PRIMARY KEY, kept_until {time} NOT NULL)")


STEPS: list[Callable[[Transaction], None]] = [
    _create_tables,
    _add_callbacks,
    _move_secrets_and_add_backlog,
    _bring_up_to_format_4,
]
