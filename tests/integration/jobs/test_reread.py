"""A stored unit is read again from its stored files. It keeps its speech, and gives way to uploads."""

import asyncio
from dataclasses import replace

import pymupdf
import pytest
import sqlalchemy as sa

from ingest_service.demo import sample
from ingest_service.domain.lecture import PIPELINE_VERSION
from ingest_service.ledger import tables
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, UNIT, Gate, Job, key, refusal, unit
from tests.support.film import Studio, film
from tests.support.media import pdf, subtitles, wav


def as_an_earlier_release(api):
    """Make the next job store other text, under the previous pipeline version."""
    pipeline = api.service.pipeline

    async def content(plan):
        del pipeline.content
        made = await pipeline.content(plan)
        pages = [replace(page, text="misread") for page in made.lecture.pages]
        return replace(
            made, lecture=replace(made.lecture, pages=pages, pipeline_version=PIPELINE_VERSION - 1)
        )

    pipeline.content = content


async def start_reread(api, of=UNIT, **fields):
    return await api.stub.RereadUnit(pb.RereadUnitRequest(unit=key(of), **fields))


async def reread(api, of=UNIT, **fields):
    return await api.ended((await start_reread(api, of, **fields)).id, of.base_url)


async def outdated(api):
    listing = await api.stub.ListUnits(pb.ListUnitsRequest(base_url=BASE_URL))
    return [entry.unit.unit_id for entry in listing.units if entry.outdated]


async def test_an_outdated_unit_gets_new_text_and_keeps_all_else_without_any_stored_result(any_api, toys):
    as_an_earlier_release(any_api)
    await any_api.publish(pdf("a"), wav(70), fingerprint="print", revision=7, metadata={"unit_name": "Old"})
    await any_api.publish(pdf("b"), unit=unit(2))
    await any_api.rename(unit_name="Renamed")
    await any_api.hide([2])
    await any_api.service.ledger.write(lambda tx: tx.execute(sa.delete(tables.results)))
    before, heard = await any_api.unit(include_hidden=True), len(toys.began("transcribe"))
    assert await outdated(any_api) == [1]

    assert (await reread(any_api)).state == Job.SUCCEEDED
    after = await any_api.unit(include_hidden=True)
    assert [f"Point p{page.page_number} of a" in page.text for page in after.pages] == [True] * 3
    assert (after.transcript, after.settings, after.fingerprint) == (
        before.transcript,
        before.settings,
        "print",
    )
    assert (await outdated(any_api), len(toys.began("transcribe"))) == ([], heard)
    assert {hit.page_number for hit in (await any_api.search("Topic spoken", unit_id=1)).hits} == {1, 3}
    assert await refusal(any_api.start(pdf("older"), revision=6)) == ("FAILED_PRECONDITION", "STALE_REVISION")


async def test_speech_stays_on_the_slides_that_the_video_showed(api, tmp_path):
    deck = sample.deck(sample.SLIDES)
    film(str(tmp_path / "film"), Studio(deck, "plain", size=(960, 540)), [(2, 6), (1, 6)], rate=2)
    await api.publish(deck, (tmp_path / "film").read_bytes(), subtitles((0, 5, "first"), (6, 11, "second")))
    job = await reread(api)

    stored = await api.unit()
    assert (stored.job_id, [segment.page_number for segment in stored.transcript]) == (job.id, [2, 1])
    assert not stored.aligned_by_meaning


@pytest.mark.parametrize("kind", ["deck", "document", "recording"])
async def test_files_from_links_are_not_fetched_again_and_outlast_their_first_job(start, site, toys, kind):
    api = await start(allowed_hosts=["127.0.0.1"], grace_seconds=0, history_days=0)
    files = {"deck": [pdf("a")], "document": [b"# Notes\n\nSome words."], "recording": []}[kind]
    as_an_earlier_release(api)
    await api.publish(*(site.put(f"/{at}", file) for at, file in enumerate([wav(), *files])))
    site.pages.clear()
    for _ in ("once", "and again, after the first job's record is gone"):
        assert (await reread(api)).state == Job.SUCCEEDED
        await api.service.retention.sweep()

    stored = await api.unit()
    assert (bool(stored.pages), len(stored.transcript), await outdated(api)) == (bool(files), 1, [])
    assert "misread" not in str(stored.pages)
    assert len(list(api.service.settings.data.glob("blobs/v1/*"))) == len(files) + 1
    await api.publish(wav(), *files)
    assert len(toys.began("transcribe")) == 1


async def test_the_deck_alone_replaces_a_unit_that_was_read_again_with_its_speech(api):
    await api.publish(pdf("a"), wav())
    await reread(api)

    assert not (await api.publish(pdf("a"))).unchanged
    assert not (await api.unit()).transcript


async def test_it_supersedes_no_upload(api, toys):
    await api.publish(pdf("old"))
    toys.hold("describe")
    upload = await api.start(pdf("new"))

    assert (await start_reread(api)).id == upload.id
    toys.release()
    assert (await upload.finished()).state == Job.SUCCEEDED
    assert await api.topics() == {"new"}


@pytest.mark.parametrize(("newer", "state"), [("upload", Job.SUPERSEDED), ("delete", Job.CANCELLED)])
async def test_a_newer_upload_or_delete_wins(api, newer, state):
    await api.publish(pdf("old"))
    about_to_publish = Gate(api.service.pipeline, "content", after=True)
    rereading = asyncio.create_task(reread(api))
    await about_to_publish.reached.wait()
    await (api.publish(pdf("new")) if newer == "upload" else api.delete())

    assert (await rereading).state == state
    assert await api.topics() == ({"new"} if newer == "upload" else set())


async def test_a_locked_pdf_needs_its_password_again_and_a_missing_unit_is_refused(api):
    locked = pymupdf.open(stream=pdf("a")).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open")
    await api.publish({"content": locked, "password": "open"})

    assert (await reread(api)).error.reason == "PDF_PASSWORD_REQUIRED"
    assert await api.topics() == {"a"}
    assert (await reread(api, password="open")).state == Job.SUCCEEDED
    assert await refusal(start_reread(api, unit(2))) == ("NOT_FOUND", "UNIT_NOT_FOUND")


async def test_artemis_still_gets_its_outcome_and_then_sees_a_current_unit(connect, artemis):
    api = await connect()
    as_an_earlier_release(api)
    artemis.interfere = lambda _, update: (503, {})
    run = await artemis.push(1, pdf("a"))
    await api.ended((await api.jobs(artemis.url)).jobs[0].id, artemis.url)
    await reread(api, api.key(1))
    artemis.interfere = lambda *_: None

    assert (await artemis.ended(run))["runState"] == "FINISHED"
    assert await artemis.findings() == {}
