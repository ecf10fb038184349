"""Sharing Weaviate with Iris: what it reads from us, and what we inherit from it."""

import asyncio
import json
from datetime import UTC, datetime

import grpc
import httpx
import pytest
from weaviate.classes.config import Configure, Tokenization

from ingest_service.domain.errors import IngestError
from ingest_service.domain.unit import UnitKey
from ingest_service.index.weaviate import schema
from ingest_service.index.weaviate.collection import translated
from ingest_service.index.weaviate.store import WeaviateIndex
from ingest_service.ledger import units
from tests.support.api import BASE_URL, FAR_FUTURE, UNIT, Gate, Job, refusal, unit
from tests.support.iris import CHUNKS, SEGMENTS, SPEECH, UNITS
from tests.support.media import pdf, wav
from tests.support.processes import until

LATER = datetime.fromtimestamp(FAR_FUTURE, UTC)
NOTHING = {CHUNKS: 0, SPEECH: 0, SEGMENTS: 0, UNITS: 0}
IRIS_WROTE = {CHUNKS: 3, SPEECH: 1, SEGMENTS: 3, UNITS: 1}


@pytest.fixture
async def api(iris, start):
    return await start(**iris.settings)


@pytest.fixture
async def faulty_api(fake_iris, start):
    return await start(**fake_iris.settings)


async def test_a_unit_is_written_as_iris_reads_it(api, iris):
    spelt = unit(1, "https://LMS.example/")
    await api.publish(pdf("a"), wav(), unit=spelt, fingerprint="f1", metadata={"unit_name": "B-trees"})

    assert iris.count(spelt) == {CHUNKS: 6, SPEECH: 1, SEGMENTS: 3, UNITS: 1}
    (gate,) = iris.rows(UNITS)
    assert (gate["lecture_unit_name"], gate["content_fingerprint"]) == ("B-trees", "f1")
    assert (gate["release_date"], gate["slide_visibility"]) == (None, "{}")
    assert json.loads(gate["expected_chunk_counts"]) == {"1": 2, "2": 2, "3": 2}
    chunks = iris.rows(CHUNKS)
    assert {(row["ingestion_run_id"], row["base_url_exact"]) for row in chunks} == {
        (gate["ingestion_run_id"], "https://LMS.example/")
    }
    assert {(row["page_number"], row["display_page_number"]) for row in chunks} == {(1, 1), (2, 2), (3, 3)}
    (speech,) = iris.rows(SPEECH)
    assert (speech["page_number"], speech["segment_end_time"], speech["language"]) == (-1, 2.0, "en")


async def test_a_recording_without_a_deck_has_one_segment(api, iris):
    await api.publish(wav(150))

    (segment,) = iris.rows(SEGMENTS)
    assert (segment["page_number"], segment["display_page_number"]) == (-1, -1)
    assert iris.rows(UNITS)[0]["expected_chunk_counts"] == "{}"


async def test_the_unit_row_comes_last_and_is_never_missing_afterwards(api, iris):
    for name, gates in (("first", 0), ("second", 1)):
        gate = Gate(api.service.shared, "write_unit_row")
        call = await api.start(pdf(name))
        await gate.reached.wait()

        assert iris.count(UNIT) == {CHUNKS: 6, SPEECH: 0, SEGMENTS: 3, UNITS: gates}
        gate.open()
        await call.finished()
        assert iris.count(UNIT)[UNITS] == 1


async def test_fault_03_visibility_and_delete_reach_every_page_of_a_long_deck(api, iris):
    await api.publish(pdf("a", 120, figures=False))
    await api.hide(range(1, 121))

    assert [row["hidden_until"] for row in iris.rows(SEGMENTS)] == [LATER] * 120
    await api.delete()
    assert iris.count(UNIT) == NOTHING


async def test_the_unit_summary_leaves_out_hidden_slides(api, iris):
    await api.publish(pdf("a"))
    await api.hide([1, 2, 3])

    assert iris.readable(UNIT) == [""]


