"""A healthy unit is never requeued, and a damaged one is."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from weaviate.classes.query import Filter

from ingest_service.domain.lecture import PIPELINE_VERSION
from tests.support.api import Gate, unit
from tests.support.artemis import Artemis
from tests.support.iris import CHUNKS, FAQS, SEGMENTS, SPEECH, UNITS
from tests.support.media import pdf, wav, written

HIDDEN = [{"slideNumber": 2, "hiddenUntil": "2999-01-01T00:00:00Z"}]


async def test_blank_pages_overlays_and_withheld_speech_are_healthy(stores, connect, artemis, site):
    await connect(**stores)
    deck = written("Steps\none", "Steps\none\ntwo", "")
    await artemis.ended(await artemis.push(1, deck, site.put("/talk", wav())["url"]))
    for slides in (HIDDEN, [{"slideNumber": 2}]):
        await artemis.update("visibility", 1, slides=slides)
        (entry,) = (await artemis.census())["units"]

        assert await artemis.findings() == {}
        assert entry == {
            "lectureId": 1,
            "lectureUnitId": 1,
            "contentFingerprint": "1-1",
            "unitRowCount": 1,
            "expectedChunkCount": 3,
            "chunkCount": 3,
            "generationCount": 1,
            "missingPageCount": 0,
            "chunkPageMin": 1,
            "chunkPageMax": 3,
            "chunkVersionMin": 1,
            "chunkVersionMax": 1,
            "segmentCount": 3,
            "segmentPageMin": 1,
            "segmentPageMax": 3,
            "transcriptionCount": 1,
            "nullDisplayCount": 0,
            "pipelineVersion": PIPELINE_VERSION,
            "qualityScore": 0,
            "truncated": False,
            "courseLanguage": entry["courseLanguage"],
        }


async def test_a_unit_keeps_the_version_of_the_pipeline_that_made_it(stores, connect, artemis):
    api = await connect(**stores)
    pipeline = api.service.pipeline

    async def as_an_earlier_release(plan):
        del pipeline.content
        content = await pipeline.content(plan)
        return replace(content, lecture=replace(content.lecture, pipeline_version=PIPELINE_VERSION - 1))

    pipeline.content = as_an_earlier_release
    for number in (1, 2):
        await artemis.ended(await artemis.push(number, pdf("a")))
    await artemis.update("visibility", 1, slides=HIDDEN)  # this release writes its rows again
    census = await artemis.census()

    assert [entry["pipelineVersion"] for entry in census["units"]] == [PIPELINE_VERSION - 1, PIPELINE_VERSION]
    assert await artemis.findings() == {1: "quality"}


@pytest.fixture
async def unrepaired(connect, monkeypatch):
    """A service whose own reaper leaves damage for the census to find."""
    monkeypatch.setattr("ingest_service.ledger.units.CHECK_DELAYS", (3600,))
    return connect


async def test_each_kind_of_damage_is_found_and_a_forced_run_heals_it_without_a_model(
    iris, unrepaired, artemis, site, toys
):
    api = await unrepaired(pull=True, **iris.settings)
    await artemis.upload(1, pdf("a"), site.put("/talk", wav())["url"])
    await artemis.settled()
    calls, everything = toys.calls(), Filter.by_property("course_id").equal(1)

    def remove(name, matching=everything):
        return lambda: iris.client.collections.use(name).data.delete_many(matching)

    for finding, damage in {
        "unit rows": remove(UNITS),
        "too few chunks": remove(CHUNKS, Filter.by_property("page_number").equal(2)),
        "no segments": remove(SEGMENTS),
        "no speech": remove(SPEECH),
        "generations": lambda: iris.insert(
            CHUNKS, [iris.rows(CHUNKS, api.key(1))[0] | {"ingestion_run_id": "old"}]
        ),
    }.items():
        damage()
        assert await artemis.findings() == {1: finding}
        artemis.requeue(1, force=True)
        await artemis.settled()
        assert await artemis.findings() == {}
    assert toys.calls() == calls


async def test_rows_lost_from_the_embedded_index_are_found(unrepaired, artemis):
    api = await unrepaired()
    await artemis.ended(await artemis.push(1, pdf("a")))
    with closing(sqlite3.connect(next(api.service.settings.data.glob("index/*-1.db")))) as db, db:
        db.execute("DELETE FROM passages WHERE page = 2")

    assert await artemis.findings() == {1: "too few chunks"}


async def test_a_unit_in_the_middle_of_a_write_is_counted_afterwards(iris, connect, artemis):
    api = await connect(**iris.settings)
    await artemis.ended(await artemis.push(1, pdf("a")))
    written_twice = Gate(api.service.index, "write", after=True)
    hiding = asyncio.create_task(artemis.update("visibility", 1, slides=HIDDEN))
    await written_twice.reached.wait()
    counted = Gate(api.service.inventory, "units", after=True)
    findings = asyncio.create_task(artemis.findings())
    await counted.reached.wait()
    for gate in (written_twice, counted):
        gate.open()

    assert (await findings, (await hiding).status_code) == ({}, 202)


async def test_fault_06_ghost_rows_are_not_counted(fake_iris, fake_weaviate, unrepaired, artemis):
    api = await unrepaired(**fake_iris.settings)
    await artemis.ended(await artemis.push(1, pdf("a")))
    ours = {id for rows in fake_weaviate.objects.values() for id in rows}
    fake_iris.write_unit(api.key(1))
    for rows in fake_weaviate.objects.values():
        for id, row in rows.items():
            row.ghost = id not in ours

    assert await artemis.findings() == {}


async def test_fault_33_an_orphan_without_a_unit_row_is_listed_with_its_lecture_and_removed(
    iris, connect, artemis
):
    api = await connect(**iris.settings)
    iris.write_unit(api.key(4), pages=120)
    iris.client.collections.use(UNITS).data.delete_many(Filter.by_property("course_id").equal(1))
    (entry,) = (await artemis.census())["units"]

    assert (entry["lectureId"], entry["unitRowCount"], entry["chunkCount"], entry["segmentCount"]) == (
        1,
        0,
        120,
        120,
    )
    await artemis.ended(await artemis.send_delete(4, lecture=0))
    assert await artemis.findings() == {}


async def test_fault_34_a_base_url_is_decoded_once_and_matched_whole(iris, connect, artemis):
    with Artemis("another-secret") as other:
        other.url = f"{artemis.url}/a%20b"
        await connect(others=[other], **iris.settings)
        iris.write_unit(unit(7, other.url))

        assert [entry["lectureUnitId"] for entry in (await other.census())["units"]] == [7]
        assert (await artemis.census())["units"] == []


async def test_the_faq_census_tells_own_rows_from_old_ones_and_leaves_out_others(
    stores, request, connect, artemis
):
    api = await connect(**stores)
    await artemis.ended(await artemis.faq("ingest", 1, questionTitle="Exam?", contentFingerprint="x"))
    await api.faq("Another installation's", faq_id=2)
    wanted = [{"courseId": 1, "faqId": 1, "ownedRowCount": 1, "legacyRowCount": 0, "ownedFingerprint": "x"}]
    if stores:
        iris = request.getfixturevalue(f"{request.node.callspec.id.partition('+')[2]}_iris")
        iris.insert(FAQS, [{"course_id": 2, "faq_id": 3, "question_title": "Old"}])
        wanted.append(
            {"courseId": 2, "faqId": 3, "ownedRowCount": 0, "legacyRowCount": 1, "ownedFingerprint": None}
        )

    assert (await artemis.send("GET", "faq-census", params={"base_url": artemis.url})).json() == {
        "faqs": wanted
    }


async def test_a_census_fails_rather_than_report_less(fake_iris, fake_weaviate, connect, artemis):
    await connect(**fake_iris.settings)
    fake_weaviate.is_throttled = lambda operation, collection: collection in (SPEECH, FAQS)

    for path in ("faq-census", "courses/1/ingestion-census"):
        assert (await artemis.send("GET", path, params={"base_url": artemis.url})).status_code == 503
