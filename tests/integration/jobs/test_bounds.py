"""A job is bounded in slots, size and time, and says so."""

import asyncio
import threading

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo

from ingest_service.ledger import jobs
from ingest_service.pipeline import slides
from ingest_service.tasks import uninterrupted
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import UNIT, Gate, Job, detail, refusal, unit
from tests.support.media import pdf, wav
from tests.support.processes import free_port, until


async def test_a_full_service_refuses_with_a_retry_delay_and_queues_nothing(start, toys):
    api = await start(slots=1)
    toys.hold("describe")
    await api.start(pdf("a"))

    with pytest.raises(grpc.aio.AioRpcError) as refused:
        await api.start(pdf("b"), unit=unit(2))
    assert refused.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert detail(refused.value, RetryInfo).retry_delay.seconds > 0
    assert len((await api.jobs()).jobs) == 1


async def test_replacing_a_running_job_is_never_refused_for_capacity(start, toys):
    api = await start(slots=1)
    toys.hold("describe")
    calls = [await api.start(pdf(f"v{version}")) for version in range(5)]
    toys.release()

    assert [(await call.finished()).state for call in calls] == [Job.SUPERSEDED] * 4 + [Job.SUCCEEDED]


async def test_a_slot_is_free_as_soon_as_the_call_has_ended(start):
    api = await start(slots=1)

    for number in range(1, 6):
        await api.publish(pdf("a", 1), unit=unit(number))


async def test_a_stopped_job_holds_its_slot_until_it_has_exited(start):
    api = await start(slots=1)
    reached, exit_now = asyncio.Event(), asyncio.Event()

    async def slow_to_exit(plan):
        del api.service.pipeline.content
        reached.set()
        await uninterrupted(exit_now.wait())

    api.service.pipeline.content = slow_to_exit
    call = await api.start(pdf("a"))
    await reached.wait()
    cancelling = asyncio.create_task(api.cancel(call.id))
    await until(lambda: has_state(api, call.id, Job.CANCELLED))

    assert await refusal(api.start(pdf("b"), unit=unit(2))) == ("RESOURCE_EXHAUSTED", "AT_CAPACITY")
    exit_now.set()
    await cancelling
    await api.publish(pdf("b"), unit=unit(2))


async def has_state(api, id, state):
    return (await api.job(id)).state == state


async def test_the_job_row_is_committed_first_and_no_transaction_spans_the_work(api):
    gate = Gate(api.service.pipeline, "content")
    call = await api.start(pdf("a"))
    await gate.reached.wait()

    assert (await api.service.ledger.read(jobs.get, call.id)).state == "RUNNING"
    await until(lambda: api.service.ledger.engine.pool.checkedout() == 0)
    await api.publish(pdf("b"), unit=unit(2))  # SQLite has one writer, so this shows it too


async def test_the_deadline_fails_the_job_and_frees_the_model(start, toys):
    api = await start(job_seconds=1)
    toys.hold("describe")
    call = await api.start(pdf("a"))
    job = await call.finished()

    assert (job.state, job.error.reason) == (Job.FAILED, "DEADLINE_EXCEEDED")
    assert call.error.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    await until(lambda: f"request dropped model=describe id={call.id}" in toys.log())


async def test_retries_stay_inside_the_deadline(start):
    api = await start(sidecar=f"127.0.0.1:{free_port()}", job_seconds=0.5)

    assert (await api.ingest(pdf("a"))).error.reason == "DEADLINE_EXCEEDED"


async def test_a_passing_model_error_is_retried(api, toys):
    toys.order("fail", "embed")
    client = api.service.models._hosts["embed"].pool.ready[0].client
    infer = client.infer

    async def recovers_after_one(*arguments, **options):
        try:
            return await infer(*arguments, **options)
        finally:
            toys.release()

    client.infer = recovers_after_one
    await api.publish(pdf("a", 1, figures=False))

    assert (len(toys.began("embed")), len(toys.done("embed"))) == (2, 1)


async def test_a_caller_who_disconnects_does_not_cancel_the_job(api, toys):
    toys.hold("describe")
    call = await api.start(pdf("a"))
    await toys.until_busy("describe")
    call.stream.cancel()
    await until(lambda: f"changed:{call.id}" not in api.service.ledger.signals._listeners)
    toys.release()

    assert (await api.ended(call.id)).state == Job.SUCCEEDED


