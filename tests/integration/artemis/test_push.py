"""The routes that Artemis calls, and the callbacks that answer them."""

import asyncio
import base64
from urllib.parse import quote

import httpx
import pytest
import sqlalchemy as sa

from ingest_service.artemis import sender
from ingest_service.artemis.outbox import callbacks
from ingest_service.domain.errors import IngestError, Reason
from tests.support.api import Gate, Job, refusal
from tests.support.artemis import Artemis
from tests.support.iris import CHUNKS, SPEECH, UNITS
from tests.support.media import pdf, wav, written
from tests.support.processes import until

NEVER = "9999-12-31T23:59:59Z"


async def outbox(api):
    return await api.service.ledger.read(lambda tx: tx.execute(sa.select(callbacks)).all())


async def drained(api):
    async def is_empty():
        return not await outbox(api)

    await until(is_empty)


@pytest.mark.parametrize("generation", [1, 3])
async def test_a_pushed_lecture_reports_progress_and_finishes_with_its_printed_numbers(
    iris, connect, artemis, toys, generation
):
    artemis.generation = generation
    api = await connect(**iris.settings)
    toys.hold("describe")
    run = await artemis.push(31, pdf("a"), courseName="Databases {0}", courseLanguage="de", unknownField=1)
    await until(lambda: any(update.get("stageName") == "vision" for update in run.updates))
    toys.release()
    outcome = await artemis.ended(run)
    (gate,) = iris.rows(UNITS, api.key(31))

    assert (outcome["runState"], outcome["id"], outcome["displayPageNumbers"]) == ("FINISHED", 31, [1, 2, 3])
    assert (gate["course_name"], gate["course_language"], gate["content_fingerprint"]) == (
        "Databases {0}",
        "de",
        "31-1",
    )
    assert {row["attachment_version"] for row in iris.rows(CHUNKS, api.key(31))} == {1}
    assert await artemis.findings() == {}
    await drained(api)  # and with it the token


async def test_every_route_needs_a_secret_and_no_secret_serves_another_base_url(connect, artemis):
    with Artemis("another-secret") as other:
        api = await connect(others=[other])
        ids = {"courseId": 1, "lectureId": 1, "lectureUnitId": 1, "faqId": 1, "baseUrl": artemis.url}
        body = ids | {"settings": artemis.run_settings(artemis.new_run()), "pyrisLectureUnits": [ids]}
        body |= {"pyrisLectureUnit": ids, "pyrisFaqWebhookDTO": ids}
        routes = [route for route in api.replica.http_routes() if route.path.startswith("/api/v1/")]
        for route in routes:
            path = route.path_format.format(course=1, lecture=1, unit=1).removeprefix("/api/v1/")
            request = ("POST" if "POST" in route.methods else "GET", f"{path}?base_url={artemis.url}", body)
            missing, wrong = [
                await artemis.send(*request, headers=it) for it in ({}, {"Authorization": "wrong"})
            ]

            assert (missing.status_code, missing.json()) == (
                401,
                {"detail": {"type": "not_authenticated", "errorMessage": "Requires authentication"}},
            )
            assert (wrong.status_code, wrong.json()) == (
                403,
                {"detail": {"type": "not_authorized", "errorMessage": "Permission denied"}},
            )
            assert (await other.send(*request)).status_code == (200 if path == "health/" else 403)
    assert (len(routes), await outbox(api)) == (10, [])


async def test_bad_requests_are_refused_without_quoting_them(connect, artemis):
    await connect(max_job_mib=2)
    await artemis.ended(await artemis.push(1, pdf("a")))
    job, path = artemis.last_job, "webhooks/lectures/ingest"

    async def endless():
        for _ in range(40):
            yield b" " * 100_000

    variant = await artemis.send("POST", path, job | {"settings": job["settings"] | {"variant": "other"}})
    assert (variant.status_code, variant.json()["detail"]["type"]) == (400, "variant_not_available")
    for broken in ({"courseId": None}, {"courseId": 2**63}, {"pdfFile": "A"}):
        response = await artemis.send(
            "POST", path, job | {"pyrisLectureUnit": job["pyrisLectureUnit"] | broken}
        )
        assert (response.status_code, "jwt." in response.text) == (422, False)
    for content, status in ((b"{", 422), (b"[" * 100_000, 422), (b" " * 3_000_000, 413), (endless(), 413)):
        assert (await artemis.send("POST", path, content=content)).status_code == status
    assert (await artemis.update("visibility", 9, releaseDate="2027-04-12T08:00:00")).status_code == 422


async def test_a_large_deck_is_unpacked_in_another_process(connect, artemis, monkeypatch):
    api = await connect()
    monkeypatch.setattr(base64, "b64decode", None)  # in this one

    assert (await artemis.ended(await artemis.push(1, pdf("a") + b" " * 40_000 + b"\n%%EOF" * 200_000)))[
        "runState"
    ] == "FINISHED"
    assert list(api.service.scratch.iterdir()) == []


