"""The `restore` command: put back a unit's previous version."""

from argparse import Namespace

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
    job = client.call("RestoreUnit", request)
    return (
        report(client, job, ACCEPTED) if options.detach else follow_cancellably(client, client.watch(job.id))
    )
