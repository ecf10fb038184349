"""Search through the API, with toy models."""

import asyncio
import math

import pytest

from ingest_service.domain.unit import UnitKey
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, FAR_FUTURE, key, refusal, unit
from tests.support.media import written
from tests.support.processes import until
from tests.support.toy_sidecar import Toys

DECK = written(
    "Sensors\nThey measure the world", "Zigbee\nDevices form a mesh", "Exam\nIn March", numbers=[7, 8, 9]
)
SAID = [
    {"start_seconds": 10, "end_seconds": 30, "text": "Now to radios.", "display_number": 8},
    {
        "start_seconds": 30,
        "end_seconds": 50,
        "text": "They are cheap. Each node relays.",
        "display_number": 8,
    },
    {"start_seconds": 50, "end_seconds": 55, "text": "The mesh heals itself.", "display_number": 8},
    {"start_seconds": 60, "end_seconds": 65, "text": "Bring a pencil.", "display_number": 9},
]
TALK = pb.Source(transcript={"segments": SAID, "language": "en"})
NOTES = (
    b"# Trees\n\nA tree has a root.\n\n# Graphs\n\nA graph has cycles.\n\n# Heaps\n\nThe least is on top.\n"
)


@pytest.fixture
def serve(serve):
    return lambda **settings: serve(**{"skip_models": ["ocr", "describe"]} | settings)


def places(response):
    return [(hit.unit_id, hit.Kind.Name(hit.kind), hit.page_number) for hit in response.hits]


def page(api, number, **fields):
    return api.stub.GetPage(pb.GetPageRequest(unit=key(unit(1)), page_number=number, **fields))


async def test_a_hit_has_all_that_a_citation_needs(api):
    await api.publish(DECK, TALK, metadata={"unit_name": "Radio", "unit_link": "https://lms.example/1"})
    slide, heals, relays = [(await api.search(it)).hits[0] for it in ("zigbe devices", "heals", "relays")]

    assert (slide.title, slide.page_number, slide.display_number) == ("Zigbee", 2, 8)
    assert (slide.metadata.unit_name, slide.metadata.unit_link) == ("Radio", "https://lms.example/1")
    assert [slide.excerpt[it.start : it.end] for it in slide.matches] == ["Zigbee", "Devices"]
    assert (heals.title, heals.display_number, heals.excerpt) == ("Zigbee", 8, "The mesh heals itself.")
    assert (heals.start_seconds, heals.end_seconds, relays.start_seconds) == (50, 55, 40)


async def test_filters_apply_before_the_limit(any_api):
    for number in (1, 2, 3):
        await any_api.publish(DECK, TALK, unit=unit(number))

    async def search(**fields):
        return sorted(places(await any_api.search("zigbee mesh", limit=2, **fields)))

    assert await search(unit_ids=[1, 3]) == [(1, "SLIDE", 2), (3, "SLIDE", 2)]
    assert await search(unit_id=2, page_numbers=[3]) == [(2, "SLIDE", 3), (2, "SPEECH", 3)]
    assert await search(unit_id=2, kinds=["SPEECH"]) == [(2, "SPEECH", 2), (2, "SPEECH", 3)]
    assert await search(kinds=["FAQ"]) == []


async def test_order_and_scores_depend_on_neither_limit_nor_scope_and_min_score_cuts(api):
    for number in (1, 2):
        await api.publish(DECK, TALK, unit=unit(number))
    everything = list((await api.search("zigbee mesh", limit=100)).hits)

    for limit in (1, 3):
        assert list((await api.search("zigbee mesh", limit=limit)).hits) == everything[:limit]
    assert list((await api.search("zigbee mesh", unit_id=2)).hits) == [
        it for it in everything if it.unit_id == 2
    ]
    assert {it[1:] for it in places(await api.search("zigbee mesh", min_score=0.5))} == {("SLIDE", 2)}
    assert not (await api.search("pizza", min_score=0.5)).hits


@pytest.mark.parametrize(
    "fields", [{"min_score": 50}, {"min_score": math.nan}, {"kinds": [9]}, {"unit_id": 1, "unit_ids": [2]}]
)
async def test_a_senseless_search_is_refused(api, fields):
    assert await refusal(api.search("mesh", **fields)) == ("INVALID_ARGUMENT", "INVALID_REQUEST")


async def test_a_search_ends_although_some_unit_is_replaced_during_each_of_its_steps(any_api, monkeypatch):
    for number in (1, 2, 3):
        await any_api.publish(written(f"Mesh\nold {number}"), unit=unit(number))
    index, asked = any_api.service.index, []
    nearest = index.nearest

    async def replacing(query):
        asked.append(sorted(it.unit_id for it in query.publications.values()))
        await any_api.publish(written(f"Mesh\nnew {len(asked)}"), unit=unit(len(asked)))
        return await nearest(query)

    monkeypatch.setattr(index, "nearest", replacing)
    texts = {hit.unit_id: hit.text for hit in (await any_api.search("mesh")).hits}

    assert asked == [[1, 2, 3], [1]]
    assert texts == {1: "Mesh\nnew 1", 2: "Mesh\nold 2", 3: "Mesh\nold 3"}


