"""The `reread` command: read stored units again with this release."""

from argparse import Namespace
from functools import partial

from ingest_service.cli import text
from ingest_service.cli.client import Client, run_command
from ingest_service.cli.watch import follow_all, job_or_refusal
from lecture_ingest.v1 import ingest_pb2 as pb


def run(options: Namespace) -> int:
    return run_command(options, reread)


def reread(client: Client) -> int:
    options = client.options
    jobs: dict[str, pb.Job] = {}
    for entry in client.units(**client.place):
        if entry.outdated or (options.all and entry.job_id):
            request = pb.RereadUnitRequest(unit=entry.unit, password=text.plain(options.password))
            name = "/".join(map(str, (entry.unit.course_id, entry.unit.lecture_id, entry.unit.unit_id)))
            submit = partial(client.call, "RereadUnit", request)
            jobs[f"{name} {entry.name}".strip()] = job_or_refusal(client, entry.unit, submit)
    # Ctrl-C cancels nothing here, since some of these jobs may be other people's uploads.
    return follow_all(client, jobs, "units", "read again")
