"""The RPCs as JSON over HTTP, and as tools for a language model."""

import base64
import json
import re

import httpx
import httpx2
import pytest
from google.rpc import error_details_pb2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from ingest_service.tasks import blocking
from tests.support.api import BASE_URL, request
from tests.support.media import written
from tests.support.processes import ROOT

WRITER, READER = "w" * 16, "r" * 16
TOKENS = [{"base_url": BASE_URL, "token": WRITER}, {"base_url": BASE_URL, "token": READER, "role": "reader"}]
DECK = written("Sensors\nThey measure", "Zigbee\nDevices form a mesh", numbers=[7, 8])
SERVICE = "/lecture_ingest.v1.IngestService"
UNIT = {"baseUrl": BASE_URL, "courseId": 1, "lectureId": 1, "unitId": 1}


@pytest.fixture
async def http(start):
    api = await start(http_port=0)
    async with httpx.AsyncClient(base_url=api.http_address, trust_env=False) as client:
        client.api = api
        yield client


@pytest.fixture
async def guarded(start):
    api = await start(tokens=TOKENS, http_port=0)
    lecture = request(DECK, metadata={"unit_name": "Radio"})
    async for _ in api.stub.IngestLecture(lecture, metadata=[("authorization", f"Bearer {WRITER}")]):
        pass
    return api


async def test_a_deck_is_submitted_and_searched_with_nothing_but_json(http):
    lecture = {"unit": UNIT, "sources": [{"content": base64.b64encode(DECK).decode()}]}
    job = (await http.post(f"{SERVICE}/SubmitLecture", json={"lecture": lecture})).json()
    await http.api.ended(job["id"])
    found = (await http.post(f"{SERVICE}/Search", json={"base_url": BASE_URL, "query": "Zigbee"})).json()

    assert (found["hits"][0]["pageNumber"], found["hits"][0]["startSeconds"]) == (2, 0)
    assert found["reranked"] is False


async def test_an_error_has_its_code_and_reason(http):
    answer = await http.post(f"{SERVICE}/GetUnit", json={"unit": UNIT})
    info = base64.b64decode(answer.json()["details"][0]["value"] + "==")

    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
    assert error_details_pb2.ErrorInfo.FromString(info).reason == "UNIT_NOT_FOUND"


@pytest.mark.parametrize(
    ("body", "cause"), [(b'{"course": 1}', '"course"'), (b"{", "JSON"), (b"\xff", "utf-8")]
)
async def test_a_bad_body_is_refused_with_its_cause(http, body, cause):
    answer = await http.post(f"{SERVICE}/Search", content=body, headers={"Content-Type": "application/json"})

    assert (answer.status_code, cause in answer.json()["message"]) == (400, True)


@pytest.mark.parametrize("path", [f"{SERVICE}/ListUnits", "/mcp"])
@pytest.mark.parametrize(
    "headers", [{"Host": "evil.example"}, {"Origin": "https://evil.example"}, {"Sec-Fetch-Site": "same-site"}]
)
async def test_another_site_cannot_call(http, path, headers):
    assert (await http.post(path, json={"baseUrl": BASE_URL}, headers=headers)).status_code == 403


async def test_the_sdk_s_client_searches_reads_and_looks(guarded):
    where = {"course_id": 1, "lecture_id": 1, "unit_id": 1, "page_number": 2}
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {READER}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{guarded.http_address}/mcp", http_client=http)) as client,
    ):
        tools = (await client.list_tools()).tools
        found = await client.call_tool("search", {"query": "Zigbee", "kinds": ["SLIDE"]})
        page, picture = [await client.call_tool(name, where) for name in ("get_page", "get_page_picture")]
        missing = await client.call_tool("get_page", where | {"page_number": 9})
        foreign = await client.call_tool("search", {"query": "Zigbee", "base_url": "https://other.example"})

    assert [tool.name for tool in tools] == ["search", "get_page", "get_page_picture"]
    assert found.structured_content["hits"][0]["display_number"] == 8
    assert "form a mesh" in json.loads(page.content[0].text)["page"]["text"]
    assert base64.b64decode(picture.content[0].data).startswith(b"\xff\xd8")
    assert (missing.is_error, "no readable page 9" in missing.content[0].text) == (True, True)
    assert (foreign.is_error, "not for https://other.example" in foreign.content[0].text) == (True, True)


async def test_the_manual_s_retrieval_step_runs(guarded):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/search.md").read_text(), re.S)[1]
    exec(example.replace("http://127.0.0.1:50080", guarded.http_address), names := {})

    answered, unanswered = [
        await blocking(names["sources"], it, 1, READER) for it in ("Zigbee mesh", "pizza")
    ]
    assert (answered, unanswered) == (["Radio, slide 8:\n# Zigbee\n\nDevices form a mesh"], [])
