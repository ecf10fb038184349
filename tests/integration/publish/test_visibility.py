"""Names and visibility need no model, outlive content, and hidden text is never readable."""

import asyncio
import time

import pytest

from ingest_service.embedder import UNRELATED
from ingest_service.ledger import units
from tests.support.api import FAR_FUTURE, UNIT, Gate, refusal, unit
from tests.support.media import pdf, scanned, subtitles, wav, written
from tests.support.processes import until


async def readable(api):
    """The pages that a search finds, with 0 for speech. GetUnit must agree."""
    found = {hit.page_number for hit in (await api.search("Topic spoken figure")).hits}
    shown = await api.unit()
    pages = {page.page_number for page in shown.pages if page.text or page.description}
    assert found == pages | {segment.page_number for segment in shown.transcript}
    return found


async def test_fault_28_a_rename_makes_no_model_call_and_survives_ingestions(any_api, toys):
    await any_api.publish(pdf("a"), metadata={"unit_name": "First", "course_name": "Databases"})
    toys.hold("describe")
    call = await any_api.start(pdf("b"), metadata={"unit_name": "Stale"})
    await until(lambda: len(toys.done("embed")) == 9)
    await any_api.rename(unit_name="Renamed {0}")

    assert len(toys.began("embed")) == 9
    toys.release()
    await call.finished()
    await any_api.publish(pdf("c"))
    names = (await any_api.unit()).settings.metadata
    assert (names.unit_name, names.course_name) == ("Renamed {0}", "")


async def test_names_in_a_job_apply_only_if_it_succeeds(api, toys):
    await api.publish(pdf("a"), metadata={"unit_name": "First", "course_name": "Databases"})
    toys.order("fail", "describe")
    await api.ingest(pdf("b"), metadata={"course_name": "Failed"})
    await api.publish(pdf("a"), metadata={"unit_name": "Second"})

    names = (await api.unit()).settings.metadata
    assert (names.unit_name, names.course_name) == ("Second", "Databases")


async def test_hiding_a_slide_hides_its_description_and_speech_that_may_be_about_it(any_api, toys):
    await any_api.publish(pdf("a"), wav())
    calls = len(toys.began("describe")) + len(toys.began("transcribe"))

    await any_api.hide([2])
    assert await readable(any_api) == {1, 3}
    await any_api.hide([3, 99])
    assert await readable(any_api) == {1}
    await any_api.hide([2, 3], until=0)
    assert await readable(any_api) == {0, 1, 2, 3}
    assert len(toys.began("describe")) + len(toys.began("transcribe")) == calls
    assert len(toys.began("embed")) == 7 + 3 + len(UNRELATED)  # three searches, and their scale


async def test_hidden_slides_are_left_out_before_the_limit(any_api):
    await any_api.publish(pdf("a", 60, figures=False))
    await any_api.hide(range(1, 60))

    assert [hit.page_number for hit in (await any_api.search("Point p1", limit=1)).hits] == [60]


async def test_an_unreleased_unit_is_not_readable_except_on_request(any_api):
    await any_api.publish(pdf("a"), wav())
    await any_api.hide(release_at=FAR_FUTURE)

    assert await readable(any_api) == set()
    assert len((await any_api.unit(include_hidden=True)).pages) == 3
    await any_api.hide()
    assert await readable(any_api) == {0, 1, 2, 3}


async def test_what_was_hidden_becomes_readable_on_time(any_api):
    await any_api.publish(pdf("a"), wav())
    await any_api.hide([2], until=(readable_at := int(time.time()) + 3))

    async def is_all_found():
        found = {hit.page_number for hit in (await any_api.search("Topic spoken")).hits}
        assert found == {1, 3} or time.time() >= readable_at
        return found == {0, 1, 2, 3}

    await until(is_all_found)


