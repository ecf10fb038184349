"""An upload or a delete is undone from the files that are still kept."""

from dataclasses import replace

from ingest_service.domain.job import Order, Source
from ingest_service.jobs.admission import Inline
from ingest_service.ledger import jobs
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, UNIT, Job, key, refusal, unit
from tests.support.console import locked
from tests.support.media import pdf, wav, written

GONE = ("NOT_FOUND", "SOURCE_NOT_FOUND")


async def restore(api, of=UNIT, **fields):
    return await api.ended((await api.stub.RestoreUnit(pb.RestoreUnitRequest(unit=key(of), **fields))).id)


async def test_an_upload_and_a_delete_are_undone_without_a_model_call(api, toys):
    first = await api.publish(pdf("a"), wav(), metadata={"unit_name": "Week 1"})
    whole = await api.unit()
    assert await refusal(restore(api)) == GONE
    await api.publish(pdf("b"))
    await api.publish(pdf("b"))  # unchanged, and so no version of its own

    assert (await restore(api)).state == Job.SUCCEEDED
    assert ((back := await api.unit()).pages, back.transcript) == (whole.pages, whole.transcript)
    await restore(api)
    assert await api.topics() == {"b"}
    await api.delete()
    await restore(api)
    assert await api.topics() == {"b"}
    await restore(api, job_id=first.id[:8])
    assert ((back := await api.unit()).pages, back.settings.metadata.unit_name) == (whole.pages, "Week 1")
    assert [it.counters.model_calls for it in (await api.jobs()).jobs[:4]] == [0] * 4

    toys.hold("describe")
    running = await api.submit(pdf("c"))
    assert (await restore(api)).unchanged
    assert (await api.job(running.id)).state == Job.SUPERSEDED
    other = await api.submit(b"", unit=unit(2))
    assert await refusal(restore(api, job_id=other.id)) == ("INVALID_ARGUMENT", "INVALID_REQUEST")
    assert await refusal(restore(api, unit(3))) == ("NOT_FOUND", "UNIT_NOT_FOUND")
    await api.delete(purge=True)
    assert await refusal(restore(api)) == await refusal(restore(api, job_id=first.id)) == GONE


async def test_what_is_put_back_stays_hidden_locked_and_local(api):
    deck = locked(written("Trees\nBalanced keys", "Answers\nForty-two"), "open")
    order = Order(UNIT, is_local_only=True)
    await api.ended(
        (await api.service.admission.admit(order, [Inline(Source("a", password="open"), deck)])).id
    )
    await api.hide([2])
    await api.publish(written("Answers\nForty-two", "Trees\nBalanced keys", "Topic b"))

    assert (await restore(api)).error.reason == "PDF_PASSWORD_REQUIRED"
    assert len((await api.unit()).pages) == 3
    assert (await restore(api, password="open")).state == Job.SUCCEEDED
    assert ["Forty-two" in it.text or "Balanced" in it.text for it in (await api.unit()).pages] == [
        True,
        False,
    ]
    assert (await api.service.catalog.record(UNIT)).is_local_only


async def test_a_version_from_links_comes_back_also_if_no_record_names_its_files(start, site):
    api = await start(allowed_hosts=["127.0.0.1"])
    first = await api.publish(site.put("/a.pdf", pdf("a")), site.put("/a.wav", wav()))
    whole, report = await api.unit(), (await api.service.records.get(BASE_URL, first.id)).report
    site.pages.clear()
    for files in (report.files, []):  # earlier releases recorded none
        await api.service.ledger.write(jobs.change, first.id, report=replace(report, files=files))
        await api.delete()

        assert (await restore(api, job_id=first.id)).state == Job.SUCCEEDED
        assert ((back := await api.unit()).pages, back.transcript) == (whole.pages, whole.transcript)


async def test_nothing_is_offered_once_the_grace_period_is_over(start):
    api = await start(grace_seconds=0)
    first = await api.publish(pdf("a"))
    await api.publish(pdf("b"))

    assert await refusal(restore(api)) == await refusal(restore(api, job_id=first.id)) == GONE
