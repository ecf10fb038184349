"""Units move to another index or embedding model, and a move that is refused changes nothing."""

import pytest

from ingest_service.app.reindex import move_units
from ingest_service.domain.errors import IngestError
from ingest_service.settings import Settings
from tests.support.api import UNIT, refusal, unit
from tests.support.endpoint import ModelServer
from tests.support.media import pdf, wav
from tests.support.processes import run
from tests.support.toy_sidecar import ToySidecar


@pytest.fixture
async def filled(serve, tmp_path):
    async with serve() as api:
        await api.publish(pdf("a"), wav())
        await api.publish(pdf("b"), unit=unit(2))
        await api.hide([2])
        await api.faq("exam")
    return tmp_path / "data"


async def assert_all_there(api):
    hits = (await api.search("Topic exam")).hits
    assert sorted((hit.unit_id, hit.page_number) for hit in hits) == [
        (0, 0),
        (1, 1),
        (1, 3),
        (2, 1),
        (2, 2),
        (2, 3),
    ]


async def test_reindex_moves_units_to_weaviate_without_a_model(filled, serve, toys, iris):
    with pytest.raises(IngestError, match="reindex"):
        async with serve(**iris.settings):
            pass
    calls = toys.calls()
    done = run("reindex", "--data", filled, sidecar=toys.address, **iris.settings)

    assert (done.returncode, toys.calls() - calls) == (0, 2), done.stderr  # a trial, and the FAQ
    async with serve(**iris.settings) as api:
        await assert_all_there(api)
    assert not any("p2" in text for text in iris.readable(UNIT))


async def test_another_embedder_is_refused_until_reindex_which_only_embeds(filled, serve, tmp_path):
    with ToySidecar(tmp_path / "other", vector_size=32) as other:
        async with serve(sidecar=other.address) as api:
            assert await refusal(api.search()) == ("FAILED_PRECONDITION", "INDEX_MISMATCH")
            assert (await api.ingest(pdf("c"))).error.reason == "INDEX_MISMATCH"
            assert "Another process" in run("reindex", "--data", filled, sidecar=other.address).stderr
        other.order("fail", "embed")
        assert run("reindex", "--data", filled, sidecar=other.address).returncode == 1
        async with serve() as api:  # an embedder that does not work has cost nothing
            await assert_all_there(api)
        other.release()
        with pytest.raises(ZeroDivisionError):  # interrupted after the first unit
            await move_units(Settings(data=filled, sidecar=other.address), lambda *_: 1 / 0)
        with pytest.raises(IngestError, match="has not finished"):
            async with serve(sidecar=other.address):
                pass
        assert run("reindex", "--data", filled, sidecar=other.address).returncode == 0

        assert other.began("describe") == other.began("transcribe") == []
        async with serve(sidecar=other.address) as api:
            await assert_all_there(api)


@pytest.mark.parametrize("content", ["unit", "unchanged unit", "FAQ"])
async def test_content_that_must_stay_local_is_refused_before_anything_changes(
    serve, artemis, toys, tmp_path, content
):
    async with serve(**artemis.settings(pull=False)) as api:
        artemis.service = api.http_address
        await artemis.ended(await artemis.push(1, pdf("a")))
        if content == "FAQ":
            settings = artemis.run_settings(local := artemis.new_run(is_faq=True)) | {"selection": "LOCAL_AI"}
            faq = {"faqId": 1, "courseId": 1, "questionTitle": "Exam?"}
            await artemis.send(
                "POST", "webhooks/faqs/ingest", {"pyrisFaqWebhookDTO": faq, "settings": settings}
            )
        else:
            artemis.units[1].version -= content == "unchanged unit"
            local = await artemis.push(1, pdf("a"), selection="LOCAL_AI")
        await artemis.ended(local)
        assert (await api.jobs(artemis.url)).jobs[0].unchanged == (content == "unchanged unit")
    with ModelServer() as cloud:
        settings = Settings(data=tmp_path / "data", sidecar=toys.address, **cloud.settings("embed"))
        with pytest.raises(IngestError, match="allow only local AI"):
            await move_units(settings, lambda *_: None)

    assert cloud.requests == []
    async with serve() as api:
        assert await api.topics(unit(1, artemis.url)) == {"a"}
