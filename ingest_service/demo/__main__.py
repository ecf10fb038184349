"""Ingests a lecture, replaces it in mid-run and searches it, through the real command line."""

import os
import shlex
import socket
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf import json_format

from ingest_service import defaults
from ingest_service.cli.client import Client
from ingest_service.demo import sample
from lecture_ingest.v1 import ingest_pb2 as pb

COMMAND = str(Path(sys.executable).with_name("lecture-ingest"))
# A course of its own, so that the demo never replaces a user's unit.
UNIT = ["--course", "9999", "--unit", "1"]


def run(*arguments: str, quietly: bool = False) -> str:
    if not quietly:
        print(f"$ lecture-ingest {shlex.join(arguments)}", flush=True)
    done = subprocess.run([COMMAND, *arguments], stdout=subprocess.PIPE if quietly else None, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def is_listening(target: str) -> bool:
    host, _, port = target.rpartition(":")
    with suppress(OSError), socket.create_connection((host.strip("[]"), int(port)), timeout=1):
        return True
    return False


@contextmanager
def service() -> Iterator[str]:
    """Use the running service, or else start one that lasts for the demo."""
    target = os.environ.get("LECTURE_INGEST_TARGET") or defaults.TARGET
    if is_listening(target):
        yield target
        return
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0"],
        env=os.environ | {"LECTURE_INGEST_CONSOLE": "false"},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout
            if not (ready := server.stdout.readline()):
                sys.exit(1)
            yield ready.split()[-1]
        finally:
            server.terminate()


def wait_for_some_work(target: str, job_id: str) -> None:
    client = Client(
        Namespace(target=target, base_url=defaults.BASE_URL, tls_ca=os.environ.get("LECTURE_INGEST_TLS_CA"))
    )
    with client.channel:
        for job in client.watch(job_id):
            unfinished = [stage for stage in job.progress if stage.done < stage.total]
            if job.counters.model_calls and unfinished:
                stages = ", ".join(f"{stage.stage} {stage.done}/{stage.total}" for stage in job.progress)
                print(f"Job {job_id} is running: {stages}")
                return


def main(files: list[str], folder: Path) -> None:
    first, second, queries = files, files, [os.environ.get("QUERY", "")]
    if not files:
        decks = {folder / "draft.pdf": sample.SLIDES, folder / "final.pdf": sample.REVISED_SLIDES}
        for path, slides in decks.items():
            path.write_bytes(sample.deck(slides))
        first, second = ([str(path), str(sample.TALK)] for path in decks)
        queries = queries if any(queries) else ["When is the exam?", "Why is a tree so shallow?"]
    with service() as target:
        os.environ.update(LECTURE_INGEST_TARGET=target, LECTURE_INGEST_BASE_URL=defaults.BASE_URL)
        run("delete", "--purge", *UNIT, quietly=True)  # an earlier demo's results would leave no work

        print("\n1. An instructor uploads a lecture.")
        job = json_format.Parse(run("ingest", *first, *UNIT, "--detach", "--json", quietly=True), pb.Job())
        wait_for_some_work(target, job.id)

        print("\n2. A newer upload arrives in mid-run. It stops the first job and inherits its results.")
        run("ingest", *second, *UNIT)
        run("jobs", job.id)

        print("\n3. Students search it.")
        if not any(queries):
            unit = json_format.Parse(run("show", *UNIT, "--json", quietly=True), pb.Unit())
            texts = [part.text for parts in (unit.pages, unit.transcript) for part in parts if part.text]
            queries = [texts[len(texts) // 2].splitlines()[0] if texts else "picture"]
        for query in queries:
            run("search", *UNIT, "--limit", "3", "--", query)

        print("\n4. The same upload again costs nothing.")
        run("ingest", *second, *UNIT)
    print(f"\nThe lecture is kept. To see it, start `{os.path.relpath(COMMAND)} serve`,")
    print(f"and open http://127.0.0.1:{defaults.HTTP_PORT} in a browser.")


if __name__ == "__main__":
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    with TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
