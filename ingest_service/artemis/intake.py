"""Turns Artemis's lecture jobs, pushed or claimed, into ours."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from inference_sidecar.contract import Model
from ingest_service.app.service import Service
from ingest_service.artemis.messages import RunSettings
from ingest_service.artemis.unpacking import Malformed, Unpacked, unpack
from ingest_service.domain.errors import IngestError, LedgerUnavailable, Reason
from ingest_service.domain.job import Order, Source, Urgency
from ingest_service.infer.base import not_local
from ingest_service.ledger import callbacks
from ingest_service.read.file import Limits
from ingest_service.read.processes import in_process
from ingest_service.settings import MIB
from ingest_service.tasks import blocking

DECK, VIDEO, TRANSCRIPT = "The PDF", "The video", "The transcript"
UNPACK_SECONDS = 120
SMALL_BYTES = MIB


class Intake:
    def __init__(self, service: Service) -> None:
        self._service = service

    def check_size(self, size: int, jobs: int = 1) -> None:
        if size > (limit := self._service.settings.max_job_mib) * MIB * jobs:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"The job is larger than the limit of {limit} MiB. Compress its PDF, "
                "or raise LECTURE_INGEST_MAX_JOB_MIB.",
            )

    @asynccontextmanager
    async def unpacked(
        self, body: AsyncIterable[bytes], claimed: int = 0
    ) -> AsyncIterator[list[Unpacked | Malformed]]:
        """A pushed job, or the answer to a claim for so many. Their files last as long as the block."""
        with TemporaryDirectory(dir=self._service.scratch) as folder:
            with (path := Path(folder, "body")).open("wb") as file:
                async for piece in body:
                    self.check_size(file.tell() + len(piece), claimed or 1)
                    await blocking(file.write, piece)
            arguments = (path, claimed > 0)
            if path.stat().st_size < SMALL_BYTES:  # such as the empty answer to most claims
                yield await blocking(lambda: list(unpack(*arguments)))
            else:
                yield [job async for job in in_process("The job", Limits(UNPACK_SECONDS), unpack, *arguments)]

    def check_models(self, settings: RunSettings, *needed: Model) -> None:
        """The pipeline refuses too, but Artemis can show its users only what is refused at once."""
        for model in needed:
            endpoint = self._service.settings.endpoints.get(model)
            if settings.is_local_only and endpoint and not endpoint.local:
                raise not_local(model)

    async def accept(self, unpacked: Unpacked, is_leased: bool) -> None:
        """From here on, the run hears of its outcome by callback, also if it cannot start."""
        settings, unit = unpacked.job.settings, unpacked.job.pyris_lecture_unit
        wants_transcript = bool(unit.video_link) and not unpacked.is_aligned
        recipient = settings.recipient(
            unit.lecture_unit_id, is_leased=is_leased, wants_transcript=wants_transcript
        )
        order = Order(
            unit.key(settings.artemis_base_url),
            urgency=Urgency.ARTEMIS,
            request_id=f"artemis {unpacked.digest}",
            force=unit.force_reingest,
            fingerprint=unit.content_fingerprint,
            metadata=unit.metadata,
            has_all_names=True,
            version=unit.attachment_version,
            language=unit.course_language,
            is_local_only=settings.is_local_only,
        )
        try:
            files = ((DECK, unpacked.deck), (TRANSCRIPT, unpacked.transcript))
            sources = [await self._stored(order, name, path) for name, path in files if path]
            sources += (
                [Source(VIDEO, url=unit.video_link, is_never_text=True)] if unpacked.needs_video else []
            )
            if not sources:
                raise IngestError(Reason.NO_INGESTIBLE_CONTENT, "The unit has no PDF, video or transcript.")
            await self._service.admission.admit(order, sources, recipient)
        except LedgerUnavailable:
            raise
        except IngestError as error:
            await self._service.ledger.write(callbacks.refuse, recipient, error.failure)

    async def _stored(self, order: Order, name: str, path: Path) -> Source:
        async def pieces() -> AsyncIterator[bytes]:
            with path.open("rb") as file:
                while piece := await blocking(file.read, 4 * MIB):
                    yield piece

        sha256, _ = await self._service.blobs.put(order.unit.tenant, pieces())
        return Source(name, sha256, is_never_text=True)
