"""`lecture-ingest`, with traps at every step of publishing.

A file `trap-<pid>` in the data folder names a step and an action. It is used once.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

STEPS = ("listing", "journalling", "writing", "written", "committing", "sweeping", "switching", "switched")
LATE_STEPS = ("writing", "sweeping", "switching")
LATE_SECONDS = 1.5


class Unchecked:
    """The worst case: the stall or the timeout came just after the permit was checked."""

    def __init__(self, permit):
        self.unit = permit.unit

    def check(self):
        pass


def spring(step):
    trap = Path(sys.argv[sys.argv.index("--data") + 1], f"trap-{os.getpid()}")
    try:
        trapped_step, action = trap.read_text().split()
    except FileNotFoundError:
        return None
    if trapped_step != step:
        return None
    trap.unlink()
    if action != "late":
        os.kill(os.getpid(), signal.Signals[action])
    return action


def set_traps():
    from ingest_service.domain.errors import IngestError, Reason
    from ingest_service.index.weaviate.iris import SharedWithIris
    from ingest_service.index.weaviate.store import WeaviateIndex
    from ingest_service.ledger import units

    in_flight = set()

    def trap_write(owner, name, before, after=None):
        write = getattr(owner, name)

        async def land_late(*arguments):
            await asyncio.sleep(LATE_SECONDS)
            with suppress(IngestError):
                await write(*arguments)

        async def trapped(index, permit, what):
            action = what and spring(before)
            if action == "late":
                in_flight.add(asyncio.create_task(land_late(index, Unchecked(permit), what)))
                raise IngestError(Reason.VECTOR_STORE_WRITE_FAILED, "Timed out on purpose.")
            await write(index, Unchecked(permit) if action else permit, what)
            spring(after)

        setattr(owner, name, trapped)

    def trap_transaction(name, step):
        change = getattr(units, name)
        setattr(units, name, lambda *arguments: (change(*arguments), spring(step))[0])

    trap_write(WeaviateIndex, "write", "writing", "written")
    trap_write(WeaviateIndex, "delete", "sweeping")
    trap_write(SharedWithIris, "write_unit_row", "switching", "switched")
    trap_transaction("journal", "journalling")
    trap_transaction("go_live", "committing")
    rows = WeaviateIndex.rows
    WeaviateIndex.rows = lambda index, unit: (spring("listing"), rows(index, unit))[1]


def break_parts(parts):
    """For showing that the checker can fail."""
    from ingest_service.domain.fingerprints import Comparison, Counterparts
    from ingest_service.jobs import ingestion, worker
    from ingest_service.publish import guard

    if "event" in parts:  # no loser is ever told to stop
        run = worker.Worker._run
        worker.Worker._run = lambda self, job, stop: run(
            self, job, type("Deaf", (asyncio.Event,), {"set": lambda _: None})()
        )
    if "following" in parts:  # as in the first release, hiding stays with a page's number
        Comparison.counterparts = lambda self, page, may_guess: Counterparts({page}, is_found=True)
    if "guard" in parts:
        guard.require_owner = ingestion.require_owner = lambda tx, job: None


if __name__ == "__main__":
    from ingest_service.cli.main import main

    set_traps()
    break_parts(os.environ.get("LECTURE_INGEST_BROKEN", ""))
    main()
