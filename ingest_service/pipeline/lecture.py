"""A job's sources to its finished content."""

import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from inference_sidecar.contract import Model
from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Job, Report, Source
from ingest_service.domain.lecture import PIPELINE_VERSION, Content, Lecture
from ingest_service.infer.base import ModelCard, Models
from ingest_service.infer.reuse import Results
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger
from ingest_service.pipeline.run import Run
from ingest_service.pipeline.slides import read_slides, understand_slides
from ingest_service.pipeline.speech import understand_speech
from ingest_service.read.download import download
from ingest_service.read.probe import Probe
from ingest_service.read.sources import Reader, check_kinds
from ingest_service.settings import Settings
from ingest_service.tasks import task_group

MODEL_FOR = {"deck": Model.DESCRIBE, "recording": Model.TRANSCRIBE}


@dataclass(frozen=True)
class File:
    source: Source
    path: Path
    probe: Probe


@dataclass(frozen=True)
class Plan:
    """A job with its files at hand and its models known."""

    run: Run
    files: dict[str, File]  # by kind

    @property
    def signature(self) -> str:
        """Equal signatures mean equal content."""
        parts = [
            PIPELINE_VERSION,
            self.run.job.order.fingerprint,
            sorted(file.source.sha256 for file in self.files.values()),
            sorted(card.identity for card in self.run.cards.values()),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Pipeline:
    def __init__(
        self, settings: Settings, ledger: Ledger, blobs: Blobs, reader: Reader, models: Models
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._blobs = blobs
        self._reader = reader
        self._models = models
        self._results = Results(models, ledger)

    @asynccontextmanager
    async def planned(self, job: Job, report: Report, embedder: ModelCard) -> AsyncIterator[Plan]:
        tenant = job.unit.tenant
        async with AsyncExitStack() as stack:
            files = []
            for source in job.order.sources:
                if source.url:
                    source = await self._fetch(job, source)
                path = await stack.enter_async_context(self._blobs.local_file(tenant, source))
                files.append(File(source, path, await self._reader.probe(tenant, source, path)))
            check_kinds([file.probe for file in files])
            needed = [MODEL_FOR[file.probe.kind] for file in files]
            cards = {Model.EMBED: embedder} | {model: await self._models.card(model) for model in needed}
            yield Plan(Run(job, report, cards, self._results), {file.probe.kind: file for file in files})

    async def content(self, plan: Plan) -> Content:
        run, reader = plan.run, self._reader
        deck, recording = plan.files.get("deck"), plan.files.get("recording")
        seen = heard = None
        async with task_group() as group:
            if deck:  # its text comes first, so that too much of it is refused before any model call
                name, limit = deck.source.name, self._settings.max_passages
                slides = await read_slides(run, reader, name, deck.path, deck.probe.length, limit)
                seen = group.create_task(understand_slides(run, reader, name, deck.path, slides))
            if recording:
                name, seconds = recording.source.name, recording.probe.length
                heard = group.create_task(understand_speech(run, reader, name, recording.path, seconds))
        shown, spoken = (task.result() if task else Lecture() for task in (seen, heard))
        lecture = replace(
            spoken,
            pages=shown.pages,
            passages=shown.passages + spoken.passages,
            warnings=shown.warnings + spoken.warnings,
            fingerprint=run.job.order.fingerprint,
        )
        if not lecture.passages:
            raise IngestError(
                Reason.NO_INGESTIBLE_CONTENT, f"{lecture.warnings[0]} Check the recording's sound."
            )
        return run.with_vectors(lecture)

    async def embedded_anew(self, job: Job, report: Report, lecture: Lecture, embedder: ModelCard) -> Content:
        run = Run(job, report, {Model.EMBED: embedder}, self._results)
        await run.embed(lecture.passages)
        return run.with_vectors(lecture)

    async def _fetch(self, job: Job, source: Source) -> Source:
        tenant, allowed = job.unit.tenant, self._settings.allowed_hosts
        async with aclosing(download(source.url, allowed, self._blobs.check_size)) as pieces:
            sha256, _ = await self._blobs.put(tenant, pieces)
        await self._ledger.write(artifacts.use_blob, job.id, artifacts.key_for(tenant, sha256))
        return Source(source.name, sha256)
