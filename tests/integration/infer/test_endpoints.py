"""Models at OpenAI-compatible endpoints, and our embedder as one."""

import asyncio
import json
import threading

import numpy as np
import openai
import pymupdf
import pytest

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError
from ingest_service.domain.report import Report
from ingest_service.infer import openai_format
from ingest_service.infer.endpoint import EndpointModels
from ingest_service.observe import metrics
from ingest_service.settings import Endpoint, Settings
from tests.support.api import UNIT, Job
from tests.support.endpoint import ModelServer, chunk, complaint, infer, streamed
from tests.support.media import pdf, scanned, wav
from tests.support.processes import Server, until
from tests.support.tls import Authority
from tests.support.toy_models import toy_vector
from tests.support.toy_sidecar import Toys, descendants

PICTURE = b"\xff\xd8"


@pytest.fixture
def models():
    with ModelServer() as server:
        yield server


def test_openai_s_client_sends_what_we_send_and_accepts_the_simulated_answers(models):
    client = openai.OpenAI(base_url=f"{models.url}/v1", api_key="key", _strict_response_validation=True)
    ours = {
        model: openai_format.request(model, [PICTURE if model is Model.DESCRIBE else b"ab"], {"model": "m"})
        for model in (Model.EMBED, Model.DESCRIBE, Model.TRANSCRIBE)
    }
    with client:
        client.embeddings.create(**ours[Model.EMBED][1]["json"], encoding_format="float")
        *_, last_chunk = client.chat.completions.create(**ours[Model.DESCRIBE][1]["json"])
        heard = client.audio.transcriptions.create(
            **ours[Model.TRANSCRIBE][1]["data"], **ours[Model.TRANSCRIBE][1]["files"]
        )

    assert [request.path for request in models.requests] == [f"/v1/{path}" for path, _ in ours.values()]
    assert (len(heard.segments), last_chunk.usage.completion_tokens) == (2, 10)


async def test_with_three_endpoints_there_is_no_sidecar_and_tokens_reach_artemis(
    connect, artemis, models, site, toys
):
    api = await connect(sidecar=None, **models.settings(input_cost=2))
    outcome = await artemis.ended(
        await artemis.push(1, scanned(pdf("a", 2)), site.put("/talk", wav())["url"])
    )
    stored, used = await api.unit(api.key(1)), {entry["model"]: entry for entry in outcome["tokens"]}

    assert (stored.pages[0].text[:5], stored.pages[0].description[:8]) == ("Write", "Describe")
    assert stored.pages[0].summary.startswith("In short, Write")
    assert ([it.text[:5] for it in stored.transcript], stored.speech_language) == (["Heute"], "de")
    assert used["big-describe"] == {
        "model": "big-describe",
        "pipelineId": "IRIS_LECTURE_INGESTION",
        "numInputTokens": 700,
        "numOutputTokens": 70,  # two scans, two descriptions, three summaries
        "costPerMillionInputToken": 2,
        "costPerMillionOutputToken": 0,
    }
    assert {request.headers["Authorization"] for request in models.requests} == {"Bearer the-key"}
    assert (toys.calls(), list(api.service.settings.data.rglob("sidecar.log"))) == (0, [])


def test_a_model_at_an_endpoint_is_not_loaded_into_the_sidecar(models, tmp_path):
    endpoint = {"embed_endpoint__url": models.url, "embed_endpoint__model": "big"}
    with Server(
        "sidecar", tmp_path / "data", model_repository=Toys(tmp_path / "toys").repository, **endpoint
    ) as server:
        assert len(descendants(server, "triton_python")) == 3


async def test_azure_gets_its_key_and_version_and_texts_go_in_bounded_batches(start, models):
    carry_on = threading.Event()
    models.interfere = lambda *_: (carry_on.wait(30), None)[1]
    azure = {"url": f"{models.url}/openai/deployments/big", "api_version": "2024-10-21"}
    api = await start(
        **models.settings("embed", batch_size=4, concurrency=1, options={"dimensions": 64}, **azure)
    )
    call = await api.start(pdf("a", 10, figures=False))
    await until(lambda: models.requests)
    carry_on.set()
    await call.finished()
    bodies = [json.loads(request.body) for request in models.requests]

    assert ([len(body["input"]) for body in bodies], models.most_active, bodies[0]["dimensions"]) == (
        [4, 4, 2],
        1,
        64,
    )
    assert models.requests[0].path == "/openai/deployments/big/embeddings?api-version=2024-10-21"
    assert (models.requests[0].headers["api-key"], models.requests[0].headers["Authorization"]) == (
        "the-key",
        None,
    )
    assert (await api.search("p7")).hits[0].page_number == 7


