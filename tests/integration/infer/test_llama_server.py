"""The endpoint client against a real OpenAI-compatible server."""

import io
import time

import numpy as np
import pytest
from PIL import Image

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError
from ingest_service.domain.report import Report
from tests.support.api import Job
from tests.support.endpoint import infer
from tests.support.llama import LLAMA_SERVER, WIDTH, LlamaServer
from tests.support.media import RATE, pdf, recording
from tests.support.processes import until

pytestmark = pytest.mark.skipif(not LLAMA_SERVER, reason="llama.cpp's llama-server is not on PATH")

ENDLESS = 30_000  # tokens, which take even the tiny model minutes


@pytest.fixture
def chat(tmp_path_factory):
    with LlamaServer(tmp_path_factory.mktemp("chat"), "--mmproj", "vision.gguf") as server:
        yield server


@pytest.fixture
def embedder(tmp_path_factory):
    with LlamaServer(tmp_path_factory.mktemp("embedder"), "--embeddings", "--pooling", "mean") as server:
        yield server


def endpoint(server, **options):
    return {"url": f"{server.url}/v1", "model": "tiny", "options": options}


def picture(colour):
    Image.new("RGB", (320, 180), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
async def test_the_server_stops_at_the_token_cap_and_the_text_at_a_sentence(chat, name):
    report, capped = Report(), endpoint(chat, temperature=0, **{name: 40})
    (summary,) = await infer(capped, Model.DESCRIBE, b"Trees", report=report)

    assert report.tokens["tiny"].written == 40
    assert report.tokens["tiny"].read > 0
    assert summary.endswith(b".")
    assert len(summary.split()) < 40


async def test_the_picture_reaches_the_model(chat):
    greedy = endpoint(chat, temperature=0, max_tokens=20, cache_prompt=False)
    red, blue, red_again = await infer(greedy, Model.DESCRIBE, *map(picture, ("red", "blue", "red")))

    assert red == red_again != blue


async def test_a_model_that_cannot_see_fails_in_the_server_s_words(tmp_path):
    with LlamaServer(tmp_path) as blind, pytest.raises(IngestError, match="image input is not supported"):
        await infer(endpoint(blind), Model.DESCRIBE, picture("red"))


async def test_each_text_has_its_own_vector_of_length_one(embedder):
    outputs = await infer(endpoint(embedder), Model.EMBED, b"trees", b"", b"trees")
    vectors = np.stack([np.frombuffer(output, np.float32) for output in outputs])

    assert vectors.shape == (3, WIDTH)
    assert [vectors[0] @ vectors[2], vectors[1] @ vectors[1]] == pytest.approx([1, 1], abs=1e-3)
    assert vectors[0] @ vectors[1] < 0.99


async def test_a_lecture_is_described_summarised_embedded_and_found(start, chat, embedder):
    api = await start(
        describe_endpoint=endpoint(chat, temperature=0, max_tokens=20), embed_endpoint=endpoint(embedder)
    )
    await api.publish(pdf("a", 3))
    found = await api.search("p2")

    assert [bool(page.description and page.summary) for page in (await api.unit()).pages] == [True] * 3
    assert (found.keywords_only, {hit.page_number for hit in found.hits} >= {1, 2, 3}) == (False, True)


async def test_supersession_stops_the_server_s_generation(start, chat, record_property):
    api = await start(describe_endpoint=endpoint(chat, temperature=0, max_tokens=ENDLESS))
    await infer(endpoint(chat, max_tokens=1), Model.DESCRIBE, b"Wait until it has loaded.")
    old = await api.start(pdf("a", 4))  # two slides for the server's slots, and two for its queue

    async def both_slots_write():
        return sum(map(bool, await chat.generating())) == 2

    async def is_idle():
        return not await chat.generating()

    await until(both_slots_write)
    superseded_at = time.monotonic()
    new = await api.start(recording(np.zeros(RATE, np.int16)))  # silence, which asks nothing of the server
    await until(is_idle, seconds=5)
    record_property("seconds_until_idle", time.monotonic() - superseded_at)

    assert (await old.finished()).state == Job.SUPERSEDED
    await new.finished()
    assert await is_idle()
