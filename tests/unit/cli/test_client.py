"""The command line against a service that breaks off, times out or refuses, played by grpcio-testing."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc_testing
import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_health.v1 import health_pb2

from ingest_service.cli import client, commands, doctor, ingest, main, watch
from ingest_service.cli.bars import Bars
from lecture_ingest.v1 import ingest_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["IngestService"]
HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]
RPC = SERVICE.methods_by_name
RUNNING = pb.Job(id="abc", state=pb.Job.RUNNING)
LINK = "https://video.example/talk.mp4"

pytestmark = pytest.mark.timeout(20)


@pytest.fixture
def channel(monkeypatch):
    channel = grpc_testing.channel([SERVICE, HEALTH], grpc_testing.strict_real_time())
    monkeypatch.setattr(client, "_channel", lambda *_: channel)
    # Only the main thread may set a signal handler.
    monkeypatch.setattr(watch, "signal", SimpleNamespace(**vars(signal) | {"signal": lambda *_: None}))
    return channel


@pytest.fixture
def command(channel):
    """Starts a command in a thread, and returns the future of its exit status."""
    threads = ThreadPoolExecutor(1)
    yield lambda module, *arguments: threads.submit(module.run, main._parser().parse_args(arguments))
    threads.shutdown(wait=False)


@pytest.fixture
def stream(channel, monkeypatch):
    """Sends one job on a stream, and ends the call once the command has shown it."""
    shown = threading.Event()
    monkeypatch.setattr(Bars, "show", lambda *_: shown.set())

    def stream(method, job, ending):
        _, _, call = channel.take_unary_stream(RPC[method])
        call.send_response(job)
        shown.wait()  # grpcio-testing drops unread messages when a call fails
        call.terminate(*ending)

    return stream


def refusal(code, reason, message):
    """The arguments with which the service ends a call that it refuses."""
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.RetryInfo())
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason))
    return [("grpc-status-details-bin", status.SerializeToString())], code, message


def test_a_refusal_is_printed_with_its_reason_and_without_terminal_commands(channel, command, capsys):
    status = command(commands, "search", "heaps", "--json")
    _, request, call = channel.take_unary_unary(RPC["Search"])
    call.terminate(None, *refusal(StatusCode.RESOURCE_EXHAUSTED, "RATE_LIMITED", "Slow\x1b[2J down."))

    assert (request.query, status.result()) == ("heaps", 1)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["error"] == {"reason": "RATE_LIMITED", "message": "Slow\ufffd[2J down."}
    assert printed.err == "RATE_LIMITED: Slow\ufffd[2J down.\n"


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        (((), StatusCode.DEADLINE_EXCEEDED, "The proxy gave up"), "DEADLINE_EXCEEDED: The proxy gave up"),
        (((), StatusCode.UNAVAILABLE, "Connection refused"), "SERVICE_UNREACHABLE: No service answers"),
        (refusal(StatusCode.UNAVAILABLE, "LEDGER_UNAVAILABLE", "Wait."), "LEDGER_UNAVAILABLE: Wait."),
    ],
)
def test_the_service_s_own_errors_are_told_from_those_on_the_way(channel, command, capsys, ending, line):
    status = command(commands, "show")
    channel.take_unary_unary(RPC["GetUnit"])[2].terminate(None, *ending)

    assert status.result() == 1
    assert capsys.readouterr().err.startswith(line)


@pytest.mark.parametrize("code", [StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED])
def test_a_stream_that_breaks_off_names_the_job_that_goes_on(stream, command, capsys, code):
    status = command(ingest, "ingest", LINK, "--unit", "1")
    stream("IngestLecture", RUNNING, ((), code, "Socket closed"))

    assert status.result() == 1
    assert "Job abc is not cancelled; see `lecture-ingest jobs abc`." in capsys.readouterr().err


def test_a_stream_that_ends_early_without_an_error_is_no_success(stream, command):
    status = command(commands, "jobs", "abc", "--watch")
    stream("WatchJob", RUNNING, ((), StatusCode.OK, ""))

    assert status.result() == 1


def test_a_superseded_job_is_printed_as_it_ended_and_not_as_its_call_s_error(stream, command, capsys):
    status = command(ingest, "ingest", LINK, "--unit", "1", "--json")
    lost = pb.Job(id="abc", state=pb.Job.SUPERSEDED, superseded_by="def", end_time={"seconds": 1})
    stream("IngestLecture", lost, refusal(StatusCode.ABORTED, "SUPERSEDED", "Job def took its place."))

    assert status.result() == 1
    job = json.loads(capsys.readouterr().out)
    assert (job["state"], job["supersededBy"], job["error"]["reason"]) == ("SUPERSEDED", "def", "")


def test_a_new_unit_that_someone_else_takes_first_is_not_replaced(channel, command, capsys):
    status, asked = command(ingest, "ingest", LINK, "--detach"), []
    taken = refusal(StatusCode.ALREADY_EXISTS, "UNIT_IN_USE", "Choose another.")
    for ending in ((None, *taken), (RUNNING, (), StatusCode.OK, "")):
        channel.take_unary_unary(RPC["ListUnits"])[2].terminate(pb.ListUnitsResponse(), (), StatusCode.OK, "")
        _, request, call = channel.take_unary_unary(RPC["SubmitLecture"])
        asked.append((request.lecture.unit.unit_id, request.lecture.only_if_unused))
        call.terminate(*ending)

    assert (status.result(), asked) == (0, [(1, True), (2, True)])
    assert capsys.readouterr().err.endswith("Unit 2: video.example/talk.mp4\n")


def test_a_list_is_read_to_its_last_page_with_the_token_on_each_call(channel, command, capsys, monkeypatch):
    monkeypatch.setenv("LECTURE_INGEST_TOKEN", "secret")
    status = command(commands, "units")
    for asked, following in (("", "second"), ("second", "")):
        metadata, request, call = channel.take_unary_unary(RPC["ListUnits"])
        page = pb.ListUnitsResponse(units=[{"job_id": "abc"}], next_page_token=following)
        call.terminate(page, (), StatusCode.OK, "")
        assert (request.page_token, dict(metadata)["authorization"]) == (asked, "Bearer secret")

    assert (status.result(), len(capsys.readouterr().out.splitlines())) == (0, 2)


def test_doctor_reports_a_service_that_does_not_answer_in_time(channel, command, capsys, monkeypatch):
    monkeypatch.setenv("LECTURE_INGEST_SIDECAR", "127.0.0.1:1")  # so that it looks for no local Triton
    status = command(doctor, "doctor", "--json")
    _, _, call = channel.take_unary_unary(HEALTH.methods_by_name["Check"])
    call.terminate(None, (), StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded")

    assert status.result() == 1
    failed = [it for it in json.loads(capsys.readouterr().out)["checks"] if not it["ok"]]
    assert failed == [{"name": "service", "ok": False, "problem": "Deadline Exceeded"}]
