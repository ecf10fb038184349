"""Who gets what, on every RPC and route that the service really has."""

import grpc
import httpx
import pytest
from google.protobuf import json_format
from google.protobuf.descriptor_pool import Default
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from itsdangerous import URLSafeTimedSerializer
from starlette.routing import Mount

from ingest_service.domain.unit import UnitKey
from ingest_service.settings import Settings
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, FAR_FUTURE, key, refusal, request
from tests.support.media import pdf, wav, written

OWN, OTHER, OTHER_URL = "a" * 16, "b" * 16, "https://other.example"
TOKENS = [{"base_url": BASE_URL, "token": OWN}, {"base_url": OTHER_URL, "token": OTHER}]
READER, LIMITED = "r" * 16, "l" * 16
READERS = [
    {"base_url": BASE_URL, "token": READER, "role": "reader"},
    {"base_url": BASE_URL, "token": LIMITED, "role": "reader", "courses": [2]},
]
READING = {"Search", "GetPage", "GetUnit", "ListUnits"}
ARTEMIS = [{"base_url": it["base_url"], "secret": it["token"], "pull": False} for it in TOKENS]
# They hold nothing of any tenant.
OPEN_ROUTES = {"/", "/console/", "/console/sign-in", "/console/sign-out"}
SHARED_ROUTES = {"/api/v1/health/", "/v1/embeddings"}


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


@pytest.fixture
async def guarded(start, toys):
    """A service in which the first tenant has a unit, and a job that runs."""
    api = await start(tokens=TOKENS + READERS, artemis=ARTEMIS, http_port=0, console=True)
    lecture = request(pdf("private"), wav(), metadata={"unit_name": "private Topic"})
    api.done = [job async for job in api.stub.IngestLecture(lecture, metadata=bearer(OWN))][-1]
    toys.hold("describe")
    lecture = request(pdf("newer"), metadata={"unit_name": "private Topic"})
    api.running = await api.stub.SubmitLecture(pb.SubmitLectureRequest(lecture=lecture), metadata=bearer(OWN))
    yield api
    toys.release()
    watched = api.stub.WatchJob(
        pb.WatchJobRequest(base_url=BASE_URL, id=api.running.id), metadata=bearer(OWN)
    )
    assert [job async for job in watched][-1].state == pb.Job.SUCCEEDED
    jobs = await api.stub.ListJobs(pb.ListJobsRequest(base_url=BASE_URL), metadata=bearer(OWN))
    assert len(jobs.jobs) == 2


def message_for(api, method, base_url=BASE_URL):
    """Asks for the first tenant's things, by their ids."""
    message = GetMessageClass(method.input_type)()
    holder = getattr(message, "lecture", message)
    holder = getattr(holder, "unit", holder)
    wanted = {
        "base_url": base_url,
        "id": api.running.id,
        "query": "private",
        "course_id": 1,
        "lecture_id": 1,
        "unit_id": 1,
    }
    for name in wanted.keys() & holder.DESCRIPTOR.fields_by_name.keys():
        setattr(holder, name, wanted[name])
    if method.name == "GetPage":
        message.page_number = 1
    return message


async def call(api, method, token, base_url=BASE_URL):
    message = message_for(api, method, base_url)
    path = f"/{method.containing_service.full_name}/{method.name}"
    answers = api.channel.unary_stream(path)(message.SerializeToString(), metadata=bearer(token))
    return [answer async for answer in answers]


async def test_every_rpc_needs_its_own_tenant_s_token(guarded):
    listing = reflection_pb2_grpc.ServerReflectionStub(guarded.channel).ServerReflectionInfo(
        [reflection_pb2.ServerReflectionRequest(list_services="")], metadata=bearer(OTHER)
    )
    names = {item.name for item in (await listing.read()).list_services_response.service}
    methods = [
        it for name in names - {"grpc.health.v1.Health"} for it in Default().FindServiceByName(name).methods
    ]

    assert len(methods) > len(pb.DESCRIPTOR.services_by_name["IngestService"].methods)
    for method in methods:
        for token in ("", "c" * 16, OWN[:-1], f"{OWN}a"):
            assert await refusal(call(guarded, method, token)) == ("UNAUTHENTICATED", "UNAUTHENTICATED")
        if method.containing_service.name == "IngestService":
            assert await refusal(call(guarded, method, OTHER)) == ("PERMISSION_DENIED", "WRONG_TENANT")
            try:
                answer = b"".join(await call(guarded, method, OTHER, OTHER_URL))
            except grpc.aio.AioRpcError as error:
                answer = error.details().encode()
            assert b"private" not in answer
            assert guarded.running.id.encode() not in answer


async def test_a_reader_can_call_only_what_reads_in_its_own_courses_and_sees_no_job(guarded):
    async with httpx.AsyncClient(base_url=guarded.http_address, trust_env=False) as http:
        for method in pb.DESCRIPTOR.services_by_name["IngestService"].methods:
            assert await refusal(call(guarded, method, LIMITED)) == ("PERMISSION_DENIED", "NOT_ALLOWED")
            if method.name in READING:
                answer = b"".join(await call(guarded, method, READER))
                assert b"private" in answer
                assert not any(job.id.encode() in answer for job in (guarded.done, guarded.running))
            else:
                assert await refusal(call(guarded, method, READER)) == ("PERMISSION_DENIED", "NOT_ALLOWED")
            if not (method.client_streaming or method.server_streaming):
                path = f"/{method.containing_service.full_name}/{method.name}"
                body = json_format.MessageToDict(message_for(guarded, method))
                statuses = [
                    (await http.post(path, json=body, headers=bearer(token))).status_code
                    for token in (READER, LIMITED, OTHER)
                ]
                assert statuses == [200 if method.name in READING else 403, 403, 403], path


