"""Who gets what, on every RPC and route that the service really has."""

import grpc
import httpx
import pytest
from google.protobuf.descriptor_pool import Default
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from starlette.routing import Mount

from ingest_service.settings import Settings
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, refusal, request
from tests.support.media import pdf

OWN, OTHER, OTHER_URL = "a" * 16, "b" * 16, "https://other.example"
TOKENS = [{"base_url": BASE_URL, "token": OWN}, {"base_url": OTHER_URL, "token": OTHER}]
ARTEMIS = [{"base_url": it["base_url"], "secret": it["token"], "pull": False} for it in TOKENS]
# They hold nothing of any tenant.
OPEN_ROUTES = {"/", "/console/", "/console/sign-in", "/console/sign-out"}
SHARED_ROUTES = {"/api/v1/health/", "/v1/embeddings"}


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


@pytest.fixture
async def guarded(start, toys):
    """A service in which the first tenant has a unit, and a job that runs."""
    api = await start(tokens=TOKENS, artemis=ARTEMIS, http_port=0, console=True)
    lecture = request(pdf("private"), metadata={"unit_name": "private"})
    api.done = [job async for job in api.stub.IngestLecture(lecture, metadata=bearer(OWN))][-1]
    toys.hold("describe")
    lecture = request(pdf("newer"), metadata={"unit_name": "private"})
    api.running = await api.stub.SubmitLecture(pb.SubmitLectureRequest(lecture=lecture), metadata=bearer(OWN))
    yield api
    toys.release()
    watched = api.stub.WatchJob(
        pb.WatchJobRequest(base_url=BASE_URL, id=api.running.id), metadata=bearer(OWN)
    )
    assert [job async for job in watched][-1].state == pb.Job.SUCCEEDED
    jobs = await api.stub.ListJobs(pb.ListJobsRequest(base_url=BASE_URL), metadata=bearer(OWN))
    assert len(jobs.jobs) == 2


async def call(api, method, token, base_url=BASE_URL):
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


def flattened(routes, prefix=""):
    for route in routes:
        if isinstance(route, Mount):
            yield from flattened(route.routes, route.path)
        else:
            yield "POST" if "POST" in route.methods else "GET", prefix + route.path_format


async def test_every_route_needs_its_own_tenant_s_token(guarded):
    ids = {"courseId": 1, "lectureId": 1, "lectureUnitId": 1, "faqId": 1, "baseUrl": BASE_URL}
    body = ids | {"settings": {"artemisBaseUrl": BASE_URL, "authenticationToken": "t"}, "input": "private"}
    body |= {"pyrisLectureUnits": [ids], "pyrisLectureUnit": ids, "pyrisFaqWebhookDTO": ids}
    routes = list(flattened(guarded.replica.http_routes()))
    clients = [httpx.AsyncClient(base_url=guarded.http_address, trust_env=False) for _ in range(4)]
    for client, token in zip(clients, ("", "c" * 16, OTHER, OWN), strict=True):
        client.headers.update({"Origin": guarded.http_address} | ({"Authorization": token} if token else {}))
        await client.post("/console/sign-in", data={"token": token})
    nobody, stranger, other, owner = clients

    assert len(routes) > 25
    for method, path in routes:
        if path in OPEN_ROUTES or path.startswith("/console/static/"):
            continue
        job = guarded.running if path.endswith("cancel") else guarded.done
        filled = path.format(course=1, lecture=1, unit=1, page=1, id=job.id)
        url = f"{filled}?base_url={BASE_URL}&q=Topic&unit=1"
        for client in (nobody, stranger):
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