async def test_fault_14_absent_null_and_empty_are_alike(connect, artemis, site):
    await connect()
    video = site.put("/talk", wav())["url"]
    runs = [
        await artemis.push(1, pdf("a"), transcription={"language": "de"}, videoSourceType=None, videoLink=""),
        await artemis.push(2, video=video, transcription={"segments": []}, pdfFile=None),
        await artemis.faq("delete", 5),
    ]

    assert [(await artemis.ended(run))["runState"] for run in runs] == ["FINISHED"] * 3


async def test_fault_17_checkpoints_are_strings_with_start_and_end_times(connect, artemis, site):
    await connect()
    run = await artemis.push(1, video=site.put("/talk", wav(3))["url"])
    await artemis.ended(run)
    raw, aligned = run.checkpoints

    assert (raw["lectureUnitId"], raw["language"]) == (1, "en")
    assert [(it["startTime"], it["endTime"], it["slideNumber"]) for it in raw["segments"]] == [(0, 3, 0)]
    assert [it["slideNumber"] for it in aligned["segments"]] == [-1]  # 0 would leave Artemis waiting


async def test_a_complete_transcript_is_used_as_given_and_a_raw_one_is_only_aligned(
    iris, connect, artemis, site, toys
):
    api, video = await connect(**iris.settings), site.put("/talk", wav())["url"]
    deck, said = written("Trees\nWide nodes", "Hashing\nBuckets", numbers=[7, 8]), "Hashing fills buckets"

    for number, slide, asked in ((1, 7, []), (2, 0, ["/talk"])):
        given = {"segments": [{"startTime": 1, "endTime": 2, "text": said, "slideNumber": slide}]}
        run = await artemis.push(number, deck, video, transcription=given)
        await artemis.ended(run)

        assert [row["page_number"] for row in iris.rows(SPEECH, api.key(number))] == [slide or 8]
        assert (site.asked, len(run.checkpoints), toys.began("transcribe")) == (asked, len(asked), [])


async def test_a_guessed_slide_does_not_come_back_from_artemis_as_a_fact(fake_iris, connect, artemis, site):
    api, video = await connect(**fake_iris.settings), site.put("/talk", wav())["url"]
    deck = written("Trees\nWide nodes", "Hashing\nBuckets", numbers=[7, 8])
    raw = {"segments": [{"startTime": 1, "endTime": 2, "text": "Hashing fills buckets"}]}
    run = await artemis.push(1, deck, video, transcription=raw)
    await artemis.ended(run)
    (kept,) = run.checkpoints
    await artemis.ended(await artemis.push(1, deck, video, transcription=kept))

    assert [it["slideNumber"] for it in kept["segments"]] == [-1]
    assert [row["page_number"] for row in fake_iris.rows(SPEECH, api.key(1))] == [8]
    await artemis.update("visibility", 1, slides=[{"slideNumber": 1, "hiddenUntil": NEVER}])
    assert not (await api.unit(api.key(1))).transcript


async def test_fault_20_each_stage_fails_with_its_own_code(
    fake_iris, fake_weaviate, connect, artemis, site, toys
):
    await connect(**fake_iris.settings)
    talk = site.put("/talk", wav())["url"]

    async def code(*files, **fields):
        return (await artemis.ended(await artemis.push(1, *files, **fields)))["error"]["code"]

    assert await code() == "NO_INGESTIBLE_CONTENT"
    assert await code(b"%PDF-1.7\n") == await code(b"not a deck") == "PAGE_INGESTION_FAILED"
    for link in (site.link("/gone")["url"], site.put("/error", "Try later")["url"], "file:///talk.mp4"):
        assert await code(pdf("a"), link) == "TRANSCRIPTION_FAILED"
    assert await code(video="https://www.youtube.com/playlist?list=PL1") == "YOUTUBE_UNAVAILABLE"
    for model, wanted in (("describe", "SLIDE_VISION_FAILED"), ("transcribe", "TRANSCRIPTION_FAILED")):
        toys.order("fail", model)
        assert await code(pdf("a"), site.put(f"/{model}", wav(seed=len(model)))["url"]) == wanted
        toys.release()
    fake_weaviate.is_throttled = lambda operation, _: operation == "insert"
    assert await code(pdf("a"), talk) == "VECTOR_STORE_WRITE_FAILED"


async def test_fault_24_a_failure_is_one_last_callback_and_nothing_is_written(
    iris, connect, artemis, site, toys
):
    api = await connect(**iris.settings)
    toys.order("fail", "describe")
    run = await artemis.push(1, pdf("a"), site.put("/talk", wav())["url"])
    await artemis.ended(run)
    await drained(api)

    assert [update["runState"] for update in run.updates if update["runState"] != "RUNNING"] == ["FAILED"]
    assert sum(iris.count(api.key(1)).values()) == 0


