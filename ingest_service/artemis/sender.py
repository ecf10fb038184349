"""Delivers one installation's callbacks from the outbox: progress, transcripts, and one outcome, last."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from ingest_service.artemis import outbox, updates
from ingest_service.artemis.client import ArtemisClient, Unreachable
from ingest_service.artemis.leases import Leases
from ingest_service.artemis.outbox import Callback, Step
from ingest_service.artemis.runs import Checkpoint
from ingest_service.domain.edits import PendingEdit
from ingest_service.domain.errors import IngestError, LedgerUnavailable, internal
from ingest_service.domain.job import State
from ingest_service.domain.report import Report
from ingest_service.jobs.edits import Edits
from ingest_service.ledger import jobs
from ingest_service.ledger.database import Ledger
from ingest_service.settings import Settings
from ingest_service.tasks import blocking, in_background, repeat, task_group, uninterrupted, wait_for_event

logger = logging.getLogger(__name__)

AT_ONCE = 8  # rows, for each step
# These two are counted in ARTEMIS_BEAT_SECONDS.
QUEUED_BEATS = 12  # a waiting job reports less often
LONGEST_PAUSE_BEATS = 6
CHECKPOINT_TRIES = 5  # after that, the outcome must not wait for the transcript
FORGOTTEN = (403, 409)  # Artemis no longer knows the run


class CallbackSender:
    def __init__(
        self, settings: Settings, ledger: Ledger, client: ArtemisClient, leases: Leases, edits: Edits
    ) -> None:
        self._ledger = ledger
        self._client = client
        self._leases = leases
        self._edits = edits
        self._beat_seconds = settings.artemis_beat_seconds
        self._hold_seconds = settings.dead_seconds
        self._wakers = {step: asyncio.Event() for step in Step}

    async def run(self) -> None:
        """Work through the outbox for ever. Each step has its own loop, so a slow one delays no other."""
        with self._ledger.signals.listening(outbox.DUE, self._wake):
            async with task_group() as group:
                for step in Step:
                    group.create_task(repeat(partial(self._serve, step), self._beat_seconds))

    def _wake(self) -> None:
        for waker in self._wakers.values():
            waker.set()

    async def _serve(self, step: Step) -> None:
        room = asyncio.Semaphore(AT_ONCE)

        async def handle(number: int) -> None:
            with suppress(LedgerUnavailable):  # the hold runs out, and the row is due again
                await self._handle(number, step)
            room.release()
            self._wake()

        async with task_group() as group:
            while True:
                await room.acquire()
                group.create_task(handle(await self._next(step)))

    async def _next(self, step: Step) -> int:
        """Wait for a row that is due, hold it, and return its number."""
        tenant, waker = self._client.tenant, self._wakers[step]
        times = (self._hold_seconds, self._beat_seconds)
        while True:
            waker.clear()
            with suppress(LedgerUnavailable):
                if await self._ledger.read(outbox.any_due, tenant, step):  # cheaper than a write
                    number = await self._ledger.write(outbox.hold_due, tenant, step, *times)
                    if number is not None:
                        return number
            await wait_for_event(waker, self._beat_seconds / 5)

    async def _handle(self, number: int, step: Step) -> None:
        """Take a held row's step, then release the row. After a failure it rests for ever longer."""
        change = partial(self._ledger.write, outbox.change, number)
        release: dict[str, float] = {"held_until": 0, "tries": 0}
        try:
            async with in_background(self._keep_holding(number)):
                callback = await self._ledger.read(outbox.get, number)
                if callback and step is Step.SEND:
                    await self._send(callback)
                elif callback and callback.edit:
                    await self._apply(number, callback.edit)
        except LedgerUnavailable:
            raise
        except Exception as error:
            if not isinstance(error, Unreachable):  # which the client has logged
                logger.exception("A callback failed")
            tries = await self._ledger.read(outbox.tries_of, number)
            pause = self._beat_seconds * min(2.0 ** min(tries, 20) / 5, LONGEST_PAUSE_BEATS)
            release = {"held_until": time.time() + pause, "tries": tries + 1, "due_at": 0}
        finally:
            with suppress(LedgerUnavailable):
                await uninterrupted(change(**release))

    async def _keep_holding(self, number: int) -> None:
        while True:
            await asyncio.sleep(self._hold_seconds / 3)
            with suppress(LedgerUnavailable):
                await self._ledger.write(outbox.change, number, held_until=time.time() + self._hold_seconds)

    async def _apply(self, number: int, edit: PendingEdit) -> None:
        """Apply a row's edit, and store its outcome for sending."""
        report, failure = Report(), None
        try:
            await self._edits.apply(edit, report)
        except LedgerUnavailable:
            raise
        except IngestError as error:
            failure = error.failure
        except Exception as error:
            logger.exception("An edit failed")
            failure = internal(error)
        outcome = {"decided_at": time.time(), "failure": failure, "report": report}
        await self._ledger.write(outbox.change, number, step=Step.SEND, due_at=0, **outcome)

    async def _send(self, callback: Callback) -> None:
        """Send a row's transcripts, and then its progress or its outcome."""
        for column in ("raw_transcript", "aligned_transcript"):
            if transcript := getattr(callback, column):
                if not await self._send_transcript(callback, transcript):
                    return
                await self._ledger.write(outbox.change, callback.number, **{column: None})
        if callback.job_id and not callback.decided_at:
            await self._send_progress(callback, callback.job_id)
        else:
            await self._send_outcome(callback)

    async def _send_transcript(self, callback: Callback, transcript: Checkpoint) -> bool:
        """Send a transcript. Return False if Artemis has forgotten the run."""
        recipient = callback.recipient
        status = await self._client.call_back(
            recipient, await blocking(updates.checkpoint, recipient, transcript)
        )
        if status in FORGOTTEN:
            await self._leases.revoke([recipient.run_id])
            return False
        if status == 500 and callback.tries < CHECKPOINT_TRIES:
            raise Unreachable
        return True

    async def _send_progress(self, callback: Callback, job_id: str) -> None:
        recipient, job = callback.recipient, await self._ledger.read(jobs.get, job_id)
        if job.ended_at:
            return
        if job.state is State.QUEUED:
            await self._ledger.write(outbox.postpone, callback.number, QUEUED_BEATS * self._beat_seconds)
        if await self._client.call_back(recipient, updates.running(recipient, job.report)) in FORGOTTEN:
            await self._leases.revoke([recipient.run_id])

    async def _send_outcome(self, callback: Callback) -> None:
        recipient = callback.recipient
        # It may have been revoked since the last heartbeat, or have heard us though we heard no answer.
        if recipient.is_leased:
            await self._leases.renew()
        if not await self._ledger.read(outbox.get, callback.number):
            return
        body = updates.ended(recipient, callback.report or Report(), callback.failure)
        status = await self._client.call_back(recipient, body)
        if status == 500:
            raise Unreachable
        if status >= 400:
            logger.warning("%s refused a run's outcome (HTTP %s)", self._client.tenant, status)
        await self._ledger.write(outbox.remove, number=callback.number)
