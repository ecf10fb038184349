"""The `doctor` command: what is missing on this machine, and what the service cannot reach."""

import json
import sqlite3
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from inference_sidecar import installation
from ingest_service.cli.client import Client, run_command
from ingest_service.cli.configuration import load_settings
from ingest_service.domain.errors import IngestError
from ingest_service.read.file import Limits
from ingest_service.read.formats.office import libreoffice
from lecture_ingest.v1 import ingest_pb2 as pb

ANSWER_SECONDS = 3
OPTIONAL = {"libreoffice"}
NO_LIBREOFFICE = (
    "Not found on this machine. Without it, a PPTX is drawn plainly, its diagrams are not read, and PPT, "
    "ODP, DOC, ODT and RTF are refused. Install it, or name it in LECTURE_INGEST_LIBREOFFICE."
)
PARTS = {
    "ledger": "The service cannot reach its ledger. Check PostgreSQL, or the data folder's disk.",
    "index": "The index is out of reach, or damaged and being rebuilt. Check Weaviate, or the data folder's "
    "disk, and the service's log.",
    "sidecar": "No sidecar answers the service. A local one logs to processes/*/sidecar.log in --data.",
}


def run(options: Namespace) -> int:
    return run_command(options, doctor)


def doctor(client: Client) -> int:
    problems = dict([*_this_machine(), *_service(client)])
    failed = {name for name, problem in problems.items() if problem} - OPTIONAL
    if client.options.json:
        checks = [{"name": name, "ok": name not in failed, "problem": it} for name, it in problems.items()]
        print(json.dumps({"checks": checks}, indent=2))
    else:
        for name, problem in problems.items():
            print(
                f"{'FAIL' if name in failed else 'note' if problem else 'ok':<6}{name:<14}{problem}".rstrip()
            )
    return int(bool(failed))


def _this_machine() -> Iterator[tuple[str, str]]:
    try:
        settings = load_settings(Namespace())
    except IngestError as error:
        yield "settings", error.message
        return
    yield "settings", ""
    if settings.needs_sidecar and not settings.sidecar:
        yield "installation", " ".join(installation.problems())
    yield (
        "libreoffice",
        "" if libreoffice.program(Limits(libreoffice=settings.libreoffice)) else NO_LIBREOFFICE,
    )
    with closing(sqlite3.connect(":memory:")) as db:
        has_fts = ("ENABLE_FTS5",) in db.execute("PRAGMA compile_options").fetchall()
    yield "sqlite", "" if has_fts else "This Python's SQLite lacks FTS5. Use another Python."


def _service(client: Client) -> Iterator[tuple[str, str]]:
    health = health_pb2_grpc.HealthStub(client.channel)
    try:
        states = {
            part: health.Check(health_pb2.HealthCheckRequest(service=part), timeout=ANSWER_SECONDS).status
            for part in PARTS
        }
        if states["ledger"] == health_pb2.HealthCheckResponse.SERVING:  # this checks the token too
            client.call("ListJobs", pb.ListJobsRequest(**client.place, page_size=1))
    except grpc.RpcError as error:
        yield "service", client.explain(error).error.message
        return
    yield "service", ""
    for part, problem in PARTS.items():
        yield part, "" if states[part] == health_pb2.HealthCheckResponse.SERVING else problem