async def test_rows_that_iris_wrote_are_replaced_and_their_settings_kept(api, iris):
    hidden = json.dumps({"2": LATER.isoformat(), "3": None})
    iris.write_unit(UNIT, lecture_unit_name="From Iris", release_date=LATER, slide_visibility=hidden)
    await api.publish(pdf("a"))

    assert iris.count(UNIT) == {CHUNKS: 6, SPEECH: 0, SEGMENTS: 3, UNITS: 1}
    (gate,) = iris.rows(UNITS)
    assert (gate["lecture_unit_name"], gate["release_date"]) == ("From Iris", LATER)
    await api.hide()
    assert {hit.page_number for hit in (await api.search()).hits} == {1, 3}


async def test_settings_are_imported_before_a_delete(api, iris):
    iris.write_unit(UNIT, lecture_unit_name="From Iris", release_date=LATER)
    await api.delete()

    assert iris.count(UNIT) == NOTHING
    await api.publish(pdf("a"))
    assert (iris.readable(UNIT), (await api.unit()).settings.metadata.unit_name) == ([], "From Iris")


async def test_a_unit_that_iris_wrote_can_be_renamed_hidden_and_shown(api, iris):
    iris.write_unit(UNIT, course_name="Databases")

    assert (await api.hide([1])).published
    assert set(iris.readable(UNIT)) == {
        "iris unit",
        *(f"iris {kind} {n}" for kind in ("page", "summary") for n in (2, 3)),
    }
    await api.hide([1], until=0)
    assert len(iris.readable(UNIT)) == 8
    assert iris.rows(UNITS)[0]["course_name"] == "Databases"
    await api.rename(unit_name="New")
    assert iris.rows(UNITS)[0]["lecture_unit_name"] == "New"
    assert iris.count(UNIT) == IRIS_WROTE


async def test_fault_33_a_delete_with_lecture_0_finds_an_orphan(api, iris):
    iris.insert(
        CHUNKS,
        [
            {
                "course_id": 1,
                "lecture_id": 7,
                "lecture_unit_id": 1,
                "base_url": BASE_URL,
                "page_text_content": "x",
            }
        ],
    )
    iris.write_unit(unit(2))
    await api.publish(pdf("a"), unit=UnitKey(BASE_URL, 1, 8, 1))
    await api.delete(UnitKey(BASE_URL, 1, 0, 1))

    assert (iris.count(UNIT), iris.count(unit(2))) == (NOTHING, IRIS_WROTE)


async def test_nothing_is_written_beside_vectors_of_another_model(api, iris):
    iris.write_unit(unit(2), size=32)
    job = await api.ingest(pdf("a"))

    assert (job.error.reason, iris.count(UNIT)) == ("INDEX_MISMATCH", NOTHING)
    assert "32 dimensions" in job.error.message


async def test_an_id_that_weaviate_would_round_is_refused(api, iris):
    assert (await api.ingest(pdf("a"), unit=unit(2**53 + 1))).error.reason == "LIMIT_EXCEEDED"
    assert iris.rows(CHUNKS) == []


def create_old_schema(iris):
    """As an early Iris made it: the unnamed vector, and none of the later properties."""
    for name in schema.LECTURE_COLLECTIONS:
        early = [
            item for item in schema.PROPERTIES[name] if not item.name.startswith(("ingest", "base_url_"))
        ]
        with pytest.warns(DeprecationWarning, match="vectorizer_config"):
            iris.client.collections.create(
                name, properties=early, vectorizer_config=Configure.Vectorizer.none()
            )


async def test_an_old_schema_is_only_added_to(iris, start):
    create_old_schema(iris)
    iris.write_unit(unit(2))
    api = await start(**iris.settings)
    await api.publish(pdf("a"), wav())

    assert (await api.topics(), iris.count(unit(2))) == ({"a"}, IRIS_WROTE)
    config = iris.client.collections.use(CHUNKS).config.get()
    assert (config.vector_config, config.description) == (None, None)
    assert {item.name: item.tokenization for item in config.properties}[
        "base_url_exact"
    ] is Tokenization.FIELD


@pytest.mark.parametrize("before", ["empty", "old", "current"])
async def test_fault_35_starters_that_race_on_the_schema_all_succeed(iris, before):
    if before == "old":
        create_old_schema(iris)
    stores = [WeaviateIndex(iris.url, iris.grpc_url) for _ in range(3)]
    if before == "current":
        await stores[0].open()
    await asyncio.gather(*(store.open() for store in stores))

    facts = await asyncio.gather(*(store.fact("first", str(number)) for number, store in enumerate(stores)))
    await asyncio.gather(*(store.close() for store in stores))
    assert len(set(facts)) == 1


