"""The `ingest` command: upload, then follow the job."""

import os
from argparse import Namespace

from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, run_command
from ingest_service.cli.folder import ingest_folder
from ingest_service.cli.upload import request_for
from ingest_service.cli.watch import ACCEPTED, follow_cancellably, report
from lecture_ingest.v1 import ingest_pb2 as pb


def run(options: Namespace) -> int:
    return run_command(options, ingest_folder if any(map(os.path.isdir, options.sources)) else ingest)


def ingest(client: Client) -> int:
    options = client.options
    with Bars(visible=not options.json) as bars:
        unit = 1 if options.unit is None else options.unit
        request = request_for(client, options.sources, unit, options.name, bars)
    if options.detach or options.backlog:
        job = client.call("SubmitLecture", pb.SubmitLectureRequest(lecture=request, backlog=options.backlog))
        if options.detach:
            return report(client, job, good=ACCEPTED)
        changes = client.watch(job.id)
    else:
        changes = client.call("IngestLecture", request)
    return follow_cancellably(client, changes)
