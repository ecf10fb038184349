"""Three real replicas on PostgreSQL and Weaviate, under traffic, while things break."""

import asyncio
import itertools
import random
import resource
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress

import psutil

from inference_sidecar.contract import Model
from ingest_service.settings import Settings
from tests.campaign.decks import Seen
from tests.campaign.leftovers import leftovers
from tests.campaign.saboteur import LATE_STEPS, STEPS
from tests.campaign.traffic import Traffic
from tests.support.api import connected
from tests.support.processes import Server, free_port, until
from tests.support.toy_sidecar import descendants

SABOTEUR = [sys.executable, "-m", "tests.campaign.saboteur"]
DEAD_SECONDS = 2
TRAP_PATIENCE_SECONDS = 3
SMALL_DISK = 2**30
TRAPS = ("SIGKILL", "SIGSTOP", "late")
FAULTS = [
    *itertools.product(["SIGKILL", "SIGSTOP"], STEPS),
    *itertools.product(["late"], LATE_STEPS),
    *itertools.product(["restart"], ["postgres", "weaviate", "sidecar"]),
    ("fill", "disk"),
]


class Campaign:
    def __init__(self, folder, toys, postgres, iris, restart_weaviate):
        self.folder, self.toys, self.postgres, self.iris = folder, toys, postgres, iris
        self.restart_weaviate = restart_weaviate
        self.settings = iris.settings | {"ledger_url": postgres.new_database(), "sidecar": toys.address}
        options = self.settings | {"dead_seconds": DEAD_SECONDS, "store_wait_seconds": 120}
        self.replicas = [Server("serve", folder, free_port(), SABOTEUR, **options) for _ in range(3)]
        self.done = Counter()

    async def run(self, seed, faults, jobs):
        """Returns violations and a summary."""
        for model in Model:
            self.toys.order("delay", model, 0.01)
        async with AsyncExitStack() as stack:
            for replica in self.replicas:
                await asyncio.to_thread(replica.start)
                stack.callback(replica.kill)
            apis = [await stack.enter_async_context(connected(replica.address)) for replica in self.replicas]
            self.traffic = traffic = Traffic(apis, seed, units=6, longest_pause=3)
            async with asyncio.TaskGroup() as group:
                breaking = group.create_task(self._break(random.Random(seed), faults))
                await traffic.run(lambda traffic: breaking.done() and traffic.sent["upload"] >= jobs)
            units = [history.unit for history in traffic.histories]
            violations = traffic.violations() + await leftovers(
                Settings(data=self.folder, **self.settings), units
            )
            with suppress(AssertionError):  # the reapers may have work left
                await until(lambda: not self._iris_problems(traffic), 100)
            violations += self._iris_problems(traffic)
        return violations, traffic.summary() | {"faults": dict(self.done)}

    def _iris_problems(self, traffic):
        """In the end, Iris must be shown the very pages that we show."""
        problems = []
        for history in traffic.histories:
            chunks = (text for text in self.iris.readable(history.unit) if "Line1" in text)
            ours, theirs = traffic.final_pages[history.unit], set(map(Seen.parse, chunks))
            if ours != theirs:
                problems.append(f"unit {history.unit.unit_id}: we show {ours}, and Iris sees {theirs}")
        return problems

    async def _break(self, chance, faults):
        faults = list(faults)
        while faults:
            # Two traps in a row are set at once, so that one replica is at times left alone.
            count = 2 if all(action in TRAPS for action, _ in faults[:2]) else 1
            async with asyncio.TaskGroup() as group:
                for fault, replica in zip(faults[:count], chance.sample(self.replicas, count), strict=False):
                    group.create_task(self._cause(*fault, replica))
            del faults[:count]
            await asyncio.sleep(chance.random())

    async def _cause(self, action, where, replica):
        if action == "restart":
            await self._restart(where)
        elif action == "fill":
            await self._fill_disk()
        else:
            await self._trap(replica, where, action)
        self.done[f"{action} {where}"] += 1

    async def _trap(self, replica, step, action):
        trap, draft = self.folder / f"trap-{replica.process.pid}", self.folder / "draft"
        draft.write_text(f"{step} {action}")
        draft.replace(trap)
        set_at = time.monotonic()

        def has_sprung():
            # On a busy machine nearly every job is superseded before it publishes, and reaches no trap.
            if time.monotonic() - set_at > TRAP_PATIENCE_SECONDS:
                self.traffic.waiting_traps.add(trap)
            return not trap.exists() or replica.process.poll() is not None

        await until(has_sprung, 120)
        self.traffic.waiting_traps.discard(trap)
        assert not trap.exists(), f"a replica ended by itself, with status {replica.process.returncode}"
        if action == "SIGKILL":
            await asyncio.to_thread(replica.process.wait)
            await asyncio.to_thread(replica.start)
        elif action == "SIGSTOP":
            await asyncio.sleep(2.5 * DEAD_SECONDS)  # long enough for others to take its unit
            replica.process.send_signal(signal.SIGCONT)

    async def _restart(self, part):
        if part == "postgres":
            await asyncio.to_thread(lambda: (self.postgres.stop(), self.postgres.start()))
        elif part == "weaviate":
            await asyncio.to_thread(self.restart_weaviate)
        else:
            (server,) = await until(lambda: descendants(self.toys.server, "tritonserver"))
            server.kill()

    async def _fill_disk(self):
        """On a small disk of its own, really. Elsewhere, by forbidding the replicas to grow any file."""
        if shutil.disk_usage(self.folder).total <= SMALL_DISK:
            with suppress(OSError), (self.folder / "ballast").open("wb", buffering=0) as ballast:
                while ballast.write(bytes(2**20)):
                    pass
            await asyncio.sleep(2)
            (self.folder / "ballast").unlink()
            await asyncio.to_thread(self.postgres.start)  # it stops if it cannot write its log
            return
        for size in (0, resource.RLIM_INFINITY):
            for replica in self.replicas:
                psutil.Process(replica.process.pid).rlimit(
                    resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
                )
            await asyncio.sleep(1)
