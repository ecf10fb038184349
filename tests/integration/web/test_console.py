"""The console's pages and forms over HTTP. What needs a browser is in `tests/acceptance/test_console.py`."""

import asyncio
import hashlib
import io
import json

import pytest
from PIL import Image

from ingest_service.catalog.outline import FIRST_FREE_ID
from ingest_service.domain.job import Order, Source
from ingest_service.domain.unit import UnitKey
from ingest_service.jobs.admission import Inline
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import FAR_FUTURE, Job, key
from tests.support.console import LOCAL, UNIT, Client, locked, spoken, words
from tests.support.media import pdf, subtitles, wav, written
from tests.support.office import handout, presentation

HERE = "/units/1/1/1"
IDS = {"course": 1, "lecture": 1, "unit": 1}


@pytest.fixture
async def api(start):
    return await start(console=True)


@pytest.fixture
async def web(api):
    async with Client(api.http_address) as client:
        yield client


async def finished(api, answer):
    assert answer.status_code == 200, answer.text
    job = await api.ended(answer.json()["id"], LOCAL)
    assert job.state == Job.SUCCEEDED
    return job


def hashes(*files):
    return [hashlib.sha256(file).hexdigest() for file in files]


async def listed(web, query=""):
    return [words(it) for it in (await web.page(f"/units?{query}")).select("section .units bdi:not(.faint)")]


@pytest.mark.parametrize("ledger", ["sqlite", "postgres"])
async def test_people_who_add_at_once_each_get_a_unit_that_never_existed(start, request, ledger):
    stores = (
        {"ledger_url": request.getfixturevalue("postgres").new_database()} if ledger == "postgres" else {}
    )
    api = await start(console=True, **stores)
    await api.hide([1], unit=UNIT)  # a new unit must not inherit this
    async with Client(api.http_address) as web:
        places = [("Week 1", "Algorithms"), ("Week 2", " algorithms"), ("Week 1", "Biology")]
        deck = {"a.pdf": pdf("a", 1)}
        answers = await asyncio.gather(*(web.add(name, deck, course) for name, course in places))
        first, second, third = [(await finished(api, it)).unit for it in answers]

        assert {first.unit_id, second.unit_id, third.unit_id} == {2, 3, 4}
        assert (first.course_id, first.lecture_id) == (second.course_id, second.lecture_id)
        assert third.course_id not in (1, first.course_id)
        assert sorted(await listed(web)) == ["Week 1", "Week 1", "Week 2"]
        ids = {"course": third.course_id, "lecture": third.lecture_id}
        await finished(api, await web.add("Week 10", deck, "", "", release_at="2090-01-01T00:00Z", **ids))
        assert await listed(web, "q=BIO+week") == ["Week 1", "Week 10"]
        assert await listed(web, "q=bio+1") == ["Week 1"]
        assert "Not released until 2090-01-01" in words(await web.page("/units?q=10"))
        assert "No unit matches" in words(await web.page("/units?q=cake"))
        assert (await web.get("/jobs", params={"job": answers[0].json()["id"][:8]})).status_code == 303
        assert "Succeeded 4" in words(await web.page("/jobs"))
        assert (await web.add(" ", deck)).status_code == (await web.add("a", {})).status_code == 400


async def test_a_change_keeps_what_it_does_not_touch_and_refuses_a_plan_that_is_out_of_date(api, web, toys):
    deck, talk, newer = presentation(), wav(), wav(seed=1)
    source = Inline(Source("a.pptx", with_notes=True), deck)
    await api.ended((await api.service.admission.admit(Order(UNIT, is_local_only=True), [source])).id, LOCAL)
    await api.rename(UNIT, unit_name="Radios", unit_link="/link")
    given = json.loads((await web.page("/upload?unit=1")).form["data-given"])["basis"]
    assert (given["name"], [it["with_notes"] for it in given["files"]]) == ("Radios", [True])

    keeping = {"seen": hashes(deck), "kept": hashes(deck), "with_notes": True, **IDS}
    toys.hold("transcribe")
    running = await web.plan("/jobs", {"talk.wav": talk}, **keeping)
    stale = await web.plan("/jobs", {"newer.wav": newer}, **keeping)
    assert stale.status_code == 409
    assert [it["name"] for it in stale.json()["basis"]["files"]] == ["a.pptx", "talk.wav"]
    toys.release()
    await finished(api, running)
    whole = await api.unit(UNIT)
    assert ("answer is 42" in whole.pages[0].text, len(whole.transcript)) == (True, 1)
    assert whole.settings.metadata == pb.UnitMetadata(unit_name="Radios", unit_link="/link")
    assert (await api.service.catalog.record(UNIT)).is_local_only
    assert "Hidden in the file" in words((await web.page(HERE)).find(id="page-3"))

    seen = {"seen": hashes(deck, talk), **IDS}
    assert "cut off" in (await web.plan("/jobs", {"cut.pdf": pdf("a")[:900]}, **seen)).json()["message"]
    assert (await web.plan("/jobs", {}, **seen)).status_code == 400
    overtaken = await web.plan("/jobs", {}, kept=hashes(talk), ticket=1, **seen)
    assert (overtaken.status_code, (await api.unit(UNIT)).pages) == (409, whole.pages)
    await finished(api, await web.plan("/jobs", {}, kept=hashes(talk), **seen))
    assert not (await api.unit(UNIT)).pages
    form = (await web.page(HERE)).select_one(".versions form")
    answer = await web.form(form["action"].removeprefix("/console"), job=form.input["value"])
    await api.ended(answer.json()["next"].rpartition("/")[2], LOCAL)
    assert (await api.unit(UNIT)).pages == whole.pages