async def test_retry_after_is_honoured_but_only_inside_the_deadline(start, models):
    api = await start(**models.settings("embed"), endpoint_wait_seconds=0.01, job_seconds=3)
    models.interfere = lambda *_: len(models.requests) == 1 and (429, {}, {"Retry-After": "1"})
    await api.publish(pdf("a", figures=False))

    assert models.requests[1].at - models.requests[0].at >= 1
    models.interfere = lambda *_: (429, {}, {"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"})
    assert (await api.ingest(pdf("b", figures=False))).error.reason == "DEADLINE_EXCEEDED"
    assert len(models.requests) == 3
    assert (await api.search("p1")).keywords_only


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (streamed(chunk(content="Half a"), end=b""), "broke off"),
        (streamed(chunk(content="Half a"), chunk("abort")), "broke off"),
        (streamed(chunk(content="Half a"), {"error": {"message": "The stream failed"}}), "stream failed"),
        ((200, b"<html>"), "not valid"),
        ((401, {"error": {"message": "Wrong key the-key"}}), "key was refused"),
        ((400, {"error": {"message": "No pictures here"}}), "No pictures here"),
    ],
)
async def test_fault_08_a_bad_answer_is_retried_and_never_becomes_an_empty_description(
    start, models, answer, cause
):
    api = await start(**models.settings("describe"))
    models.interfere = lambda *_: answer
    error = (await api.ingest(pdf("a", 1))).error

    assert (error.reason, len(models.requests)) == ("SLIDE_VISION_FAILED", 3)
    assert (cause in error.message, "the-key" in error.message) == (True, False)


@pytest.mark.parametrize("model", [Model.DESCRIBE, Model.OCR])
@pytest.mark.parametrize(
    ("answer", "tries"),
    [
        ((200, {"choices": [{"message": {"content": None}}]}), 3),
        (streamed(chunk(reasoning="Let me think"), chunk("length")), 3),
        (streamed(chunk(refusal="I cannot help with that."), chunk("stop")), 1),
        (streamed(chunk(content="A wound that"), chunk("content_filter")), 1),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), 1),
        (complaint("The response was filtered", code="content_filter", param="prompt"), 1),
        (complaint("Your input image is not allowed", code="content_policy_violation"), 1),
    ],
)
async def test_an_input_that_is_declined_or_stays_unanswered_has_an_empty_output(
    models, model, answer, tries
):
    models.interfere = lambda *_: answer

    assert (await infer({"url": models.url}, model, PICTURE), len(models.requests)) == ([b""], tries)


async def test_a_filtered_slide_and_filtered_summaries_do_not_fail_the_lecture(start, models):
    def filtered(_, request):
        if request is models.requests[0] or b"image_url" not in request.body:
            return complaint("The response was filtered", code="content_filter")

    api, models.interfere = await start(**models.settings("describe")), filtered
    (warning,) = (await api.publish(pdf("a", 3))).warnings
    (filtered_page,) = [page.page_number for page in (await api.unit()).pages if not page.description]

    assert f"gave no description of page {filtered_page} of" in warning
    assert (await api.search("p2")).hits[0].page_number == 2

    models.interfere = lambda *_: None  # a refusal is not stored
    assert not (await api.publish(pdf("a", 3), force=True)).warnings
    assert all(page.description for page in (await api.unit()).pages)


async def test_a_scan_that_the_endpoint_will_not_read_is_named_and_the_other_pages_are_kept(start, models):
    models.interfere = lambda _, request: (
        b"Write out" in request.body and complaint("The response was filtered", code="content_filter")
    )
    api = await start(**models.settings(), sidecar=None)
    with pymupdf.open(stream=pdf("a", 1, figures=False)) as deck:
        deck.insert_pdf(pymupdf.open(stream=scanned(pdf("b", 1))))
        job = await api.publish(deck.tobytes())

    assert any("on page 2 with writing that OCR could not read" in warning for warning in job.warnings)
    assert (await api.search("p1")).hits[0].page_number == 1
    failed = await api.ingest(scanned(pdf("b", 1)))
    assert (failed.error.reason, "on page 1 with writing" in failed.warnings[0]) == (
        "NO_INGESTIBLE_CONTENT",
        True,
    )