async def test_fault_23_a_superseded_run_is_silent_and_sending_it_again_does_not_revive_it(
    connect, artemis, toys
):
    api = await connect()
    toys.hold("describe")
    old, old_job = await artemis.push(1, pdf("old")), artemis.last_job
    await toys.until_busy("describe")
    new = await artemis.push(1, pdf("new"))
    old.was_told = True
    await artemis.send("POST", "webhooks/lectures/ingest", old_job)
    toys.release()
    await artemis.ended(new)
    await drained(api)

    assert (old.outcome, await api.topics(api.key(1))) == (None, {"new"})


async def test_a_pushed_run_that_artemis_has_forgotten_is_stopped(connect, artemis, toys):
    api = await connect()
    toys.hold("describe")
    await artemis.push(1, pdf("a"))
    artemis.requeue(1)
    (job,) = (await api.jobs(artemis.url)).jobs

    assert (await api.ended(job.id, artemis.url)).state == Job.CANCELLED


async def test_fault_26_an_outcome_outlasts_an_outage_and_a_restart_and_a_resend_costs_nothing(
    stores, serve, artemis, toys
):
    refused = []
    artemis.interfere = lambda _, update: (refused.append(update["runState"]), (503, {}))[1]
    async with serve(**stores, **artemis.settings(pull=False)) as api:
        artemis.service = api.http_address
        run = await artemis.push(1, pdf("a"))
        await until(lambda: refused.count("FINISHED") >= 2)
    artemis.interfere = lambda *_: None
    async with serve(**stores, **artemis.settings(pull=False)) as api:
        artemis.service, calls = api.http_address, toys.calls()
        assert (await artemis.ended(run))["runState"] == "FINISHED"
        await drained(api)
        run.is_over, run.updates = False, []
        await artemis.send("POST", "webhooks/lectures/ingest", artemis.last_job)

        assert (await artemis.ended(run))["displayPageNumbers"] == [1, 2, 3]
        assert ((await api.jobs(artemis.url)).jobs[0].unchanged, toys.calls()) == (True, calls)


async def test_no_lock_is_held_while_artemis_is_called(connect, artemis):
    api = await connect()
    gate = Gate(httpx.AsyncClient, "post")
    await artemis.send_delete(1)
    await gate.reached.wait()
    await api.publish(pdf("a"), unit=api.key(1))
    gate.open()

    assert await api.topics(api.key(1)) == {"a"}


async def test_a_delete_holds_from_its_answer_and_reports_once_for_its_whole_list(iris, connect, artemis):
    api = await connect(**iris.settings)
    for number in (1, 2):
        await artemis.ended(await artemis.push(number, pdf("a")))
    doomed = [
        {"courseId": 1, "lectureId": lecture, "lectureUnitId": n} for n, lecture in ((1, 1), (2, 0), (3, 1))
    ]
    run = await artemis.hook("lectures/delete", {"pyrisLectureUnits": doomed}, artemis.new_run())

    assert await refusal(api.unit(api.key(2))) == ("NOT_FOUND", "UNIT_NOT_FOUND")
    await artemis.ended(run)
    assert ([update["runState"] for update in run.updates], (await artemis.census())["units"]) == (
        ["FINISHED"],
        [],
    )


async def test_fault_30_an_update_before_ingestion_gets_the_exact_404_and_applies_later(
    iris, connect, artemis
):
    api = await connect(**iris.settings)
    state = f"courses/1/lectures/1/lectureUnits/1/ingestion-state?base_url={artemis.url}"
    for kind in ("metadata", "visibility"):
        response = await artemis.update(kind, 1, slides=[{"slideNumber": 2, "hiddenUntil": NEVER}])
        assert (response.status_code, response.json()) == (
            404,
            {"detail": "Lecture unit has not been ingested"},
        )
    assert (await artemis.send("GET", state)).json() == {"state": "NOT_STARTED"}
    await artemis.ended(await artemis.push(1, pdf("a"), lectureUnitLink="https://link"))

    assert (await artemis.send("GET", state)).json() == {"state": "DONE"}
    assert "p2" not in str(iris.readable(api.key(1)))
    assert (await artemis.update("visibility", 1, slides=[{"slideNumber": 2}])).status_code == 202
    assert "p2" in str(iris.readable(api.key(1)))
    assert (await artemis.update("metadata", 1, lectureName="New")).status_code == 202
    assert [
        (row["lecture_name"], row["lecture_unit_link"] or "") for row in iris.rows(UNITS, api.key(1))
    ] == [("New", "")]