async def test_a_unit_is_renamed_hidden_released_and_removed(api, web, toys):
    deck = written("Trees\nBalanced keys", "Answers\nForty-two", numbers=[7, 8])
    said = spoken((0, 5, "Of branches", 7), (5, 9, "Of solutions", 8), (9, 12, "Goodbye", -1))
    job = await api.publish(deck, said, unit=UNIT, metadata={"unit_link": "/link"})
    await api.publish(pdf("b", 1), unit=(other := UnitKey(LOCAL, 1, 2, 2)))
    for query, name in (("", "Algorithms"), ("&lecture=1", "Basics"), ("&lecture=1&unit=1", "Week 1")):
        await web.form(f"/rename?course=1{query}", name=name)
    names = {"lecture_name": "Basics", "unit_name": "Week 1", "unit_link": "/link"}
    assert (await api.unit(UNIT)).settings.metadata == pb.UnitMetadata(course_name="Algorithms", **names)
    assert (await api.unit(other)).settings.metadata == pb.UnitMetadata(course_name="Algorithms")

    await web.form(f"{HERE}/hide", job=job.id, page=2, until="2090-01-01T02:00+02:00")
    assert "Forty-two" not in str(await api.unit(UNIT))
    assert [words(it) for it in (await web.page(HERE)).select(".transcript p")] == [
        "Hidden until 2090-01-01 00:00:00 UTC because page 2 is hidden",
        "Hidden until 2090-01-01 00:00:00 UTC because its slide is not known, and may be a hidden one",
    ]
    await web.form(f"{HERE}/release", at="never")
    assert "Not released 1 hidden slide" in words(await web.page("/units"))
    assert not (await api.unit(UNIT)).pages
    await web.form(f"{HERE}/release")
    assert [bool(it.text) for it in (await api.unit(UNIT)).pages] == [True, False]
    for fields, status in (({"job": "older"}, 409), ({"page": 0}, 400), ({"until": "soon"}, 400)):
        assert (await web.form(f"{HERE}/hide", **{"job": job.id, "page": 1} | fields)).status_code == status
    await web.form(f"{HERE}/show", job=job.id, page=2)
    assert "Forty-two" in str(await api.unit(UNIT))
    await api.hide([1], FAR_FUTURE, unit=UNIT)
    await web.form(f"{HERE}/show", page="all")
    assert "Balanced" in str(await api.unit(UNIT))

    toys.hold("describe")
    await api.submit(pdf("c"), unit=UNIT)  # its page 1 is another slide
    assert (await web.form(f"{HERE}/hide", job=job.id, page=1)).status_code == 409
    await web.form(f"{HERE}/remove")
    await api.delete(UnitKey(LOCAL, 1, 1, 99))
    assert await listed(web) == ["Unit 2"]
    assert [it.a.text for it in (await web.page("/units")).select("#removed li")] == ["Week 1"]
    assert "Put back" in words(await web.page(HERE))
    await web.page("/units/1/1/99", 404)


async def test_jobs_are_counted_and_found_by_state_or_short_id(api, web):
    assert "No jobs yet" in words(await web.page("/jobs"))
    good = await api.publish({"content": presentation(), "name": "good.pptx"}, unit=UNIT)
    bad = await api.ingest({"content": locked(pdf("a"), "x"), "name": "bad.pdf"}, unit=UNIT)

    assert "All 2 Queued 0 Running 0 Succeeded 1 Failed 1" in words(page := await web.page("/jobs"))
    assert "hides page 3" in words(page.find(id=f"job-{good.id}"))
    (failed,) = (await web.page("/jobs?state=failed")).select(".job")
    assert ("bad.pdf needs a password" in words(failed), "--password" in words(failed)) == (True, False)
    assert "1 failed job" in words(await web.page("/units"))
    for query in ("state=running", "course=2"):
        assert "No job matches" in words(await web.page(f"/jobs?{query}"))
    assert "Try these files again" in words(await web.page(f"/jobs/{bad.id[:8]}"))
    assert (await api.job(good.id[:8], LOCAL)).id == good.id
    assert (await web.page("/jobs?job=00000000")).input["value"] == "00000000"
    for path, status, text in (
        ("/nowhere", 404, "no page at this address"),
        (f"{api.http_address}/nowhere", 404, "no page at this address"),
        ("/sign-out", 405, "no page at this address"),
        (f"/upload?unit={10**20}", 400, "at most 18 digits"),
        ("/units/1/x/1", 400, "whole number"),
        ("/jobs?after=?", 400, "token"),
        ("/jobs?state=lost", 400, "state must be"),
        ("/jobs/%00", 404, "no job"),
    ):
        assert text in words(await web.page(path, status)), path


