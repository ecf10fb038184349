"""The `restore` command: put back a unit's previous version."""

from argparse import Namespace
from collections.abc import Iterator

from ingest_service.cli import text
from ingest_service.cli.client import Client, run_command
from ingest_service.cli.watch import ACCEPTED, follow_cancellably, report
from lecture_ingest.v1 import ingest_pb2 as pb


def run(options: Namespace) -> int:
    return run_command(options, restore)


def restore(client: Client) -> int:
    options = client.options
    request = pb.RestoreUnitRequest(
        unit=client.place, job_id=text.plain(options.id), password=text.plain(options.password)
    )
    if options.detach:
        return report(client, client.call("RestoreUnit", request), ACCEPTED)

    def changes() -> Iterator[pb.Job]:
        yield from client.watch(client.call("RestoreUnit", request).id)

    return follow_cancellably(client, changes())