async def test_a_cut_off_description_ends_at_a_sentence_and_a_cut_off_page_counts_as_unread(models):
    models.interfere = lambda *_: streamed(chunk(content="A\u2028tree. Its ro"), chunk("length"))

    assert await infer({"url": models.url}, Model.DESCRIBE, PICTURE) == ["A\u2028tree.".encode()]
    assert await infer({"url": models.url}, Model.OCR, PICTURE) == [b""]


@pytest.mark.parametrize(
    ("options", "cap"), [({}, 4000), ({"max_tokens": 50}, 50), ({"max_completion_tokens": 50}, 50)]
)
async def test_the_token_cap_goes_by_ollama_s_name_unless_the_server_refuses_that(models, options, cap):
    models.interfere = lambda _, request: (
        b'"max_tokens"' in request.body
        and complaint("Unsupported parameter: 'max_tokens' is not supported with this model.")
    )
    written = await infer({"url": models.url, "options": options}, Model.DESCRIBE, b"one", b"two")
    bodies = [json.loads(request.body) for request in models.requests]

    assert written == [b"In short, one", b"In short, two"]
    assert [(it.get("max_tokens"), it.get("max_completion_tokens")) for it in bodies] == [
        (cap, None),
        (None, cap),
        (None, cap),
    ]


async def test_the_token_cap_holds_on_a_server_that_ignores_it(models):
    endpoint = {"url": models.url, "options": {"max_tokens": 5}}

    assert await infer(endpoint, Model.DESCRIBE, b"a tree. It has no end") == [b"In short, a tree."]


async def test_a_field_is_not_given_up_for_a_complaint_that_remains_without_it(start, models):
    api = await start(**models.settings("describe"))
    models.interfere = lambda *_: complaint("max_tokens is too large for this prompt")

    assert "too large" in (await api.ingest(pdf("a", 1))).error.message
    models.interfere = lambda *_: None
    await api.publish(pdf("a", 1))
    assert "max_tokens" in json.loads(models.requests[-1].body)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("stream", "Your organization must be verified to stream this model."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
    ],
)
async def test_a_server_that_refuses_streaming_is_asked_without(models, field, message):
    models.interfere = lambda _, request: json.loads(request.body).get(field) and complaint(message)
    written = await infer({"url": models.url}, Model.DESCRIBE, b"one", b"two")

    assert (written, len(models.requests)) == ([b"In short, one", b"In short, two"], 3)


@pytest.mark.parametrize(
    "message",
    [
        "response_format 'verbose_json' is not compatible with model 'gpt-4o-transcribe'.",
        "Currently do not support verbose_json for voxtral",
    ],
)
async def test_a_transcriber_that_refuses_verbose_json_is_asked_for_json_whatever_its_name(models, message):
    models.interfere = lambda _, request: b"verbose_json" in request.body and complaint(message)
    azure = {"url": f"{models.url}/openai/deployments/ears", "model": "ears", "api_version": "2025-04-01"}
    _, heard = await infer(azure, Model.TRANSCRIBE, bytes(32_000), bytes(64_000))

    assert json.loads(heard) == {
        "language": "de",
        "segments": [{"start": 0, "end": 2, "text": "Guten Morgen."}],
    }
    assert len(models.requests) == 3


async def test_an_embedder_s_prompts_are_in_its_card_and_only_that_for_passages_changes_its_identity():
    async def card(**prompts):
        client = EndpointModels(Endpoint(url="http://127.0.0.1", model="e5", **prompts), 1)
        await client.close()
        return await client.card(Model.EMBED)

    plain, query, passage = await card(), await card(query_prompt="q: "), await card(passage_prompt="p: ")

    assert plain.parameters == {"source": "e5", "options": "{}"}  # as stored indexes have recorded it
    assert (query.parameters["query_prompt"], passage.parameters["passage_prompt"]) == ("q: ", "p: ")
    assert plain.identity == query.identity != passage.identity


async def test_a_job_shows_that_it_waits_for_a_cold_endpoint_and_counts_once(models):
    report, endpoint = Report(), {"url": models.url}
    models.interfere = lambda *_: (503, {})
    calls = asyncio.gather(*(infer(endpoint, Model.DESCRIBE, it, report=report) for it in (b"a", b"b")))
    await until(lambda: len(models.requests) >= 4)

    def shown():
        return report.stages["wait"].done, metrics.calls_waiting.collect()[0].samples[0].value

    assert shown() == (0, 1)
    models.interfere = lambda *_: None
    assert (await calls, shown()) == ([[b"In short, a"], [b"In short, b"]], (1, 0))


