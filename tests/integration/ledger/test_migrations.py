"""The migration steps give the tables that the code uses, on SQLite and on PostgreSQL."""

import ast
import inspect
import json
from contextlib import closing
from dataclasses import asdict

import pytest
import sqlalchemy as sa

from ingest_service.artemis import outbox
from ingest_service.domain.errors import IngestError
from ingest_service.domain.job import Order, Source
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import facts, jobs, migrations, replicas, secrets, steps, tables, units
from ingest_service.ledger.database import Ledger
from tests.support.api import BASE_URL, UNIT, unit


@pytest.fixture(params=["sqlite", "postgres"])
def new_ledger(request, tmp_path):
    def new_ledger(name="db"):
        if request.param == "sqlite":
            ledger = Ledger(f"sqlite:///{tmp_path}/{name}")
        else:
            ledger = Ledger(request.getfixturevalue("postgres").new_database())
        request.addfinalizer(ledger.close)
        return ledger

    return new_ledger


def create_format(tx, version):
    for step in steps.STEPS[:version]:
        step(tx)
    facts.put(tx, "format", str(version))


def insert(tx, table, **row):
    tx.execute(sa.table(table, *map(sa.column, row)).insert(), row)


def insert_job(tx, order, report="{}", id="old", **row):
    row = {"id": id, "unit_key": order.unit.key, "state": "QUEUED", "crashes": 0, "created_at": 1} | row
    insert(tx, "jobs", order=json.dumps(asdict(order), separators=(",", ":")), report=report, **row)


def insert_unit(tx, key, live_job):
    row = {"fence": 0, "locked_until": 0, "settings": "{}", "concealed": "{}", "checks": 0}
    row |= {"imported": False, "managed": True, "live_job": live_job, "publication": key.key}
    insert(tx, "units", key=key.key, unit=json.dumps(asdict(key)), **units.place(key), **row)
    insert(tx, "publications", id=key.key, unit_key=key.key, lecture='{"pages":[]}')


def schema(tx):
    found = sa.inspect(tx.connection)
    return {
        table: (
            {(it["name"], str(it["type"]), it["nullable"]) for it in found.get_columns(table)},
            {(it["name"], *it["column_names"]) for it in found.get_indexes(table)},
            {tuple(it["column_names"]) for it in found.get_unique_constraints(table)},
            found.get_pk_constraint(table)["constrained_columns"],
        )
        for table in found.get_table_names()
    }


async def test_the_steps_give_the_tables_that_the_code_defines(new_ledger):
    migrated, defined = new_ledger("migrated"), new_ledger("defined")
    await migrated.write(migrations.migrate)
    tables.SCHEMA.create_all(defined.engine)

    assert await migrated.read(schema) == await defined.read(schema)


def test_the_steps_use_nothing_that_changes_with_the_code():
    imported = {
        it.module for it in ast.walk(ast.parse(inspect.getsource(steps))) if type(it) is ast.ImportFrom
    }

    assert {name for name in imported if "ingest_service" in name} == {"ingest_service.ledger.database"}


async def test_an_unfinished_job_of_format_2_keeps_its_link_but_no_longer_in_its_record(new_ledger):
    ledger, order = (
        new_ledger(),
        Order(UNIT, [Source("A", url="https://video.example/a?signed", password="p")]),
    )
    await ledger.write(create_format, 2)
    await ledger.write(insert_job, order)
    await ledger.write(migrations.migrate)
    job = await ledger.read(jobs.get, "old")

    assert job.order.sources == [Source("A")]
    assert (await ledger.read(secrets.restore, job)).order == order
    assert (await ledger.read(jobs.backlog, job.state)).pages == 1


async def test_units_of_format_3_get_the_version_of_the_pipeline_that_made_them(new_ledger):
    ledger = new_ledger()
    await ledger.write(create_format, 3)
    for version, report in ((1, "{}"), (2, '{"display_numbers":[]}')):
        await ledger.write(insert_job, Order(unit(version)), report, id=f"job{version}")
        await ledger.write(insert_unit, unit(version), f"job{version}")
    await ledger.write(migrations.migrate)

    for version in (1, 2):
        record, lecture = await ledger.read(units.live_lecture, unit(version))
        assert record.pipeline_version == lecture.pipeline_version == version


async def test_units_of_format_3_that_must_stay_local_are_marked_with_their_course_s_faqs(new_ledger):
    ledger = new_ledger()
    await ledger.write(create_format, 3)
    faqs = [UnitKey(BASE_URL, course, 0, 1, is_faq=True) for course in (1, 2)]
    # Unit 2 was sent again without the limit, and found unchanged.
    for id, (number, is_local_only) in enumerate([(1, True), (2, True), (2, False)]):
        order = Order(unit(number), is_local_only=is_local_only)
        await ledger.write(insert_job, order, id=str(id), state="SUCCEEDED")
    for key, live_job in ((unit(1), "0"), (unit(2), "1"), (faqs[0], None), (faqs[1], None)):
        await ledger.write(insert_unit, key, live_job)
    await ledger.write(migrations.migrate)

    assert {it.unit for it in await ledger.read(units.all_live) if it.is_local_only} == {unit(1), faqs[0]}


async def test_callbacks_of_format_3_keep_what_they_have_yet_to_do(new_ledger):
    ledger, key = new_ledger(), json.dumps(asdict(UNIT))
    await ledger.write(create_format, 3)
    faq = f'{{"unit":{key},"faq":{{"question":"Q","answer":"A"}},"names":{{}},"fingerprint":"","ticket":1}}'
    row = {"tenant": BASE_URL, "run_key": "", "is_leased": False, "due_at": 0, "held_until": 0, "tries": 0}
    row["recipient"] = json.dumps({"base_url": BASE_URL, "run_id": "run", "token": "token"})
    for work in (
        {"errand": f'{{"deleted":[],"faq":{faq}}}'},
        {"errand": f'{{"deleted":[{key}],"faq":null}}'},
        {"heard": '{"language":"de","segments":[]}'},
    ):
        await ledger.write(insert, "callbacks", **row, **work)
    await ledger.write(migrations.migrate)
    numbers = [await ledger.write(outbox.hold_due, BASE_URL, step, 1, 1) for step in outbox.Step]
    writing, deleting, sending = [await ledger.read(outbox.get, number) for number in numbers]

    assert (writing.edit.faq.faq.question, deleting.edit.deleted) == ("Q", [UNIT])
    assert sending.raw_transcript.language == "de"


async def test_steps_run_once_in_order_and_a_newer_ledger_is_refused(new_ledger, monkeypatch):
    ledger, ran = new_ledger(), []
    await ledger.write(migrations.migrate)
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", [*steps.STEPS, lambda _: ran.append(1), lambda _: ran.append(2)])
        for _ in range(2):
            await ledger.write(migrations.migrate)

    assert ran == [1, 2]
    with pytest.raises(IngestError, match="Upgrade lecture-ingest"):
        await ledger.write(migrations.migrate)


async def test_a_ledger_is_not_migrated_under_a_running_replica(postgres, monkeypatch):
    with closing(Ledger(postgres.new_database())) as ledger:
        await ledger.write(migrations.migrate)
        await ledger.write(replicas.heartbeat, "old", 2)
        await ledger.write(migrations.migrate)
        monkeypatch.setattr(migrations, "STEPS", [*steps.STEPS, lambda _: None])

        with pytest.raises(IngestError, match="Stop them all"):
            await ledger.write(migrations.migrate)
        await ledger.write(replicas.deregister, "old")
        await ledger.write(migrations.migrate)
