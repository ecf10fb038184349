"""The connection to the service, and how its refusals reach the user."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from ingest_service.cli.text import plain
from lecture_ingest.v1 import ingest_pb2 as pb
from lecture_ingest.v1.ingest_pb2_grpc import IngestServiceStub

UNREACHABLE = "SERVICE_UNREACHABLE"
OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class Refusal(Exception):
    """Ends a command with a reason and a message."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.error = pb.Job.Error(reason=reason, message=plain(message))


class Client:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.channel = _channel(options.target, options.tls_ca)
        self._stub = IngestServiceStub(self.channel)
        token = os.environ.get("LECTURE_INGEST_TOKEN")
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def call(self, method: str, request: Any) -> Any:
        return getattr(self._stub, method)(request, metadata=self._metadata)

    @property
    def place(self) -> dict[str, Any]:
        options = self.options
        ids = {"course_id": options.course, "lecture_id": options.lecture, "unit_id": options.unit}
        return {"base_url": options.base_url, **ids}

    def watch(self, job_id: str) -> Iterator[pb.Job]:
        return self.call("WatchJob", pb.WatchJobRequest(base_url=self.options.base_url, id=job_id))

    def cancel(self, job_id: str) -> pb.Job:
        return self.call("CancelJob", pb.CancelJobRequest(base_url=self.options.base_url, id=job_id))

    def units(self, **place: Any) -> Iterator[pb.ListUnitsResponse.Entry]:
        token = ""
        while True:
            page = self.call("ListUnits", pb.ListUnitsRequest(**place, page_size=500, page_token=token))
            yield from page.units
            if not (token := page.next_page_token):
                return

    def print(self, message: Message, text: str) -> None:
        if self.options.json:
            print(
                json_format.MessageToJson(
                    _filled(message), always_print_fields_with_no_presence=True, ensure_ascii=False
                )
            )
        else:
            print(plain(text))

    def explain(self, error: grpc.RpcError) -> Refusal:
        status, info = rpc_status.from_call(error), error_details_pb2.ErrorInfo()
        if status and any(detail.Unpack(info) for detail in status.details):
            return Refusal(info.reason, status.message)
        if error.code() is grpc.StatusCode.UNAVAILABLE:
            return Refusal(
                UNREACHABLE,
                f"No service answers at {self.options.target}. "
                "Start `lecture-ingest serve`, or set --target; with TLS, check --tls-ca.",
            )
        return Refusal(error.code().name, error.details() or "")


def _channel(target: str, authority: str | None) -> grpc.Channel:
    if not authority:
        return grpc.insecure_channel(target, OPTIONS)
    try:
        trusted = None if authority == "system" else Path(authority).read_bytes()
    except OSError as error:
        sys.exit(f"Cannot read {plain(authority)}: {error.strerror}.")
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), OPTIONS)


def run_command(options: Namespace, command: Callable[[Client], int]) -> int:
    client = Client(options)
    try:
        return command(client)
    except grpc.RpcError as error:
        refusal = client.explain(error)
    except Refusal as error:
        refusal = error
    finally:
        client.channel.close()
    if options.json:
        client.print(pb.Job(state=pb.Job.FAILED, error=refusal.error), "")
    print(f"{refusal.error.reason}: {refusal.error.message}", file=sys.stderr)
    return 1


def _filled(message: Message) -> Message:
    """Give each job an `error` and `counters`, since JSON leaves out a message that is not set."""
    for job in message.jobs if isinstance(message, pb.ListJobsResponse) else [message]:
        if isinstance(job, pb.Job):
            job.error.SetInParent()
            job.counters.SetInParent()
    return message
