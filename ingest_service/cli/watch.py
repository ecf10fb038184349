"""Follows jobs with progress bars, and reports how they ended."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import grpc

from ingest_service.cli import text
from ingest_service.cli.bars import Bars
from ingest_service.cli.client import UNREACHABLE, Client, Refusal
from lecture_ingest.v1 import ingest_pb2 as pb

ACCEPTED = (pb.Job.QUEUED, pb.Job.RUNNING, pb.Job.SUCCEEDED)


def follow(
    client: Client, changes: Iterable[pb.Job], on_job: Callable[[pb.Job], None] = lambda job: None
) -> int:
    """Show a job's progress until it ends. Return the exit status."""
    job = pb.Job()
    try:
        with Bars(visible=not client.options.json) as bars:
            for job in changes:
                on_job(job)
                bars.show(job)
    except grpc.RpcError as error:
        if not job.id:
            raise
        if not job.HasField("end_time"):
            refusal = client.explain(error).error
            advice = f"Job {job.id} is not cancelled; see `lecture-ingest jobs {job.id}`."
            raise Refusal(refusal.reason, f"{refusal.message} {advice}") from None
    return report(client, job, good=(pb.Job.SUCCEEDED,))


def follow_cancellably(client: Client, changes: Iterable[pb.Job]) -> int:
    """Follow a job that Ctrl-C cancels, even before its id has arrived. A second Ctrl-C only leaves."""
    job_id, interrupted = "", False

    def cancel() -> None:
        client.cancel(job_id)

    # A thread, since the signal may come while this one holds gRPC's locks.
    canceller = threading.Thread(target=cancel, daemon=True)

    def cancel_if_wanted() -> None:
        if interrupted and job_id and not canceller.ident:
            canceller.start()

    def on_job(job: pb.Job) -> None:
        nonlocal job_id
        if not job_id:
            job_id = job.id
            cancel_if_wanted()

    def on_interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cancel_if_wanted()

    signal.signal(signal.SIGINT, on_interrupt)
    status = follow(client, changes, on_job)
    if canceller.ident:
        canceller.join()
    return 128 + signal.SIGINT if interrupted and status else status


def report(client: Client, job: pb.Job, good: tuple[int, ...]) -> int:
    """Print a job's outcome. Return the exit status, which is 0 if its state is a `good` one."""
    if job.state in good or client.options.json:
        client.print(job, text.outcome(job))
    if job.state in good:
        return 0
    print(text.plain(text.outcome(job)), file=sys.stderr)
    return 1


def follow_all(client: Client, jobs: dict[str, pb.Job], nouns: str, verb: str) -> int:
    """Wait for each named job unless detached, and print its outcome. Return the exit status."""
    options = client.options
    good = ACCEPTED if options.detach else (pb.Job.SUCCEEDED,)
    for name, job in jobs.items():
        if job.id and not options.detach:
            jobs[name] = job = _ended(client, job)
        if job.state not in good or not options.json:
            line = text.plain(f"{name}: {text.outcome(job)}")
            print(line, file=sys.stdout if job.state in good else sys.stderr, flush=True)
    count = sum(job.state in good for job in jobs.values())
    summary = f"{count} of {len(jobs)} {nouns} {'queued' if options.detach else verb}."
    client.print(pb.ListJobsResponse(jobs=jobs.values()), summary)
    return int(count < len(jobs))


@contextmanager
def cancelled_on_interrupt(client: Client, jobs: Mapping[str, pb.Job]) -> Iterator[None]:
    """Cancel the unfinished ones among `jobs` if Ctrl-C ends the block."""
    try:
        yield
    except KeyboardInterrupt:
        for job in reversed([*jobs.values()]):  # or each would start as the one before it stops
            if job.id and not job.HasField("end_time"):
                client.cancel(job.id)
        raise


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Let the block end before Ctrl-C takes effect. A second Ctrl-C does not wait."""
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.default_int_handler))
    try:
        yield
    finally:
        if signal.signal(signal.SIGINT, signal.default_int_handler) is signal.default_int_handler:
            raise KeyboardInterrupt


def job_or_refusal(client: Client, unit: pb.UnitKey, submit: Callable[[], pb.Job]) -> pb.Job:
    """Submit one of several jobs. A refusal becomes a failed job without an id, so the others go on."""
    try:
        return submit()
    except (grpc.RpcError, Refusal) as error:
        refusal = error if isinstance(error, Refusal) else client.explain(error)
        if refusal.error.reason == UNREACHABLE:
            raise
        return pb.Job(unit=unit, state=pb.Job.FAILED, error=refusal.error)


def _ended(client: Client, job: pb.Job) -> pb.Job:
    changes = client.watch(job.id)
    with Bars(visible=not client.options.json, transient=True) as bars:
        for job in changes:
            bars.show(job)
    return job
