"""The newest accepted job owns its unit, and a loser stops and stays silent."""

import asyncio
import gc

import grpc
import pymupdf
import pytest

from ingest_service.domain.errors import Lost
from ingest_service.ledger import jobs, units
from ingest_service.ledger.locks import Permit
from ingest_service.publish.guard import guard
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.integration.read.test_limits import pdf_with_a_vast_picture, presentation, with_a_vast_picture
from tests.support.api import UNIT, Gate, Job, detail, refusal, request, unit
from tests.support.media import pdf, wav, written
from tests.support.processes import until


async def running(api, toys, name="old", **fields):
    """A job that is inside the vision model, and stays there."""
    toys.hold("describe")
    before = len(toys.began("describe"))
    call = await api.start(pdf(name), **fields)
    await until(lambda: len(toys.began("describe")) > before)
    return call


async def owner(api):
    return (await api.service.ledger.write(units.for_update, UNIT)).owner


async def test_fault_23_the_newer_job_wins_and_the_older_is_told_who_did(any_api, toys):
    old = await running(any_api, toys)
    new = await any_api.start(pdf("new"))
    lost = await old.finished()
    toys.release()

    assert (lost.state, lost.superseded_by) == (Job.SUPERSEDED, new.id)
    assert old.error.code() is grpc.StatusCode.ABORTED
    assert detail(old.error).metadata["superseded_by"] == new.id
    assert (await new.finished()).state == Job.SUCCEEDED
    assert await any_api.topics() == {"new"}


async def test_the_event_stops_the_loser_inside_the_model(api, toys):
    old = await running(api, toys)
    await api.publish(pdf("new", figures=False))

    await until(lambda: f"request dropped model=describe id={old.id}" in toys.log())
    assert toys.done("describe") == []


async def test_a_loser_reports_neither_success_nor_failure(api, toys):
    gate = Gate(api.service.pipeline, "content", after=True)
    old = await api.start(pdf("old"))
    await gate.reached.wait()
    await api.publish(pdf("new"))
    await old.finished()

    record = await api.job(old.id)
    assert not record.HasField("error")
    assert [event.text.split()[0] for event in record.events] == ["accepted", "started", "superseded", "left"]
    assert {message.state for message in old.messages} <= {Job.QUEUED, Job.RUNNING, Job.SUPERSEDED}


async def test_a_loser_that_fails_while_unwinding_is_still_silent(api):
    reached = asyncio.Event()

    async def fail_when_stopped(plan):
        reached.set()
        try:
            await asyncio.Event().wait()
        finally:
            raise RuntimeError("clean-up went wrong")

    api.service.pipeline.content = fail_when_stopped
    old = await api.start(pdf("old"))
    await reached.wait()
    del api.service.pipeline.content
    await api.publish(pdf("new"))

    lost = await old.finished()
    assert (lost.state, lost.error.reason) == (Job.SUPERSEDED, "")


async def test_a_real_failure_is_still_reported(api):
    async def broken(plan):
        raise RuntimeError("secret detail")

    api.service.pipeline.content = broken
    job = await api.ingest(pdf("a"))

    assert (job.state, job.error.reason) == (Job.FAILED, "INTERNAL")
    assert "secret" not in job.error.message


async def test_the_guard_stops_a_loser_that_missed_its_event(any_api):
    service, reached, carry_on = any_api.service, asyncio.Event(), asyncio.Event()

    async def deaf(plan):
        del service.pipeline.content
        content = await service.pipeline.content(plan)
        reached.set()
        with pytest.raises(asyncio.CancelledError):
            await asyncio.Event().wait()
        await carry_on.wait()
        return content

    await any_api.publish(pdf("live"))
    service.pipeline.content = deaf
    old = await any_api.start(pdf("old"))
    await reached.wait()
    new = await any_api.submit(pdf("new"))
    await any_api.cancel(new.id)
    carry_on.set()

    assert (await old.finished()).state == Job.SUPERSEDED
    assert await any_api.topics() == {"live"}


async def test_the_guard_refuses_a_writer_that_is_not_registered(api):
    done = await api.service.ledger.read(jobs.get, (await api.publish(pdf("a"))).id)

    with pytest.raises(Lost):
        async with guard(api.service.locks, done):
            pass
    with pytest.raises(TypeError):
        Permit(object(), api.service.ledger, UNIT, 1, float("inf"))


async def test_a_permit_is_void_once_its_lock_is_released(api):
    await api.publish(pdf("a"))
    async with api.service.locks.hold(UNIT) as permit:
        rows = await api.service.index.rows(UNIT)

    with pytest.raises(Lost):
        await api.service.index.delete(permit, rows)
    assert await api.topics() == {"a"}