@pytest.mark.parametrize("step", ["write", "delete"])
async def test_fault_29_a_slide_hidden_during_a_run_is_readable_at_no_step(iris, start, toys, step):
    api = await start(**iris.settings)
    await api.publish(pdf("old"), wav())
    toys.hold("describe")
    call = await api.start(pdf("new"), wav())
    await api.hide([2])
    gate = Gate(api.service.index, step, after=True)
    toys.release()
    await gate.reached.wait()

    for _ in ("in the middle", "at the end"):
        assert await readable(api) == {1, 3}
        texts = iris.readable(UNIT)
        assert any("p1" in text for text in texts)
        assert not any("p2" in text or "spoken" in text for text in texts)
        gate.open()
        await call.finished()


async def test_a_search_that_began_before_a_slide_was_hidden_does_not_show_it(api):
    await api.publish(pdf("a"))
    gate = Gate(api.service.index, "nearest", after=True)
    searching = asyncio.create_task(api.search())
    await gate.reached.wait()
    await api.hide([2])
    gate.open()

    assert {hit.page_number for hit in (await searching).hits} == {1, 3}


async def test_fault_30_visibility_is_remembered_before_the_first_ingestion_and_across_deletes(iris, start):
    api = await start(**iris.settings)

    assert not (await api.hide([2], release_at=FAR_FUTURE)).published
    assert await refusal(api.unit()) == ("NOT_FOUND", "UNIT_NOT_FOUND")
    await api.publish(pdf("a"))
    assert (await readable(api), iris.readable(UNIT)) == (set(), [])
    await api.delete()
    await api.hide()
    await api.publish(pdf("b"))
    assert await readable(api) == {1, 3}


async def test_fault_31_an_installation_whose_url_has_the_same_words_is_untouched(any_api):
    staging = unit(1, "https://test.lms.example")
    await any_api.publish(pdf("staging"), unit=staging)
    rows = set(await any_api.service.index.rows(staging))

    await any_api.publish(pdf("ours"))
    assert await any_api.topics() == {"ours"}
    await any_api.hide([1, 2], release_at=FAR_FUTURE)
    await any_api.delete()
    assert set(await any_api.service.index.rows(staging)) == rows
    assert len((await any_api.search(base_url=staging.base_url)).hits) == 3


INTRO, QUESTION, ANSWER, OUTLOOK, NEWS = (
    "Introduction\nQueues keep their items in order of arrival",
    "Question\nWhich structure undoes the latest change first",
    "Answer\nA zebra stack does, since pushing and popping use one end",
    "Outlook\nNext week brings trees and heaps",
    "News\nThe tutorial moves to another room",
)
FIRST, SECOND = written(INTRO, QUESTION, ANSWER, OUTLOOK), written(NEWS, INTRO, QUESTION, ANSWER, OUTLOOK)
SPOKEN = {
    "transcript": {
        "segments": [
            {"start_seconds": 0, "end_seconds": 5, "text": "Queues are fair", "display_number": 1},
            {"start_seconds": 5, "end_seconds": 9, "text": "Think of a zebra", "display_number": 3},
        ]
    }
}


@pytest.fixture
def titles(any_api, request):
    """The titles that a student can read. Search, GetUnit and Iris must agree on the secret."""
    kind = request.node.callspec.params["stores"].partition("+")[2]

    async def titles():
        shown = await any_api.unit()
        texts = [str(shown), str(await any_api.search("zebra"))]
        texts += [str(request.getfixturevalue(f"{kind}_iris").readable(UNIT))] if kind else []
        assert len({"zebra" in text for text in texts}) == 1
        return [page.text.split()[1] for page in shown.pages if page.text] + [
            it.text.split()[-1] for it in shown.transcript
        ]

    return titles


@pytest.mark.parametrize("deletes", [False, True], ids=["replaced", "deleted first"])
async def test_hiding_follows_the_slide_and_the_job_says_so(any_api, titles, deletes):
    await any_api.publish(FIRST)
    await any_api.hide([3])
    if deletes:
        await any_api.delete(purge=True)
    job = await any_api.publish(SECOND)

    assert await titles() == ["News", "Introduction", "Question", "Outlook"]
    assert list(job.warnings) == ["The hidden slide that was page 3 is now page 4, and stays hidden."]
    await any_api.hide([4], until=0)
    assert "Answer" in await titles()