async def test_a_hit_marks_its_words_and_leads_to_its_line_or_section(api, web):
    lines = [(0, 4, "We begin with trees."), (4, 30, "They have roots. Collisions happen in buckets.")]
    await api.publish(subtitles(*lines, (30, 32, "That is all.")), unit=UNIT)
    text = "# Ducks\n\nThey swim.\n\n# Geese\n\n" + "They honk a lot. " * 30 + "Migration begins in autumn."
    await api.publish({"content": text.encode(), "name": "birds.md"}, unit=UnitKey(LOCAL, 1, 1, 2))

    for word, there in (("Collisions", "They have roots"), ("Migration", "Geese")):
        hit = (await web.page(f"/search?q={word}")).select_one(".hit")
        path, _, target = hit.h3.a["href"].removeprefix("/console").partition("#")
        assert hit.mark.text == word
        assert there in words((await web.page(path)).find(id=target))
    page = await web.page("/search?q=chocolate+cake+recipe")
    assert ("Nothing seems to answer" in words(page), page.select("#answers li")) == (True, [])


async def test_every_kind_of_unit_has_a_page_and_only_a_live_version_has_media(api, web):
    kinds = [
        ({"content": pdf("a", 5), "password": "meant for another file"}, 5, "Topic a"),
        (presentation(), 3, "In a group"),
        ({"content": locked(pdf("a"), "x"), "password": "x"}, 3, "Topic a"),
        (handout(), 0, "Ducks"),
        (talk := wav(40), 0, "spoken"),
    ]
    earlier = []
    for source, count, text in kinds:
        job = await api.publish(source, unit=UNIT)
        page = await web.page(HERE)
        pictures = [it["src"].removeprefix("/console") for it in page("img")]

        assert (len(pictures), text in words(page)) == (count, True)
        (file,) = (await api.service.records.get(LOCAL, job.id)).report.files
        assert file.is_locked == (source is kinds[2][0])
        for path in pictures:
            assert Image.open(io.BytesIO((await web.get(path)).content)).width == 800
        assert {(await web.get(path)).status_code for path in earlier} <= {404}
        earlier += pictures

    path, size = f"/jobs/{job.id}/recording", len(talk)
    for wanted, status, content in (
        ("", 200, talk),
        ("bytes=0-", 206, talk),
        ("bytes=10-19", 206, talk[10:20]),
        (f"bytes=1000-{2 * size}", 206, talk[1000:]),
        ("bytes=-5", 206, talk[-5:]),
        (f"bytes={size}-", 416, b""),
    ):
        answer = await web.get(path, headers={"Range": wanted})
        assert (answer.status_code, answer.content == content) == (status, True), wanted
    await api.stub.DeleteUnit(pb.DeleteUnitRequest(unit=key(UNIT)))
    assert (await web.get(path)).status_code == 404


async def test_an_artemis_secret_signs_in_until_it_signs_out_and_adds_clear_of_artemis_s_ids(
    connect, artemis
):
    api = await connect(console=True)
    async with Client(api.http_address) as web, Client(api.http_address) as copy:
        form = (await web.page("/search?q=a%26b", 401)).form
        fields = {"wanted": form.input["value"], "base_url": artemis.url}
        mistyped = await web.post("/sign-in", data={"token": "wrong", **fields})
        assert (mistyped.status_code, all(it in mistyped.text for it in fields.values())) == (401, True)
        answer = await web.post("/sign-in", data={"token": artemis.secret, **fields})
        assert answer.headers["Location"] == "/console/search?q=a%26b"
        added = (await web.add("Week 1", {"a.pdf": pdf("a", 1)})).json()
        await web.page(f"/units/{added['course']}/{added['lecture']}/{FIRST_FREE_ID}")

        copy.cookies.update(web.cookies)
        await copy.page("/jobs")
        await web.post("/sign-out")
        await copy.page("/jobs", 401)
        await web.post("/sign-in", data={"token": artemis.secret})
        await web.page("/jobs")