@pytest.mark.parametrize("step", ["write", "delete"])
async def test_supersession_waits_out_a_publish_and_never_splits_it(any_api, toys, step):
    await any_api.publish(pdf("first"))
    gate = Gate(any_api.service.index, step, after=step == "write")
    await any_api.service.reaper.repair(UNIT)  # on a slow machine, it comes this early by itself
    second = await any_api.start(pdf("second"))
    await gate.reached.wait()
    toys.hold("describe")
    third = asyncio.create_task(any_api.submit(pdf("third")))
    await until(lambda: any_api.service.locks.local[UNIT.key]._waiters)

    assert await any_api.topics() == {"first" if step == "write" else "second"}
    assert not third.done()
    gate.open()
    assert (await second.finished()).state == Job.SUCCEEDED
    assert await any_api.topics() == {"second"}
    toys.release()
    await any_api.ended((await third).id)
    assert await any_api.topics() == {"third"}


async def test_a_finishing_loser_does_not_deregister_its_successor(api, toys):
    old = await running(api, toys)
    new = await api.start(pdf("new"))
    await old.finished()

    assert await owner(api) == new.id


async def test_a_job_that_fails_to_start_is_not_registered_and_supersedes_nothing(api, toys):
    old = await running(api, toys)

    def broken(*_):
        raise RuntimeError

    api.service.queue.add = broken
    assert await refusal(api.start(pdf("new"))) == ("INTERNAL", "INTERNAL")
    del api.service.queue.add

    assert await owner(api) == old.id
    assert [job.state for job in (await api.jobs()).jobs] == [Job.RUNNING]


async def test_invalid_and_unreadable_requests_supersede_nothing(api, toys):
    old = await running(api, toys)

    assert await refusal(api.start()) == ("INVALID_ARGUMENT", "INVALID_REQUEST")
    assert await refusal(api.start(pdf("a"), pdf("b"))) == ("INVALID_ARGUMENT", "INVALID_REQUEST")
    assert (
        await api.ingest({"content": b"not a lecture", "name": "deck.pdf"})
    ).error.reason == "SOURCE_UNSUPPORTED"
    toys.release()
    assert (await old.finished()).state == Job.SUCCEEDED


async def test_a_request_revoked_before_it_is_accepted_supersedes_nothing(api, toys):
    old = await running(api, toys)
    gate = Gate(api.service.locks, "transact")
    revoked = api.stub.IngestLecture(request(pdf("revoked")))
    await gate.reached.wait()
    revoked.cancel()
    await until(lambda: not api.service.admission.arrivals[UNIT.key].locked())
    gate.open()
    toys.release()

    assert (await old.finished()).state == Job.SUCCEEDED
    assert len((await api.jobs()).jobs) == 1


async def test_a_later_request_cannot_overtake_one_whose_file_is_still_being_checked(api, toys):
    toys.hold("describe")
    gate = Gate(api.service.blobs, "put")
    slow = asyncio.create_task(api.start(pdf("older")))
    await gate.reached.wait()
    quick = asyncio.create_task(api.start(pdf("newer")))
    await until(lambda: api.service.admission.arrivals[UNIT.key]._waiters)
    gate.open()

    assert (await (await slow).finished()).state == Job.SUPERSEDED
    toys.release()
    await (await quick).finished()
    assert await api.topics() == {"newer"}


async def test_a_slow_old_upload_is_refused_by_its_revision(api, toys):
    newer = await running(api, toys, "newer", revision=5)

    assert await refusal(api.start(pdf("older"), revision=4)) == ("FAILED_PRECONDITION", "STALE_REVISION")
    toys.release()
    assert (await newer.finished()).state == Job.SUCCEEDED
    await api.publish(pdf("unnumbered"))
    assert await refusal(api.start(pdf("older"), revision=0)) == ("FAILED_PRECONDITION", "STALE_REVISION")
    await api.publish(pdf("again"), revision=5)


async def slow_upload(api, content):
    """Begin an upload. The returned function finishes it, and ingests it as the command line does."""
    stream = api.stub.UploadSource()
    await stream.write(pb.UploadSourceRequest(base_url=UNIT.base_url, content=content[:100]))
    await until(lambda: list(api.service.scratch.iterdir()))

    async def finish(**fields):
        await stream.write(pb.UploadSourceRequest(content=content[100:]))
        await stream.done_writing()
        stored = await stream
        return await api.ingest({"sha256": stored.sha256}, ticket=stored.ticket, **fields)

    return finish


async def test_an_upload_that_began_earlier_loses_though_it_ends_later(any_api):
    finish = await slow_upload(any_api, pdf("older"))
    newer = await any_api.publish(pdf("newer"))
    older = await finish()

    assert (older.state, older.superseded_by) == (Job.SUPERSEDED, newer.id)
    assert await any_api.topics() == {"newer"}
    assert await refusal(any_api.start(pdf("a"), ticket=2**62)) == ("INVALID_ARGUMENT", "INVALID_REQUEST")


