"""The `ingest` command: upload, then follow the job."""

import os
from argparse import Namespace
from functools import partial

from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, Refusal, run_command
from ingest_service.cli.folder import ingest_folder
from ingest_service.cli.naming import submit_to_chosen_unit
from ingest_service.cli.upload import request_for
from ingest_service.cli.watch import ACCEPTED, follow_cancellably, report
from lecture_ingest.v1 import ingest_pb2 as pb


def run(options: Namespace) -> int:
    return run_command(options, ingest_folder if any(map(os.path.isdir, options.sources)) else ingest)


def ingest(client: Client) -> int:
    options = client.options
    if options.include or options.exclude or options.dry_run or options.prune:
        raise Refusal("INVALID_REQUEST", "--include, --exclude, --dry-run and --prune are for a folder.")
    with Bars(visible=not options.json) as bars:
        request = request_for(client, options.sources, options.unit or 0, options.name, bars)
    if options.unit is None:
        return submit_to_chosen_unit(client, request, partial(_submit, client, request))
    return _submit(client, request)


def _submit(client: Client, request: pb.IngestLectureRequest) -> int:
    options = client.options
    if options.detach or options.backlog:
        job = client.call("SubmitLecture", pb.SubmitLectureRequest(lecture=request, backlog=options.backlog))
        if options.detach:
            return report(client, job, good=ACCEPTED)
        changes = client.watch(job.id)
    else:
        changes = client.call("IngestLecture", request)
    return follow_cancellably(client, changes)
