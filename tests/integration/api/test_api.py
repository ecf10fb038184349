"""The gRPC face as a whole: reflection, health, and that its descriptions are current."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from ingest_service.api.status import CODES
from ingest_service.domain.errors import Reason
from ingest_service.settings import Settings
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.processes import ROOT, run

SERVICE = pb.DESCRIPTOR.services_by_name["IngestService"]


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


def test_buf_finds_a_change_that_would_break_a_client(tmp_path):
    def status(protos):
        command = [
            Path(sys.executable).with_name("buf"),
            "breaking",
            protos,
            "--against",
            "protos/released.json",
        ]
        return subprocess.run(command, cwd=ROOT, capture_output=True).returncode

    changed = shutil.copytree(ROOT / "protos", tmp_path / "protos") / "lecture_ingest/v1/ingest.proto"
    changed.write_text(changed.read_text().replace("string query = 5;", "bytes query = 5;"))

    assert (status("protos"), status(tmp_path / "protos")) == (0, 100)


def test_the_docs_list_every_reason_with_its_code_and_every_setting():
    errors, settings = ((ROOT / "docs" / name).read_text() for name in ("api.md", "settings.md"))

    for reason in Reason:
        assert re.search(rf"^\| [^|]*`{reason}`[^|]*\| `{CODES[reason]}` \|", errors, re.MULTILINE), reason
    assert run("settings").stdout in settings, "paste the output of `lecture-ingest settings`"


def test_the_guarantees_name_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    sources = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))

    assert named
    assert named <= set(re.findall(r"def (test_\w+)", sources))