async def test_an_upload_that_began_before_a_delete_does_not_undo_it(api):
    finish = await slow_upload(api, pdf("older"))
    await api.delete()

    assert (await finish()).state == Job.CANCELLED


async def test_a_request_for_an_unused_unit_replaces_neither_a_job_nor_content(api, toys):
    first = await running(api, toys, only_if_unused=True)
    for _ in ("while it runs", "once it is live"):
        assert await refusal(api.start(pdf("b"), only_if_unused=True)) == ("ALREADY_EXISTS", "UNIT_IN_USE")
        toys.release()
        await first.finished()


async def test_a_higher_revision_wins_whenever_its_upload_began(api):
    finish = await slow_upload(api, pdf("second"))
    await api.publish(pdf("first"), revision=1)

    assert (await finish(revision=2)).state == Job.SUCCEEDED


async def test_what_can_be_known_at_once_is_refused_before_it_supersedes(api, toys, site):
    good = await running(api, toys)
    with pymupdf.open() as white:
        white.new_page().draw_rect((0, 0, 600, 850), fill=(1, 1, 1), color=None)
        blank = [written(""), white.tobytes()]
    vast = [pdf_with_a_vast_picture(), with_a_vast_picture(presentation())]

    reasons = [(await api.ingest(source)).error.reason for source in (*blank, *vast, site.link("/deck"))]
    assert reasons == ["NO_INGESTIBLE_CONTENT"] * 2 + ["LIMIT_EXCEEDED"] * 2 + ["SOURCE_FORBIDDEN"]
    assert await owner(api) == good.id


async def test_published_content_that_arrives_again_stays_and_still_supersedes(any_api, toys):
    await any_api.publish(pdf("a"))
    other = await running(any_api, toys, "b")
    again = await any_api.publish(pdf("a"))

    assert (again.unchanged, again.counters.model_calls) == (True, 0)
    assert (await other.finished()).superseded_by == again.id
    assert await any_api.topics() == {"a"}


async def test_fault_32_equal_ids_of_two_installations_are_different_units(any_api, toys):
    elsewhere = unit(1, "https://other.example")
    ours = await running(any_api, toys, "ours")
    theirs = await any_api.start(pdf("theirs"), unit=elsewhere)
    toys.release()

    assert [(await call.finished()).state for call in (ours, theirs)] == [Job.SUCCEEDED] * 2
    assert (await any_api.topics(), await any_api.topics(elsewhere)) == ({"ours"}, {"theirs"})


async def test_another_spelling_of_the_base_url_is_the_same_unit(api, toys):
    old = await running(api, toys)
    await api.publish(pdf("new", figures=False), unit=unit(1, "https://LMS.example:443/"))

    assert (await old.finished()).state == Job.SUPERSEDED
    assert await api.topics() == {"new"}


async def test_cancelling_stops_a_job_and_keeps_the_old_content(api, toys):
    await api.publish(pdf("live"))
    toys.hold("transcribe")
    call = await api.start(pdf("next"), wav(100))
    await toys.until_busy("transcribe")

    assert (await api.cancel(call.id)).state == Job.CANCELLED
    await call.finished()
    assert call.error.code() is grpc.StatusCode.CANCELLED
    assert await api.topics() == {"live"}
    assert list(api.service.scratch.iterdir()) == []


async def test_a_final_state_never_changes(api):
    job = await api.publish(pdf("a"))
    await api.publish(pdf("b"))
    await api.delete()

    assert (await api.cancel(job.id)).state == Job.SUCCEEDED


async def test_fault_27_a_delete_stops_the_run_and_the_unit_stays_deleted(any_api, toys):
    await any_api.publish(pdf("live"))
    call = await running(any_api, toys)
    await any_api.delete()
    toys.release()

    assert (await call.finished()).state == Job.CANCELLED
    assert await refusal(any_api.unit()) == ("NOT_FOUND", "UNIT_NOT_FOUND")
    assert await any_api.service.index.rows(UNIT) == []


async def test_fault_27_a_delete_cancels_only_earlier_jobs(any_api):
    await any_api.publish(pdf("old"))
    gate = Gate(any_api.service.publisher, "locked")
    deleting = asyncio.create_task(any_api.delete())
    await gate.reached.wait()
    await any_api.publish(pdf("new"))
    gate.open()
    await deleting

    assert await any_api.topics() == {"new"}


async def test_an_idle_unit_holds_no_lock_object(api):
    await api.publish(pdf("a"))
    await api.delete(unit(2))
    gc.collect()

    await until(lambda: len(api.service.locks.local) + len(api.service.admission.arrivals) == 0)
    assert (await api.service.ledger.write(units.for_update, UNIT)).lock_holder is None