async def test_generation_keeps_no_connection_so_that_a_balancer_reaches_new_servers(models):
    await infer({"url": models.url}, Model.DESCRIBE, b"text")
    await infer({"url": models.url}, Model.EMBED, b"text")

    assert [request.headers["Connection"] for request in models.requests] == ["close", "keep-alive"]


async def test_with_tls_both_ends_show_a_certificate_and_a_stranger_s_is_not_waited_for(models, tmp_path):
    ours, other = (Authority().issue(tmp_path / name, "127.0.0.1") for name in ("ours", "other"))
    with pytest.raises(ValueError, match="must start with https"):
        Settings(**models.settings("describe", tls=ours))
    models.require_certificates(ours)

    assert await infer({"url": models.url, "tls": ours}, Model.DESCRIBE, b"a") == [b"In short, a"]
    with pytest.raises(IngestError, match="certificate verify failed"):
        await infer({"url": models.url, "tls": other}, Model.DESCRIBE, b"a", wait_seconds=3600)


async def test_supersession_closes_the_connection(start, models):
    api, hung_up = await start(**models.settings("transcribe")), threading.Event()
    models.interfere = lambda _, request: (request.rfile.read(1), hung_up.set(), None)[2]
    old = await api.start(wav())
    await until(lambda: models.requests)
    await api.publish(pdf("a"))

    assert (await old.finished()).state == Job.SUPERSEDED
    await until(hung_up.is_set)


@pytest.mark.parametrize("model", ["describe", "transcribe", "embed"])
async def test_local_ai_never_reaches_an_endpoint_that_is_not_marked_local(
    connect, artemis, models, site, model
):
    await connect(pull=True, **models.settings(model))

    def local_only(kind, answer):
        for job in answer[1].get("jobs", []):
            job["settings"]["selection"] = "LOCAL_AI"
        return answer

    artemis.after = local_only
    unit = await artemis.upload(1, pdf("a"), site.put("/talk", wav())["url"])
    await artemis.settled()

    assert (unit.phase, list(artemis.runs.values())[-1].outcome["error"]["code"]) == (
        "FAILED",
        "MODEL_NOT_LOCAL",
    )
    with pytest.raises(AssertionError, match="local_llm_disabled"):
        await artemis.push(1, unit.pdf, unit.video, selection="LOCAL_AI")
    assert models.requests == []


async def test_local_ai_may_use_an_endpoint_that_is_marked_local(connect, artemis, models):
    await connect(**models.settings(local=True))

    assert (await artemis.ended(await artemis.push(1, pdf("a"), selection="LOCAL_AI")))[
        "runState"
    ] == "FINISHED"


async def test_an_embedder_of_equal_size_that_did_not_fill_the_index_is_refused(
    iris, serve, connect, artemis, models
):
    async with serve(**iris.settings):  # makes the collections
        iris.write_unit(UNIT)
    models.embed = lambda text: toy_vector(text)[::-1]
    await connect(pull=True, **iris.settings, **models.settings("embed"))
    error = (await artemis.ended(await artemis.push(1, pdf("a"))))["error"]
    health = (await artemis.send("GET", "health/")).json()

    assert ("cosine" in error["message"], "big-embed" in error["message"]) == (True, True)
    assert (health["modules"]["Embedder"]["status"], artemis.claims) == ("DEGRADED", [])
    assert len(iris.rows("Lectures")) == 3


async def test_openai_s_client_gets_our_vectors(connect, artemis):
    api, texts = await connect(), [f"text {number} {{0}}" for number in range(20)]
    async with openai.AsyncOpenAI(base_url=f"{api.http_address}/v1", api_key=artemis.secret) as client:
        for options in ({}, {"encoding_format": "float"}):
            answer = await client.embeddings.create(model="any", input=texts, **options)
            assert np.array([item.embedding for item in answer.data]) == pytest.approx(
                np.stack([*map(toy_vector, texts)])
            )
        assert len((await client.embeddings.create(model="any", input="one")).data) == 1
        for options in ({"input": [[1, 2]]}, {"input": "one", "dimensions": 1536}):
            with pytest.raises(openai.BadRequestError):
                await client.embeddings.create(model="any", **options)
        with pytest.raises(openai.AuthenticationError):
            await client.with_options(api_key="wrong").embeddings.create(model="any", input="one")
