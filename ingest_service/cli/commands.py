"""The client commands that are one call each."""

from argparse import Namespace

from ingest_service.cli import text
from ingest_service.cli.client import Client, Refusal, run_command
from lecture_ingest.v1 import ingest_pb2 as pb

LARGEST_COUNT = 2**31 - 1


def run(options: Namespace) -> int:
    commands = {
        "search": search,
        "show": show,
        "units": units,
        "delete": delete,
        "jobs": jobs,
        "cancel": cancel,
    }
    return run_command(options, commands[options.command])


def search(client: Client) -> int:
    query, limit = (
        text.plain(" ".join(client.options.query)),
        min(client.options.limit, LARGEST_COUNT),
    )
    kinds, min_score = [kind.upper() for kind in client.options.kind or ()], client.options.min_score
    request = pb.SearchRequest(**client.place, query=query, limit=limit, kinds=kinds, min_score=min_score)
    response = client.call("Search", request)
    client.print(response, text.hits(response))
    return 0


def show(client: Client) -> int:
    unit = client.call(
        "GetUnit",
        pb.GetUnitRequest(unit=client.place, include_hidden=client.options.include_hidden),
    )
    client.print(unit, text.unit(unit))
    return 0


def units(client: Client) -> int:
    found = [entry for entry in client.units(**client.place) if entry.job_id or entry.unfinished_job_id]
    client.print(pb.ListUnitsResponse(units=found), text.unit_list(found))
    return 0


def delete(client: Client) -> int:
    options = client.options
    response = client.call("DeleteUnit", pb.DeleteUnitRequest(unit=client.place, purge=options.purge))
    client.print(
        response,
        f"Deleted course {options.course}, lecture {options.lecture or 'any'}, unit {options.unit}.",
    )
    return 0


def jobs(client: Client) -> int:
    options = client.options
    if options.watch:
        from ingest_service.cli.watch import follow  # its progress bars are slow to import

        if not options.id:
            raise Refusal("INVALID_REQUEST", "--watch needs a job's ID.")
        return follow(client, client.watch(options.id))
    if options.id:
        job = client.call("GetJob", pb.GetJobRequest(base_url=options.base_url, id=options.id))
        client.print(job, text.job_details(job))
    else:
        page = client.call(
            "ListJobs",
            pb.ListJobsRequest(**client.place, page_size=min(options.limit, LARGEST_COUNT)),
        )
        client.print(page, text.job_list(page))
    return 0


def cancel(client: Client) -> int:
    job = client.cancel(client.options.id)
    client.print(job, text.outcome(job))
    return 0