async def test_keywords_follow_each_replacement_renaming_and_deletion(api):
    words = {number: f"first{'abcdef'[number] * 4}" for number in range(1, 6)}
    for number, word in words.items():
        await api.publish(word.encode(), unit=unit(number))

    async def found(text):
        return [hit.unit_id for hit in (await api.search(text, limit=1)).hits if hit.text == text]

    for step, number in enumerate([1, 1, 2, 3, 4]):
        old, words[number] = words[number], f"{'vwxyz'[step] * 4}later"
        await found(old)
        await api.publish(words[number].encode(), unit=unit(number))
        await api.rename(unit(5), unit_name=f"name {step % 2}")
        assert [await found(word) for word in (old, *words.values())] == [[], [1], [2], [3], [4], [5]]
    await api.delete(unit(5))
    assert await found(words[5]) == []


async def test_a_slide_that_is_hidden_during_a_search_is_not_found(api, monkeypatch):
    await api.publish(DECK)
    nearest = api.service.index.nearest

    async def hiding(query):
        found = await nearest(query)
        await api.hide([2])
        return found

    monkeypatch.setattr(api.service.index, "nearest", hiding)

    assert {hit.page_number for hit in (await api.search("zigbee")).hits} == {1, 3}


async def test_one_tenant_s_searches_do_not_hold_up_another_s(api, monkeypatch):
    other, nearest, release, held = "https://other.example", api.service.index.nearest, asyncio.Event(), []
    for base_url in (BASE_URL, other):
        await api.publish(DECK, unit=unit(1, base_url))

    async def slow_for_one(query):
        if next(iter(query.publications.values())).tenant == BASE_URL:
            held.append(query)
            await release.wait()
        return await nearest(query)

    monkeypatch.setattr("ingest_service.search.searcher.LANES", 1)
    monkeypatch.setattr(api.service.index, "nearest", slow_for_one)
    crowd = asyncio.gather(*(api.search("zigbee") for _ in range(20)))
    await until(lambda: held)

    assert places(await api.search("zigbee", other))[0] == (1, "SLIDE", 2)
    assert len(held) == 1
    release.set()
    assert all(response.hits for response in await crowd)


async def test_a_course_that_is_larger_than_the_caches_is_searched_all_the_same(start, monkeypatch):
    monkeypatch.setattr("ingest_service.app.stores.MIB", 1)
    monkeypatch.setattr("ingest_service.app.service.MIB", 1)
    api = await start(search_cache_mib=1)
    await api.publish(DECK)
    await api.publish(DECK, unit=UnitKey(BASE_URL, 2, 1, 5))

    assert sorted(places(await api.search("zigbee", limit=2))) == [(1, "SLIDE", 2), (5, "SLIDE", 2)]


async def test_the_reranker_decides_and_search_says_when_there_is_none(serve, tmp_path):
    toys = Toys(tmp_path / "toys", reranks=True)
    async with serve(sidecar=None, model_repository=toys.repository) as api:
        await api.publish(written("Mesh\nmesh", "Radio\nThe answer is a mesh"))
        plain, reranked = await api.search("mesh", skip_reranking=True), await api.search("mesh")
        toys.order("fail", "rerank")
        failed = await api.search("mesh")

    assert (plain.reranked, reranked.reranked, failed) == (False, True, plain)
    assert [[hit.page_number for hit in it.hits] for it in (plain, reranked)] == [[1, 2], [2, 1]]


async def test_a_page_comes_with_its_speech_and_on_request_its_neighbours_and_picture(api):
    await api.publish(DECK, TALK)
    plain, full = await page(api, 2), await page(api, 2, include_neighbours=True, include_picture=True)

    assert (plain.page.display_number, [it.start_seconds for it in plain.speech]) == (8, [10, 30, 50])
    assert (plain.picture, plain.HasField("next_page")) == (b"", False)
    assert (full.previous_page.page_number, full.next_page.page_number) == (1, 3)
    assert full.picture.startswith(b"\xff\xd8")


async def test_a_hidden_page_is_as_absent_as_one_that_does_not_exist(api):
    await api.publish(DECK, TALK)
    await api.hide([2])

    for number in (2, 4, 0, -1):
        assert await refusal(page(api, number, include_picture=True)) == ("NOT_FOUND", "PAGE_NOT_FOUND")
    assert (await page(api, 1, include_neighbours=True)).next_page.page_number == 3
    await api.hide(release_at=FAR_FUTURE)
    assert await refusal(page(api, 1)) == ("NOT_FOUND", "UNIT_NOT_FOUND")


async def test_a_page_that_is_hidden_while_it_is_drawn_is_not_returned(api, monkeypatch):
    await api.publish(DECK)
    jpeg = api.service.pictures.jpeg

    async def hiding(*arguments):
        await api.hide([2])
        return await jpeg(*arguments)

    monkeypatch.setattr(api.service.pictures, "jpeg", hiding)

    assert await refusal(page(api, 2, include_picture=True)) == ("NOT_FOUND", "PAGE_NOT_FOUND")


async def test_a_hit_in_a_document_leads_to_its_section(api):
    await api.publish(NOTES)
    hit = (await api.search("cycles")).hits[0]
    found = await page(api, hit.page_number, section=hit.section, include_neighbours=True)

    assert (hit.section, hit.title, found.page.text) == (
        "graphs",
        "Graphs",
        "# Graphs\n\nA graph has cycles.",
    )
    assert [it.sections[0].anchor for it in (found.previous_page, found.next_page)] == ["trees", "heaps"]
    assert await refusal(page(api, 0, section="queues")) == ("NOT_FOUND", "PAGE_NOT_FOUND")
    await api.hide([1])
    assert await refusal(page(api, 0)) == ("NOT_FOUND", "PAGE_NOT_FOUND")