@pytest.mark.parametrize("error", [httpx.ConnectTimeout(""), grpc.RpcError(), TimeoutError()])
async def test_errors_that_the_client_lets_through_are_classified_too(error):
    with pytest.raises(IngestError, match="Weaviate failed"):
        async with translated():
            raise error


async def test_fault_35_another_schema_error_surfaces(fake_weaviate):
    fake_weaviate.refuses_schema = True
    store = WeaviateIndex(fake_weaviate.url, f"http://127.0.0.1:{fake_weaviate.grpc_port}")

    with pytest.raises(IngestError, match="read-only"):
        await store.open()
    await store.close()


async def test_fault_02_one_rejected_object_fails_the_job_and_keeps_the_old_rows(
    faulty_api, fake_weaviate, fake_iris
):
    fake_iris.write_unit(UNIT)
    fake_weaviate.rejects = lambda collection, properties: properties.get("page_number") == 2

    assert (await faulty_api.ingest(pdf("a"))).error.reason == "VECTOR_STORE_WRITE_FAILED"
    await faulty_api.service.reaper.repair(UNIT)
    assert fake_iris.count(UNIT) == IRIS_WROTE
    assert all(text.startswith("iris") for text in fake_iris.readable(UNIT))


async def test_fault_02_a_delete_that_leaves_rows_says_so_and_is_finished_later(
    faulty_api, fake_weaviate, fake_iris
):
    await faulty_api.publish(pdf("a"))
    fake_weaviate.keeps_on_delete = lambda collection: collection == CHUNKS

    assert await refusal(faulty_api.delete()) == ("UNAVAILABLE", "VECTOR_STORE_WRITE_FAILED")
    assert (await faulty_api.topics(), fake_iris.readable(UNIT)) == (set(), [])
    fake_weaviate.heal()
    await until(lambda: fake_iris.count(UNIT) == NOTHING)


async def test_fault_06_a_ghost_row_neither_counts_as_content_nor_keeps_a_unit_dirty(
    faulty_api, fake_weaviate
):
    await faulty_api.publish(pdf("a"))
    await faulty_api.service.ledger.write(units.change, UNIT, check_at=None)  # or the reaper mends it first
    next(iter(fake_weaviate.objects[CHUNKS].values())).ghost = True

    assert [(await faulty_api.publish(pdf("a"))).unchanged for _ in range(2)] == [False, True]
    assert len({row.publication for row in await faulty_api.service.index.rows(UNIT)}) == 1


@pytest.mark.parametrize("author", ["us", "iris"])
async def test_fault_07_a_throttled_update_leaves_the_unit_hidden_until_it_completes(
    faulty_api, fake_weaviate, fake_iris, author
):
    await faulty_api.publish(pdf("a")) if author == "us" else fake_iris.write_unit(UNIT)
    fake_weaviate.is_throttled = lambda operation, collection: (
        operation != "search" and collection == SEGMENTS
    )

    assert (await refusal(faulty_api.hide([2])))[0] == "UNAVAILABLE"
    assert fake_iris.readable(UNIT) == []
    assert 2 not in {hit.page_number for hit in (await faulty_api.search()).hits}
    fake_weaviate.heal()
    texts = await until(lambda: fake_iris.readable(UNIT))
    assert not any("p2" in text or text.endswith(" 2") for text in texts)


async def test_a_batch_that_the_client_resent_is_checked_for_unindexed_vectors(
    fake_iris, fake_weaviate, start
):
    api = await start(**fake_iris.settings, store_wait_seconds=30)
    fake_weaviate.drops_next_batch = True

    assert (await api.ingest(pdf("a"))).state == Job.SUCCEEDED
    assert all(row.indexed for rows in fake_weaviate.objects.values() for row in rows.values())


async def test_the_reaper_restores_a_unit_row_that_a_late_write_changed(api, iris):
    await api.publish(pdf("a"))
    await api.hide(release_at=FAR_FUTURE)
    (gate,) = [row for row in await api.service.index.rows(UNIT) if row.is_unit_row]
    iris.client.collections.use(UNITS).data.update(gate.id, {"release_date": None})

    await until(lambda: iris.rows(UNITS)[0]["release_date"] == LATER)