async def test_a_slide_without_words_is_followed_by_its_picture(start):
    api = await start(skip_models=["ocr", "describe"])
    await api.publish(scanned(FIRST), wav())
    await api.hide([3])
    await api.publish(scanned(SECOND), wav())

    assert [slide.page_number for slide in (await api.unit()).settings.slides] == [4]


async def test_an_update_during_an_upload_speaks_of_the_new_deck_and_keeps_the_old_one_safe(any_api, titles):
    await any_api.publish(FIRST)
    await any_api.hide([2])
    gate = Gate(any_api.service.pipeline, "content")
    call = await any_api.start(SECOND)
    await gate.reached.wait()
    await any_api.hide([3], until=0)
    answer = await any_api.hide([4])

    assert [slide.page_number for slide in answer.slides] == [4]
    assert await titles() == ["Introduction", "Outlook"]
    gate.open()
    await call.finished()
    assert await titles() == ["News", "Introduction", "Question", "Outlook"]


async def test_an_update_before_any_content_follows_its_slide_though_its_deck_never_goes_live(api):
    await api.hide([3])
    gate = Gate(api.service.pipeline, "content")
    await api.start(FIRST)
    await gate.reached.wait()
    await api.publish(SECOND)

    assert [slide.page_number for slide in (await api.unit()).settings.slides] == [4]


@pytest.mark.parametrize("deletes", [False, True], ids=["replaced", "deleted first"])
async def test_a_slide_that_iris_had_hidden_is_followed_too(iris, start, deletes):
    api = await start(**iris.settings)
    texts = [INTRO, QUESTION, f"The slide shows: {ANSWER}", OUTLOOK]
    iris.write_unit(UNIT, texts=texts, slide_visibility='{"3": "2090-01-01T00:00:00Z"}')
    if deletes:
        await api.delete()
    await api.publish(SECOND)

    assert [slide.page_number for slide in (await api.unit()).settings.slides] == [4]
    assert "zebra" not in str(iris.readable(UNIT))


async def test_a_hidden_step_hides_the_steps_that_repeat_it(any_api, titles):
    revealed = f"{QUESTION}\nA zebra stack"
    await any_api.publish(written(INTRO, QUESTION, revealed, f"{revealed}\nas we saw", OUTLOOK))
    await any_api.hide([3])

    assert await titles() == ["Introduction", "Question", "Outlook"]


async def test_speech_about_a_hidden_slide_stays_hidden_without_its_deck(any_api, titles):
    await any_api.publish(FIRST, SPOKEN)
    await any_api.hide([3])

    assert "has no pages" in (await any_api.publish(SPOKEN)).warnings[0]
    assert await titles() == ["fair"]
    await any_api.publish(subtitles((0, 5, "Think of a zebra")))  # it names no slide
    assert await titles() == []
    await any_api.hide([3], until=0)
    assert await titles() == ["zebra"]


async def test_hiding_a_page_of_a_document_hides_all_of_it_and_says_so(any_api, titles):
    await any_api.publish(b"# Solutions\n\nThe zebra is the answer.\n")

    assert "withheld as a whole" in (await any_api.hide([1])).warnings[0]
    assert await titles() == []
    await any_api.hide([1], until=0)
    assert await titles() == ["Solutions"]


async def test_a_clock_that_jumps_ahead_for_a_moment_reveals_nothing_afterwards(any_api, titles, monkeypatch):
    service, now = any_api.service, time.time
    await any_api.publish(FIRST, SPOKEN)
    await any_api.hide([3], until=int(now()) + 3600)
    live = (await service.ledger.read(units.find, UNIT)).publication
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + 7200)
        await service.reaper.repair(UNIT)
        early = (await service.ledger.read(units.find, UNIT)).publication

    assert early != live
    assert "zebra" not in str(await any_api.search("zebra"))

    async def is_written_again():
        record = await service.ledger.read(units.find, UNIT)
        return record.publication != early and not record.lock_holder

    await until(is_written_again)
    assert await titles() == ["Introduction", "Question", "Outlook", "fair"]
