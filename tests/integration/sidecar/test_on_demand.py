"""`serve` fetches and loads a model when it is first needed, and does without those that a sidecar lacks."""

import json
import shutil

import pytest

from tests.support.api import Job, unit
from tests.support.media import pdf, wav
from tests.support.processes import Server, until
from tests.support.toy_sidecar import Toys, ToySidecar, descendants

NOTES = b"# Trees\n\nA B-tree keeps its keys sorted.\n"


@pytest.fixture
def own(tmp_path):
    return Toys(tmp_path / "own")


@pytest.fixture
def serve_own(serve, own):
    return lambda **settings: serve(sidecar=None, model_repository=own.repository, **settings)


def stages(job):
    return {stage.stage: (stage.done, stage.total) for stage in job.progress}


async def test_only_the_models_that_a_job_calls_are_loaded_and_the_job_shows_it(serve_own, own):
    async with serve_own() as api:
        await api.service.health.check()
        assert (own.loaded(), api.service.health.problems["sidecar"]) == (set(), None)

        first, second = await api.publish(NOTES), await api.publish(NOTES + b"More.")
        assert (own.loaded(), stages(first)["load"], "load" in stages(second)) == ({"embed"}, (1, 1), False)

        await api.publish(wav())
        assert own.loaded() == {"embed", "transcribe"}


async def test_after_a_restart_unchanged_content_loads_nothing_and_a_search_waits_for_the_embedder(
    serve_own, own
):
    async with serve_own() as api:
        await api.publish(pdf("a"), wav())
    own.reset()
    async with serve_own() as api:
        assert (await api.publish(pdf("a"), wav())).unchanged
        assert own.loaded() == set()

        found = await api.search()
        assert (bool(found.hits), found.keywords_only, own.loaded()) == (True, False, {"embed"})


async def test_a_load_outlives_the_job_that_began_it_and_holds_up_no_other_model(serve_own, own):
    own.order("slow-load", "transcribe")
    async with serve_own() as api:
        loser = await api.start(wav(seed=1))
        await until(lambda: "transcribe" in own.loaded())
        winner = await api.start(wav(seed=2))
        await api.publish(NOTES, unit=unit(2))
        assert not (await api.search()).keywords_only
        own.release()

        assert (await winner.finished()).state == Job.SUCCEEDED
        assert (await api.job(loser.id)).state == Job.SUPERSEDED


async def test_a_model_that_cannot_load_fails_its_job_with_the_cause_and_the_next_job_tries_again(
    serve_own, own
):
    own.order("fail-load", "transcribe")
    async with serve_own() as api:
        failed = await api.ingest(wav())
        await api.publish(NOTES, unit=unit(2))
        own.reset()
        await api.publish(wav())

    assert failed.error.reason == "TRANSCRIPTION_FAILED"
    assert "could not be loaded: RuntimeError: told not to load" in failed.error.message


async def test_weights_that_cannot_be_fetched_fail_the_job_with_the_cause(serve, tmp_path):
    async with serve(sidecar=None, profile="cpu", embed_model=str(tmp_path)) as api:
        failed = await api.ingest(NOTES)

    assert failed.error.reason == "EMBEDDING_FAILED"
    assert "holds no .safetensors weights" in failed.error.message


async def test_a_first_job_shows_its_download_and_fetches_only_what_search_needs(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_CACHE", str(cache := tmp_path / "hub"))
    async with serve(sidecar=None, profile="cpu") as api:
        done, total = stages(await api.publish(NOTES))["download"]
        await until(lambda: len([*cache.glob("models--*")]) > 1)
        assert not (await api.search("sorted keys")).keywords_only

    assert 200 < done == total < 250
    assert sorted(folder.name for folder in cache.glob("models--*")) == [
        "models--cross-encoder--mmarco-mMiniLMv2-L12-H384-v1",
        "models--ibm-granite--granite-embedding-107m-multilingual",
    ]


def test_the_sidecar_command_loads_all_its_models_first_but_for_skipped_ones(tmp_path, own):
    with Server(
        "sidecar", tmp_path, model_repository=own.repository, skip_models=json.dumps(["ocr"])
    ) as server:
        assert own.loaded() == {"describe", "transcribe", "embed"}
        assert len(descendants(server, "triton_python")) == 3


async def test_a_sidecar_may_lack_the_describer_but_no_other_model_that_a_job_needs(serve, tmp_path):
    sidecar = ToySidecar(tmp_path / "partial")
    for model in ("describe", "transcribe"):
        shutil.rmtree(sidecar.repository / model)
    with sidecar:
        async with serve(sidecar=sidecar.address) as api:
            job = await api.publish(pdf("a"))
            descriptions = {page.description for page in (await api.unit()).pages}
            failed = await api.ingest(wav())

    assert (descriptions, list(job.warnings)) == ({""}, [])
    assert "has no transcribe model" in failed.error.message