async def test_a_reader_never_sees_what_is_hidden_unreleased_or_of_another_course(start):
    api, units = (
        await start(tokens=TOKENS + READERS),
        [UnitKey(BASE_URL, course, 1, 1) for course in (1, 2, 3)],
    )
    for unit, name in zip(units, ("first", "second", "unreleased"), strict=True):
        lecture = request(
            written(f"Topic\n{name}", "Topic two\nhidden"), unit=unit, metadata={"unit_name": name}
        )
        assert [job async for job in api.stub.IngestLecture(lecture, metadata=bearer(OWN))]
        update = pb.UpdateUnitVisibilityRequest(
            unit=key(unit),
            release_time={"seconds": FAR_FUTURE if name == "unreleased" else 0},
            slides=[{"page_number": 2, "hidden_until": {"seconds": FAR_FUTURE}}],
        )
        await api.stub.UpdateUnitVisibility(update, metadata=bearer(OWN))

    for token, names in ((READER, ["first", "second"]), (LIMITED, ["second"])):
        stub, own = api.stub, {"metadata": bearer(token)}
        found = await stub.Search(pb.SearchRequest(base_url=BASE_URL, query="Topic hidden"), **own)
        listed = await stub.ListUnits(pb.ListUnitsRequest(base_url=BASE_URL), **own)
        assert sorted(hit.unit_name for hit in found.hits) == [entry.name for entry in listed.units] == names
        assert "hidden" not in str(await stub.GetUnit(pb.GetUnitRequest(unit=key(units[1])), **own))
        everything = pb.GetUnitRequest(unit=key(units[1]), include_hidden=True)
        assert await refusal(stub.GetUnit(everything, **own)) == ("PERMISSION_DENIED", "NOT_ALLOWED")
    unreleased = api.stub.GetUnit(pb.GetUnitRequest(unit=key(units[2])), metadata=bearer(READER))
    assert await refusal(unreleased) == ("NOT_FOUND", "UNIT_NOT_FOUND")


@pytest.mark.parametrize(
    ("rights", "cause"),
    [
        ([{"rol": "reader"}], "rol"),
        ([{"courses": [1]}], "Only a token with"),
        ([{"role": "reader", "courses": []}], "at least 1"),
        ([{}, {"role": "reader"}], "listed twice"),
    ],
)
def test_unclear_rights_are_refused(rights, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(tokens=[TOKENS[0] | own for own in rights])


def flattened(routes, prefix=""):
    for route in routes:
        if isinstance(route, Mount):
            yield from flattened(route.routes, route.path)
        else:
            yield "POST" if "POST" in route.methods else "GET", prefix + route.path_format


def forged(token):
    return URLSafeTimedSerializer(token, salt="console session").dumps([BASE_URL, "1"])


async def test_every_route_needs_its_own_tenant_s_token(guarded):
    ids = {"courseId": 1, "lectureId": 1, "lectureUnitId": 1, "faqId": 1, "baseUrl": BASE_URL}
    body = ids | {"settings": {"artemisBaseUrl": BASE_URL, "authenticationToken": "t"}, "input": "private"}
    body |= {"pyrisLectureUnits": [ids], "pyrisLectureUnit": ids, "pyrisFaqWebhookDTO": ids}
    routes = list(flattened(guarded.replica.http_routes()))
    clients = [httpx.AsyncClient(base_url=guarded.http_address, trust_env=False) for _ in range(5)]
    for client, token in zip(clients, ("", "c" * 16, READER, OTHER, OWN), strict=True):
        client.headers.update({"Origin": guarded.http_address} | ({"Authorization": token} if token else {}))
        await client.post("/console/sign-in", data={"token": token})
    nobody, stranger, reader, other, owner = clients
    reader.cookies["lecture_ingest"] = forged(READER)
    assert (await nobody.get("/console/jobs", headers={"Cookie": f"lecture_ingest={forged(OWN)}"})).is_success

    assert len(routes) > 25
    for method, path in routes:
        if path in OPEN_ROUTES or path.startswith("/console/static/"):
            continue
        job = guarded.running if path.endswith("cancel") else guarded.done
        filled = path.format(course=1, lecture=1, unit=1, page=1, id=job.id)
        url = f"{filled}?base_url={BASE_URL}&q=Topic&unit=1"
        is_for_tutors = path.startswith(
            ("/lecture_ingest.v1.", "/mcp", "/v1/")
        )  # they have tests of their own
        for client in (nobody, stranger) if is_for_tutors else (nobody, stranger, reader):
            assert (await client.request(method, url, json=body)).status_code in (401, 403), path
        answer = await other.request(method, url, json=body)
        assert "private" not in answer.text, path
        if path.startswith("/api/") and path not in SHARED_ROUTES:
            assert answer.status_code == 403, path
        elif path.startswith("/console/") and "{" in path:
            assert answer.status_code == 404, path
        if method == "GET":
            answer = await owner.get(url)
            assert answer.status_code == 200, path
            assert "private" in answer.text or "html" not in answer.headers["Content-Type"], path
    for client in clients:
        await client.aclose()


async def test_a_job_is_invisible_to_another_tenant(api):
    job, other = await api.publish(pdf("a")), "https://other.example"

    for attempt in (api.job(job.id, other), api.cancel(job.id, other), api.ended(job.id, other)):
        assert await refusal(attempt) == ("NOT_FOUND", "JOB_NOT_FOUND")
    assert not (await api.jobs(other)).jobs
    assert not (await api.search(base_url=other)).hits


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "lms.example"])
def test_any_address_but_loopback_needs_tokens(host):
    with pytest.raises(ValueError, match="no credentials"):
        Settings(host=host)
    assert Settings(host=host, tokens=TOKENS).host == host
