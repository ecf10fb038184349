"""Metrics, logs and traces say what happened, and nothing that is secret."""

import json
import sqlite3
import time
from contextlib import closing

import httpx
import pymupdf
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ingest_service.domain.unit import UnitKey, without_credentials
from ingest_service.ledger import jobs
from tests.support.api import BASE_URL, Gate, Job, connected, refusal, request, unit
from tests.support.artemis import COURSE, LECTURE
from tests.support.media import pdf, wav
from tests.support.monitor import scraped
from tests.support.postgres import PG_CTL, Postgres
from tests.support.processes import Server, free_port, until
from tests.support.servers import JsonServer

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


async def test_the_counters_follow_a_supersession_a_reuse_a_refusal_and_a_timeout(start, toys):
    api = await start(monitor_port=0, job_seconds=3)
    before = await scraped(api.monitor_address)
    toys.hold("describe")
    loser = await api.start(pdf("a", 1))
    await toys.until_busy("describe")
    await (await api.start(pdf("b", 1))).finished()
    toys.release()
    await api.publish(pdf("b", 1))
    await refusal(api.job("none"))
    await api.search()
    after = await scraped(api.monitor_address)

    def rise(name, **labels):
        return after.value(name, **labels) - (before.value(name, **labels) or 0)

    assert (await loser.finished()).state == Job.SUPERSEDED
    assert [rise("jobs_ended_total", state=state) for state in ("SUPERSEDED", "FAILED", "SUCCEEDED")] == [
        1,
        1,
        1,
    ]
    assert rise("jobs_ended_total", reason="DEADLINE_EXCEEDED") == rise("abort_seconds_count") == 1
    assert rise("model_inputs_total", model="describe", outcome="computed") == 1
    assert rise("model_inputs_total", model="embed", outcome="reused") == 1
    assert [rise("stage_seconds_count", stage=stage) for stage in ("describe", "transcribe")] == [1, 0]
    assert rise("rejections_total") == rise("rejections_total", reason="JOB_NOT_FOUND") == 1
    assert rise("call_seconds_count", call="Search") == rise("searches_total", mode="hybrid") == 1


async def test_the_backlog_counts_work_that_no_sidecar_has_seen_and_falls_as_it_is_done(start, stores, toys):
    api = await start(monitor_port=0, slots=1, **stores)

    async def backlog():
        scrape = await scraped(api.monitor_address)
        return [scrape.value(name) for name in ("backlog_pages", "backlog_audio_seconds", "jobs")]

    async def has_fallen():
        return (await backlog())[0] < 107

    async def is_whole():
        return await backlog() == [107, 90, 2]

    toys.hold("describe")
    toys.hold("transcribe")
    ids = [(await api.submit(pdf("a", 100), wav(90))).id]
    await toys.until_busy("describe")
    await until(lambda: len(toys.done("embed")) == 100)
    ids.append((await api.submit(pdf("b", 7), unit=unit(2))).id)
    await until(is_whole)
    toys.hold("describe", after=10)
    await until(has_fallen)
    toys.release()
    for id in ids:
        await api.ended(id)
    assert await backlog() == [0, 0, 0]


async def test_a_job_that_outstays_its_deadline_is_counted_until_it_has_left(start):
    api = await start(monitor_port=0)
    gate = Gate(api.service.index, "write")  # a publish is not interrupted
    call = await api.start(pdf("a", 1))

    async def overdue():
        return (await scraped(api.monitor_address)).value("jobs_overdue")

    await gate.reached.wait()
    assert await overdue() == 0
    await api.service.ledger.write(jobs.change, call.id, deadline_at=time.time())
    assert await overdue() == 1
    gate.open()
    await call.finished()
    assert await overdue() == 0


@pytest.mark.skipif(not PG_CTL, reason="PostgreSQL's server is not installed")
async def test_without_its_ledger_a_replica_is_live_but_not_ready_and_claims_no_empty_backlog(serve):
    with Postgres() as postgres:
        async with (
            serve(monitor_port=0, ledger_url=postgres.new_database()) as api,
            httpx.AsyncClient(base_url=api.monitor_address, trust_env=False) as client,
        ):
            assert (await client.get("/readyz")).status_code == 200
            postgres.stop()
            await api.service.health.check()
            scrape = await scraped(api.monitor_address)

            assert [(await client.get(path)).status_code for path in ("/livez", "/readyz")] == [200, 503]
            assert (scrape.value("part_up", part="ledger"), scrape.value("backlog_pages")) == (0, None)
            postgres.start()


class Collector(JsonServer):
    def __init__(self):
        super().__init__()
        self.received = []

    def answer(self, request):
        self.received.append(request.body)
        return 200, b""

    @property
    def spans(self):
        batches = (
            it for body in self.received for it in ExportTraceServiceRequest.FromString(body).resource_spans
        )
        return [span for batch in batches for scope in batch.scope_spans for span in scope.spans]


@pytest.fixture
def collector(monkeypatch):
    with Collector() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