async def test_too_large_a_file_is_refused_before_any_work(start, toys):
    api = await start(max_source_mib=1)
    large = wav(40)

    assert await refusal(api.start(large)) == ("OUT_OF_RANGE", "LIMIT_EXCEEDED")
    assert await refusal(api.upload(large)) == ("OUT_OF_RANGE", "LIMIT_EXCEEDED")
    assert (toys.calls(), list(api.service.scratch.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("limit", "file", "named"),
    [
        ({"max_pages": 2}, pdf("a", 3), "3 pages"),
        ({"max_hours": 0.001}, wav(5), "0.001 hours"),
        ({"max_passages": 1}, pdf("a", 60), "1,000 bytes of text"),
    ],
    ids=["pages", "hours", "passages"],
)
async def test_too_much_content_is_refused_before_any_model_call(start, toys, limit, file, named):
    job = await (await start(**limit)).ingest(file)

    assert (job.error.reason, toys.calls()) == ("LIMIT_EXCEEDED", 0)
    assert named in job.error.message


async def test_embedding_is_batched_and_its_concurrency_bounded(api):
    models, sizes, in_flight, most = api.service.models, [], 0, 0
    infer = models.infer

    async def counting(card, inputs, **options):
        nonlocal in_flight, most
        sizes.append(len(inputs))
        most = max(most, in_flight := in_flight + 1)
        try:
            return await infer(card, inputs, **options)
        finally:
            in_flight -= 1

    models.infer = counting
    await api.publish(pdf("a", 64, figures=False))

    assert sizes == [16] * 4
    assert most <= 2


async def test_slides_and_speech_run_side_by_side_and_read_only_so_far_ahead(api, toys):
    models, sent = api.service.models, []
    infer = models.infer

    async def noting(card, inputs, **options):
        sent.append(card.model)
        return await infer(card, inputs, **options)

    models.infer = noting
    toys.hold("describe")
    toys.hold("transcribe")
    await api.start(pdf("a", 40), wav(600))
    await until(lambda: sent.count("describe") == 32 and sent.count("transcribe") == 16)
    await until(lambda: len(toys.done("embed")) == 40)

    assert (sent.count("describe"), sent.count("transcribe")) == (32, 16)


async def test_blocking_work_stays_off_the_event_loop(api, monkeypatch):
    reached, carry_on, slides_of = threading.Event(), threading.Event(), slides.slides_of

    def blocked(*arguments):
        reached.set()
        carry_on.wait(30)
        return slides_of(*arguments)

    monkeypatch.setattr(slides, "slides_of", blocked)
    call = await api.start(pdf("a"))
    await until(reached.is_set)

    assert (await api.job(call.id)).state == Job.RUNNING
    carry_on.set()


async def test_a_repeated_request_id_returns_the_same_job(api, toys):
    toys.hold("describe")
    first, second = await asyncio.gather(*(api.start(pdf("a"), request_id="r1") for _ in range(2)))
    toys.release()
    await first.finished()
    await api.publish(pdf("b"))
    third = await api.ingest(pdf("a"), request_id="r1")

    assert first.id == second.id == third.id
    assert (third.state, await api.topics()) == (Job.SUCCEEDED, {"b"})
    reused = api.start(pdf("a"), unit=unit(2), request_id="r1")
    assert await refusal(reused) == ("ALREADY_EXISTS", "REQUEST_ID_REUSED")


async def test_progress_is_streamed_by_stage_and_page(api, toys):
    toys.hold("describe", after=1)
    call = await api.start(pdf("a", 12))
    while not any(s.stage == "describe" and 0 < s.done < 12 for s in (await call.stream.read()).progress):
        pass
    toys.release()

    progress = {stage.stage: (stage.done, stage.total) for stage in (await call.finished()).progress}
    assert progress == {"read": (12, 12), "describe": (12, 12), "embed": (24, 24), "publish": (24, 24)}


async def test_jobs_are_listed_newest_first_in_pages(api):
    ids = [(await api.publish(pdf("a", 1), unit=unit(number))).id for number in range(1, 6)]
    listed, token = [], ""
    for _ in range(3):
        page = await api.jobs(page_size=2, page_token=token)
        listed, token = listed + [job.id for job in page.jobs], page.next_page_token

    assert (listed, token) == (ids[::-1], "")
    assert [job.id for job in (await api.jobs(unit_id=2)).jobs] == [ids[1]]


async def test_malformed_requests_name_their_fault(api):
    calls = [
        api.jobs(page_token="?"),
        api.jobs(base_url="lms.example"),
        api.search(" "),
        api.search("x" * 2001),
        api.search(limit=-1),
        api.start(pdf("a"), unit=unit(0)),
        api.start(pdf("a"), request_id="a\0"),
        api.start(pb.Source(sha256="../../ledger.db")),
        api.hide([0]),
        api.hide([1], until=1_800_000_000_000),
        api.faq(""),
    ]

    assert {await refusal(call) for call in calls} == {("INVALID_ARGUMENT", "INVALID_REQUEST")}
    assert await refusal(api.job("\0")) == ("NOT_FOUND", "JOB_NOT_FOUND")
    assert await refusal(api.start(pb.Source(sha256="0" * 64), unit=UNIT)) == (
        "NOT_FOUND",
        "SOURCE_NOT_FOUND",
    )


async def test_units_are_listed_in_pages_with_their_names_and_jobs(api, toys):
    done = await api.publish(pdf("a", 1), unit=unit(3), metadata={"unit_name": "Done"})
    await api.hide([1], unit=unit(2**63 - 1))
    await api.faq("Not a unit")
    await api.ingest(b"%PDF-", unit=unit(4))
    toys.hold("describe")
    running = await api.submit(pdf("b", 1), unit=unit(2), metadata={"unit_name": "Coming"})
    listed, token = [], ""
    for _ in range(2):
        page = await api.stub.ListUnits(
            pb.ListUnitsRequest(base_url=UNIT.base_url, page_size=2, page_token=token)
        )
        listed, token = [*listed, *page.units], page.next_page_token

    assert token == ""
    assert [(it.name, it.job_id, it.unfinished_job_id) for it in listed] == [
        ("Coming", "", running.id),
        ("Done", done.id, ""),
        ("", "", ""),
    ]
