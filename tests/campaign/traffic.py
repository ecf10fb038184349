"""Instructors who upload, cancel, delete and hide at random, and a student who keeps reading."""

import asyncio
import random
import time
from collections import Counter
from functools import partial

import grpc

from lecture_ingest.v1 import ingest_pb2 as pb
from tests.campaign.decks import FEWEST_SLIDES, Seen, pdf_of, revisions
from tests.campaign.history import Change, History, Read
from tests.support.api import FAR_FUTURE, Job, key, unit

RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
PATIENT_SHARE = 0.3  # of uploads are left to finish, so that some do however busy the machine is
WEIGHTS = {"upload": 12, "cancel": 2, "delete": 2, "hide": 3, "show": 1, "show all": 1}


class Traffic:
    def __init__(self, apis, seed, units, longest_pause, weights=WEIGHTS):
        self.weights = weights
        self.apis = apis
        self.seed = seed
        self.histories = [History(unit(number)) for number in range(1, units + 1)]
        self.longest_pause = longest_pause
        self.sent = Counter()
        self.final_pages = {}  # by unit, with every overlay step, of which a search shows only one
        self.waiting_traps = set()  # while there are any, instructors let their uploads finish
        self._versions = 0
        self._random = random.Random(seed)
        self._watchers = []

    async def run(self, is_enough):
        """Returns once every job has ended and every unit has been read a last time."""
        readers = [asyncio.create_task(self._keep_reading(api)) for api in self.apis]
        try:
            await asyncio.gather(*(self._instruct(history, is_enough) for history in self.histories))
            await asyncio.wait_for(asyncio.gather(*self._watchers), 120)  # or a job is stuck
            for history in self.histories:
                for change in history.of_kind("upload"):
                    change.job = await self._insist(lambda api, id=change.job.id: api.job(id))
                await self._insist(partial(self._read, history=history, source="search"))
                self.final_pages[history.unit] = await self._insist(
                    partial(self._read, history=history, source="unit")
                )
            for reader in filter(asyncio.Task.done, readers):
                reader.result()
        finally:
            for task in readers + self._watchers:
                task.cancel()

    def violations(self):
        return [problem for history in self.histories for problem in history.violations()]

    def summary(self):
        jobs = [change.job for history in self.histories for change in history.of_kind("upload")]
        states = Counter(job.error.reason or Job.State.Name(job.state) for job in jobs)
        return {
            "sent": dict(self.sent),
            "jobs": dict(states),
            "reads": sum(len(h.reads) for h in self.histories),
        }

    async def _instruct(self, history, is_enough):
        chance = random.Random(f"{self.seed} {history.unit.unit_id}")
        decks = revisions(chance)
        while not is_enough(self):
            (kind,) = chance.choices(list(self.weights), list(self.weights.values()))
            change = Change(kind, time.monotonic())
            change.slides = next(decks) if kind == "upload" else ()
            change.page = chance.randint(1, FEWEST_SLIDES) if kind in ("hide", "show") else 0
            await self._send(history, change, waits=chance.random() < 0.5)
            change.answered_at = time.monotonic()
            history.changes.append(change)
            self.sent[kind] += 1
            is_patient = chance.random() < PATIENT_SHARE
            while kind == "upload" and (is_patient or self.waiting_traps) and not change.outcome:
                await asyncio.sleep(0.05)
            await asyncio.sleep(chance.random() ** 2 * self.longest_pause)

    async def _send(self, history, change, waits):
        of = history.unit
        if change.kind == "upload":
            self._versions += 1
            change.version = self._versions
            fields = {"unit": of, "request_id": f"r{change.version}", "revision": change.version}
            deck = pdf_of(change.slides, change.version)

            async def upload(api):
                if not waits:
                    return await api.submit(deck, **fields)
                call = await api.start(deck, **fields)
                call.stream.cancel()
                return call.messages[0]

            change.job = await self._insist(upload)
            self._watchers.append(asyncio.create_task(self._watch(change)))
        elif change.kind == "cancel":
            for latest in history.of_kind("upload")[-1:]:
                latest.cancelled = True
                await self._insist(lambda api, id=latest.job.id: api.cancel(id))
        elif change.kind == "delete":
            await self._insist(lambda api: api.delete(of))
        elif change.kind == "show all":
            request = pb.UpdateUnitVisibilityRequest(unit=key(of), unhide_all=True)
            await self._insist(lambda api: api.stub.UpdateUnitVisibility(request))
        else:
            await self._insist(
                lambda api: api.hide([change.page], FAR_FUTURE * (change.kind == "hide"), unit=of)
            )

    async def _watch(self, change):
        change.outcome = (await self._insist(lambda api: api.ended(change.job.id))).state
        if change.outcome == Job.SUCCEEDED:
            change.seen_live_at = time.monotonic()

    async def _insist(self, call):
        """Like a gateway: try any replica until one answers. Every call may be repeated."""
        async with asyncio.timeout(180):
            while True:
                try:
                    return await call(self._random.choice(self.apis))
                except grpc.aio.AioRpcError as error:
                    if error.code() not in RETRIED:
                        raise
                await asyncio.sleep(0.05)

    async def _keep_reading(self, api):
        while True:
            try:
                await self._read(
                    api, self._random.choice(self.histories), self._random.choice(["search", "unit"])
                )
            except grpc.aio.AioRpcError as error:
                if error.code() not in RETRIED:
                    raise
                await asyncio.sleep(0.1)
            await asyncio.sleep(self.longest_pause / 50)

    async def _read(self, api, history, source):
        began_at = time.monotonic()
        if source == "search":
            parts = (await api.search(unit_id=history.unit.unit_id)).hits
        else:
            try:
                parts = (await api.unit(history.unit)).pages
            except grpc.aio.AioRpcError as error:
                if error.code() is not grpc.StatusCode.NOT_FOUND:
                    raise
                parts = []
        pages = [Seen.parse(part.text) for part in parts if part.text]
        assert len(pages) == len(set(pages)), f"a page was found twice: {pages}"
        history.reads.append(Read(began_at, time.monotonic(), set(pages)))
        return set(pages)
