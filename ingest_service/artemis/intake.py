"""Turns Artemis's lecture jobs, pushed or claimed, into ours."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from inference_sidecar.contract import Model
from ingest_service.artemis import outbox
from ingest_service.artemis.messages import RunSettings
from ingest_service.artemis.unpacking import Malformed, Unpacked, unpack
from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, LedgerUnavailable, Reason
from ingest_service.domain.job import Job, Order, Source, State, Urgency
from ingest_service.infer.base import Models
from ingest_service.jobs.admission import Admission
from ingest_service.ledger import jobs
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.read.file import Limits
from ingest_service.read.processes import in_process
from ingest_service.settings import MIB, Settings
from ingest_service.tasks import blocking

DECK, VIDEO, TRANSCRIPT = "The PDF", "The video", "The transcript"
UNPACK_SECONDS = 120
SMALL_BYTES = MIB


class Intake:
    def __init__(
        self,
        settings: Settings,
        scratch: Path,
        ledger: Ledger,
        blobs: Blobs,
        models: Models,
        admission: Admission,
    ) -> None:
        self._settings = settings
        self._scratch = scratch
        self._ledger = ledger
        self._blobs = blobs
        self._models = models
        self._admission = admission

    def check_size(self, size: int, count: int = 1) -> None:
        if size > (limit := self._settings.max_job_mib) * MIB * count:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"The job is larger than the limit of {limit} MiB. Compress its PDF, "
                "or raise LECTURE_INGEST_MAX_JOB_MIB.",
            )

    async def take_ticket(self) -> int:
        return await self._admission.take_ticket()

    @asynccontextmanager
    async def unpacked(
        self, body: AsyncIterable[bytes], claimed: int = 0
    ) -> AsyncIterator[list[Unpacked | Malformed]]:
        """Unpack a pushed job, or the answer to a claim for `claimed` jobs. The files last for the block."""
        with TemporaryDirectory(dir=self._scratch) as folder:
            with (path := Path(folder, "body")).open("wb") as file:
                async for piece in body:
                    self.check_size(file.tell() + len(piece), claimed or 1)
                    await blocking(file.write, piece)
            arguments = (path, claimed > 0)
            if path.stat().st_size < SMALL_BYTES:  # such as the empty answer to most claims
                yield await blocking(lambda: list(unpack(*arguments)))
            else:
                yield [job async for job in in_process("The job", Limits(UNPACK_SECONDS), unpack, *arguments)]

    async def check_models(self, settings: RunSettings, unpacked: Unpacked | None = None) -> None:
        """Refuse a run, or a lecture job, that may not use an endpoint which it needs.

        The job would fail anyway, but Artemis can show its users only what is refused at once.
        """
        needed = [Model.EMBED]
        if unpacked and unpacked.deck and Model.DESCRIBE not in self._settings.skip_models:
            needed.append(Model.DESCRIBE)
        if unpacked and unpacked.needs_video and not unpacked.transcript:
            needed.append(Model.TRANSCRIBE)
        for model in needed:
            if model in self._settings.endpoints:
                (await self._models.card(model)).require_allowed(settings.is_local_only)

    async def accept(self, unpacked: Unpacked, is_leased: bool, ticket: int = 0) -> None:
        """Submit the job. Its run then hears the outcome by callback, also if the job cannot start."""
        settings, unit = unpacked.job.settings, unpacked.job.pyris_lecture_unit
        wants_transcript = bool(unit.video_link) and not unpacked.is_aligned
        recipient = settings.recipient(
            unit.lecture_unit_id, is_leased=is_leased, wants_transcript=wants_transcript
        )
        order = Order(
            unit.key(settings.artemis_base_url),
            urgency=Urgency.FIRST,
            request_id=f"artemis {unpacked.digest}",
            ticket=ticket,
            force=unit.force_reingest,
            fingerprint=unit.content_fingerprint,
            metadata=unit.metadata,
            has_all_names=True,
            version=unit.attachment_version,
            language=unit.course_language,
            is_local_only=settings.is_local_only,
        )

        def add_callback(tx: Transaction, job: Job) -> None:
            outbox.add(tx, recipient, job_id=job.id, unit_key=job.unit.key)

        try:
            if await self._ledger.read(_has_reported, order):
                order = replace(order, request_id="")  # Artemis waits for a callback, so it needs a new job
            files = ((DECK, unpacked.deck), (TRANSCRIPT, unpacked.transcript))
            sources = [await self._stored(order, name, path) for name, path in files if path]
            if unpacked.needs_video:
                sources.append(Source(VIDEO, url=unit.video_link, is_never_text=True))
            if not sources:
                raise IngestError(Reason.NO_INGESTIBLE_CONTENT, "The unit has no PDF, video or transcript.")
            await self._admission.admit(order, sources, add_callback)
        except LedgerUnavailable:
            raise
        except IngestError as error:
            await self._ledger.write(outbox.add_refusal, recipient, error.failure)

    async def _stored(self, order: Order, name: str, path: Path) -> Source:
        async def pieces() -> AsyncIterator[bytes]:
            with path.open("rb") as file:
                while piece := await blocking(file.read, 4 * MIB):
                    yield piece

        sha256, _ = await self._blobs.put(order.unit.tenant, pieces())
        return Source(name, sha256, is_never_text=True)


def _has_reported(tx: Transaction, order: Order) -> bool:
    """Return whether an earlier job for this very request has already delivered its outcome."""
    earlier = jobs.find(tx, tenant=order.unit.tenant, request_id=order.request_id)
    if earlier is None or earlier.state not in (State.SUCCEEDED, State.FAILED):
        return False
    return outbox.recipient_of(tx, earlier.id) is None