async def test_a_job_s_logs_name_it_and_its_spans_go_on_with_its_caller_s_trace(tmp_path, toys, collector):
    with Server("serve", tmp_path, sidecar=toys.address, log_format="json") as server:
        async with connected(server.address) as api:
            headers = [("traceparent", f"00-{TRACE}-00f067aa0ba902b7-01")]
            job = [
                it async for it in api.stub.IngestLecture(request(pdf("a"), unit=unit(7)), metadata=headers)
            ][-1]
    (line,) = [it for it in map(json.loads, server.log.read_text().splitlines()) if "job" in it]
    spans = {span.span_id: span for span in collector.spans if span.trace_id.hex() == TRACE}

    def lineage(span):
        return [span.name, *(lineage(spans[span.parent_span_id]) if span.parent_span_id in spans else ())]

    assert (line["job"], line["tenant"], line["unit"], line["trace_id"]) == (job.id, BASE_URL, 7, TRACE)
    assert ["infer describe", "describe", "job", "IngestLecture"] in map(lineage, spans.values())
    assert ["publish", "job", "IngestLecture"] in map(lineage, spans.values())


async def test_no_secret_reaches_a_log_an_answer_a_trace_or_the_disk(
    tmp_path, toys, artemis, site, collector
):
    """Every secret here has the word CANARY in it."""
    artemis.secret, signed, monitor = "CANARY-secret", "?signature=CANARY", free_port()
    settings = artemis.settings(pull=False) | {"allowed_hosts": ["127.0.0.1"], "http_port": free_port()}
    endpoint = {"url": f"{site.link('/v1')['url']}", "model": "m", "api_key": "CANARY-key"}
    settings |= {"transcribe_endpoint": endpoint, "endpoint_wait_seconds": 0.1, "monitor_port": monitor}
    artemis.service, said = f"http://127.0.0.1:{settings['http_port']}", []
    with pymupdf.open(stream=pdf("a")) as document:
        locked = document.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="CANARY-password")
    site.put("/deck", pdf("b"))
    site.put("/talk", wav())
    site.put("/list", f"#EXTM3U\n#EXTINF:1,\ngone{signed}\n#EXT-X-ENDLIST")
    site.pages["/moved"] = (302, {"Location": f"file:///{signed}"}, b"")
    links = [site.link(f"{path}{signed}") for path in ("/deck", "/talk", "/list", "/moved", "/gone")]
    links.append({"url": f"http://user:CANARY@127.0.0.1:{free_port()}/"})
    variables = {name: json.dumps(value) for name, value in settings.items()}
    with Server("serve", tmp_path, sidecar=toys.address, **variables) as server:
        async with connected(server.address) as api:
            for source in [
                *links,
                *({"content": locked, "password": f"CANARY-{it}"} for it in ("password", "no")),
            ]:
                call = await api.start(source)
                await call.finished()
                said += [call.messages, call.error, await api.job(call.id)]
            transcript = {"segments": [{"startTime": 0, "endTime": 1, "text": "Hello"}]}
            run = await artemis.push(1, pdf("c"), links[1]["url"], transcription=transcript)
            await artemis.ended(run)
            stored = await api.unit(UnitKey(artemis.url, COURSE, LECTURE, 1))
            said += [stored, await api.jobs(), await scraped(f"http://127.0.0.1:{monitor}")]
            said.append((await artemis.send("POST", "webhooks/lectures/ingest", {"settings": "CANARY"})).text)
    files = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]

    assert stored.settings.metadata.video_link == site.link("/talk")["url"]
    assert server.log.read_text().count("Job ") == 8
    for secret in ("CANARY", run.token):
        assert secret not in f"{said} {toys.log()}"
        assert not any(secret.encode() in content for content in files + collector.received)


async def test_a_job_s_link_and_password_lie_apart_from_its_record_until_it_ends(start, site, toys):
    api = await start(allowed_hosts=["127.0.0.1"])
    toys.hold("describe")
    call = await api.start(site.put("/CANARY", pdf("a")) | {"password": "CANARY"})
    await toys.until_busy("describe")

    def rows_with_secrets():
        with closing(sqlite3.connect(api.service.settings.data / "ledger.db")) as db:
            return [line.split()[2] for line in db.iterdump() if "CANARY" in line]

    assert rows_with_secrets() == ['"secrets"']
    await api.start(pdf("b"))
    assert (rows_with_secrets(), (await call.finished()).state) == ([], Job.SUPERSEDED)


@pytest.mark.parametrize(
    ("link", "kept"),
    [
        ("https://u:p@video.example/a.m3u8?jwt=x#t", "https://video.example/a.m3u8"),
        (
            "https://www.youtube.com/watch?si=x&v=abcdefghijk&t=1",
            "https://www.youtube.com/watch?v=abcdefghijk",
        ),
        ("https://video.example/a?v=abcdefghijk.signature", "https://video.example/a"),
        ("", ""),
    ],
)
def test_a_video_s_link_is_kept_without_what_signs_it(link, kept):
    assert without_credentials(link) == kept
