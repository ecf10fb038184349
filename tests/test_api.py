"""The gRPC face as a whole: access, reflection, health, and that its descriptions are current."""

import re
import subprocess
import sys

import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from ingest_service.api.status import CODES
from ingest_service.domain.errors import Reason
from ingest_service.settings import Settings
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, refusal
from tests.support.media import pdf
from tests.support.processes import ROOT

SERVICE = pb.DESCRIPTOR.services_by_name["IngestService"]
TOKENS = [{"base_url": BASE_URL, "token": "a" * 16}, {"base_url": "https://other.example", "token": "b" * 16}]


async def call(api, method, token):
    request = GetMessageClass(method.input_type)()
    holder = getattr(request, "lecture", request)
    getattr(holder, "unit", holder).base_url = BASE_URL
    headers = [("authorization", f"Bearer {token}")] if token else []
    answer = getattr(api.stub, method.name)(
        [request] if method.client_streaming else request, metadata=headers
    )
    return await (answer.read() if method.server_streaming else answer)


async def test_every_rpc_needs_its_own_tenant_s_token(start):
    api = await start(tokens=TOKENS)

    for method in SERVICE.methods:
        for token in ("", "c" * 16):
            assert await refusal(call(api, method, token)) == ("UNAUTHENTICATED", "UNAUTHENTICATED")
        assert await refusal(call(api, method, "b" * 16)) == ("PERMISSION_DENIED", "WRONG_TENANT")
    assert await call(api, SERVICE.methods_by_name["ListJobs"], "a" * 16) == pb.ListJobsResponse()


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


def test_a_shared_ledger_must_be_postgresql_and_its_address_stays_out_of_the_error():
    with pytest.raises(ValueError, match="must start with") as raised:
        Settings(ledger_url="mysql://user:secret@db")
    assert "secret" not in str(raised.value)


async def test_reflection_and_health_are_served(api):
    listing = reflection_pb2_grpc.ServerReflectionStub(api.channel).ServerReflectionInfo(
        [reflection_pb2.ServerReflectionRequest(list_services="")]
    )
    health = await health_pb2_grpc.HealthStub(api.channel).Check(health_pb2.HealthCheckRequest())

    assert SERVICE.full_name in {item.name for item in (await listing.read()).list_services_response.service}
    assert health.status == health_pb2.HealthCheckResponse.SERVING


def test_the_stubs_are_those_of_the_proto(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    proto = "protos/lecture_ingest/v1/ingest.proto"
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", *outputs, proto], cwd=ROOT, check=True
    )

    stubs = list(tmp_path.rglob("*.py*"))
    assert len(stubs) == 3
    for stub in stubs:
        assert stub.read_text() == (ROOT / "protos" / stub.relative_to(tmp_path)).read_text(), (
            "run `make stubs`"
        )


def test_the_docs_list_every_reason_with_its_code_and_every_setting():
    errors, settings = ((ROOT / "docs" / name).read_text() for name in ("api.md", "settings.md"))

    for reason in Reason:
        assert re.search(rf"^\| [^|]*`{reason}`[^|]*\| `{CODES[reason]}` \|", errors, re.MULTILINE), reason
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", settings, re.MULTILINE)) == set(
        map(str.upper, Settings.model_fields)
    )


def test_the_guarantees_name_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    sources = "".join(file.read_text() for file in (ROOT / "tests").glob("test_*.py"))

    assert named
    assert named <= set(re.findall(r"def (test_\w+)", sources))