async def test_fault_07_a_rate_limited_update_answers_503(fake_iris, fake_weaviate, connect, artemis):
    await connect(**fake_iris.settings)
    await artemis.ended(await artemis.push(1, pdf("a")))
    fake_weaviate.is_throttled = lambda operation, _: operation == "insert"
    response = await artemis.update("visibility", 1, releaseDate=NEVER)

    assert (response.status_code, response.json()) == (
        503,
        {"detail": {"errorMessage": "Weaviate is temporarily rate-limited; retry later"}},
    )


async def test_an_index_fault_that_only_mentions_429_is_no_rate_limit(connect, artemis):
    api = await connect()

    async def unreachable(unit):
        raise IngestError(Reason.INDEX_UNAVAILABLE, "Nothing answers on port 8429.")

    api.service.index.rows = unreachable
    response = await artemis.update("visibility", 1, releaseDate=NEVER)

    assert (response.status_code, response.json()["detail"]["type"]) == (503, "index_unavailable")


async def test_the_state_route_takes_a_base_url_that_is_encoded_twice(connect, artemis):
    await connect()
    await artemis.ended(await artemis.push(1, pdf("a")))

    async def state(base_url):
        path = "courses/1/lectures/1/lectureUnits/1/ingestion-state"
        return await artemis.send("GET", path, params={"base_url": quote(base_url, safe="")})

    assert (await state(artemis.url)).json() == {"state": "DONE"}
    assert (await state("https://other.example")).status_code == 403


async def test_faq_writes_that_wait_for_a_model_delay_no_other_callback(connect, artemis, toys):
    api = await connect()
    embed, waiting, carry_on = api.service.embedder.embed, [], asyncio.Event()

    async def slow(text, **options):
        waiting.append(text)
        await carry_on.wait()
        return await embed(text, **options)

    api.service.embedder.embed = slow
    faqs = [await artemis.faq("ingest", number, questionTitle="Q") for number in range(1, sender.AT_ONCE + 3)]
    await until(lambda: len(waiting) == sender.AT_ONCE)
    others = [await artemis.push(1, pdf("a")), await artemis.send_delete(2)]

    assert [(await artemis.ended(run))["runState"] for run in others] == ["FINISHED"] * 2
    assert [run.outcome for run in faqs] == [None] * len(faqs)
    carry_on.set()
    assert {(await artemis.ended(run))["runState"] for run in faqs} == {"FINISHED"}


@pytest.mark.parametrize("query", ["any_due", "hold_due", "get", "change", "remove_expired"])
async def test_callbacks_go_on_after_an_unexpected_error(connect, artemis, monkeypatch, query):
    original, failed = getattr(sender.outbox, query), []

    def fails_once(*arguments, **options):
        if not failed:
            failed.append(query)
            raise RuntimeError("a bug")
        return original(*arguments, **options)

    monkeypatch.setattr(sender.outbox, query, fails_once)
    await connect(dead_seconds=2)

    assert (await artemis.ended(await artemis.send_delete(1)))["runState"] == "FINISHED"
    assert failed


async def test_a_row_that_cannot_be_read_blocks_no_other(connect, artemis):
    api = await connect()
    row = {"tenant": artemis.url, "run_key": "", "is_leased": False, "recipient": sa.literal_column("'{'")}
    await api.service.ledger.write(lambda tx: tx.execute(sa.insert(callbacks).values(row)))

    assert (await artemis.ended(await artemis.send_delete(1)))["runState"] == "FINISHED"


async def test_faqs_take_effect_in_order_of_arrival_and_report_on_their_own_route(connect, artemis, toys):
    api = await connect()
    toys.hold("embed")
    runs = [await artemis.faq("ingest", 1, questionTitle="Slow"), await artemis.faq("delete", 1)]
    runs.append(await artemis.faq("ingest", 2, questionTitle="Exam?", questionAnswer="In March"))
    await artemis.ended(runs[1])
    toys.release()

    assert [((await artemis.ended(run))["runState"], run.outcome["id"]) for run in runs] == [
        ("FINISHED", number) for number in (1, 1, 2)
    ]
    assert [hit.text for hit in (await api.search("Exam", artemis.url)).hits] == ["Exam? : In March"]


async def test_a_one_slide_edit_costs_one_slide_though_artemis_deletes_first(connect, artemis, site, toys):
    api, video = await connect(pull=True), site.put("/talk", wav(70))["url"]
    texts = [f"Slide {letter}\nAbout {letter}" for letter in "abcdefgh"]
    for edited in (texts, [*texts[:4], "Slide e\nCorrected", *texts[5:]]):
        await artemis.upload(1, written(*edited), video)
        await artemis.settled()

    assert (await api.jobs(artemis.url)).jobs[0].counters.model_calls == 1
    assert artemis.units[1].done == [1, 2]
