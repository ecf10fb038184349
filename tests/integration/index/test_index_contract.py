"""What every index must do: the embedded one, real Weaviate, and the fake Weaviate."""

import uuid

import pytest

from ingest_service.app.stores import index_store
from ingest_service.domain.errors import Lost
from ingest_service.domain.lecture import Content, Lecture, Page, Passage, PassageKind
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.index.base import Filter, Publication, Query
from ingest_service.ledger import migrations
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks
from ingest_service.settings import Settings
from tests.support.api import BASE_URL, UNIT, unit
from tests.support.toy_models import toy_vector


@pytest.fixture(params=["embedded", "fake", "real"])
async def index(request, tmp_path):
    weaviate = (
        {} if request.param == "embedded" else request.getfixturevalue(f"{request.param}_iris").settings
    )
    store = index_store(Settings(data=tmp_path, **weaviate), ledger=None).index
    await store.open()
    yield store
    await store.close()


@pytest.fixture
async def locks(tmp_path):
    ledger = Ledger(f"sqlite:///{tmp_path}/ledger.db")
    await ledger.write(migrations.migrate)
    yield UnitLocks(ledger, "test", 600)
    ledger.close()


@pytest.fixture
def write(index, locks):
    async def write(texts, of=UNIT, speech=()):
        pages = [Page(number, number + 10, text=text) for number, text in enumerate(texts, 1)]
        passages = [*(Passage(PassageKind.SLIDE, page.text, page.number) for page in pages), *speech]
        vectors = b"".join(toy_vector(passage.text).tobytes() for passage in passages)
        content = Content(Lecture(pages, passages=passages), vectors)
        publication = Publication(uuid.uuid4().hex, of, content, UnitSettings(), {})
        async with locks.hold(of) as permit:
            await index.write(permit, publication)
        return publication

    return write


async def nearest(index, text, *publications, limit=5, **fields):
    """The positions that are found, nearest first."""
    scope = {publication.id: publication.unit for publication in publications}
    found = await index.nearest(Query(toy_vector(text).tobytes(), scope, limit, **fields))
    assert {publication for publication, _ in found} <= scope.keys()
    return [position for _, position in sorted(found, key=found.get, reverse=True)]


async def test_rows_come_back_with_their_publication_and_go_by_id(index, locks, write):
    old, new = await write(["one", "two"]), await write(["three"])
    rows = await index.rows(UNIT)

    assert {row.id for row in rows} == index.expected_ids(old) | index.expected_ids(new)
    async with locks.hold(UNIT) as permit:
        for _ in ("once", "and again, which is no error"):
            await index.delete(permit, [row for row in rows if row.publication == old.id])
    assert {row.id for row in await index.rows(UNIT)} == index.expected_ids(new)
    assert await nearest(index, "one", old) == []


async def test_fault_03_every_row_of_a_long_unit_is_listed_and_deleted(index, locks, write):
    publication = await write([f"page {number}" for number in range(2100)])
    rows = await index.rows(UNIT)

    assert {row.id for row in rows} == index.expected_ids(publication)
    async with locks.hold(UNIT) as permit:
        await index.delete(permit, rows)
    assert await index.rows(UNIT) == []


async def test_units_are_told_apart_by_every_part_of_their_key(index, write):
    big = 2**53 - 1
    others = [
        unit(2),
        UnitKey(BASE_URL, 2, 1, 1),
        UnitKey(BASE_URL, 1, 2, 1),
        UnitKey(BASE_URL, big, big, big),
        unit(1, "https://test.lms.example"),
        unit(1, "https://lms.example/test%20site"),
    ]
    written = {of: await write(["text"], of) for of in [UNIT, *others]}

    for of, publication in written.items():
        assert {row.publication for row in await index.rows(of)} == {publication.id}


async def test_passages_are_ranked_by_cosine_within_the_given_publications(index, write):
    speech = Passage(PassageKind.SPEECH, "zigbee forms a mesh", 0, 61.5, 70.0)
    live = await write(["bluetooth pairs devices", "zigbee", ""], speech=[speech])
    await write(["zigbee"] * 20)
    found = await index.nearest(Query(live.vector(1), {live.id: live.unit}, 1))

    assert await nearest(index, "zigbee", live) == [1, 3, 0]
    assert found[live.id, 1] == pytest.approx(1, abs=1e-4)


async def test_hidden_rows_and_filters_apply_before_the_limit(index, write):
    live = await write(
        ["secret"] * 12 + ["secret and more"], speech=[Passage(PassageKind.SPEECH, "other", 1)]
    )

    assert set(await nearest(index, "secret", live, limit=2, hidden={live.id: range(12)})) == {12, 13}
    assert await nearest(index, "secret", live, limit=1, filter=Filter(pages=[13])) == [12]
    assert await nearest(index, "secret", live, limit=1, filter=Filter([PassageKind.SPEECH])) == [13]


async def test_passages_that_are_asked_for_get_their_cosine_however_far_they_are(index, write):
    live = await write(["zigbee", "zigbee mesh", "other"])

    assert await nearest(index, "zigbee", live, limit=1, also=[(live.id, 2)]) == [0, 2]


async def test_nothing_is_written_without_a_valid_permit(index, locks, write):
    publication = await write(["one"])
    rows = await index.rows(UNIT)
    async with locks.hold(UNIT) as permit:
        pass

    for change in (index.write(permit, publication), index.delete(permit, rows)):
        with pytest.raises(Lost):
            await change


async def test_the_first_value_of_a_fact_stays(index):
    assert await index.fact("colour") is None
    assert [await index.fact("colour", value) for value in ("red", "blue", None)] == ["red"] * 3
