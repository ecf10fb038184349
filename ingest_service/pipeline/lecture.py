"""A job's sources to its finished content."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from inference_sidecar.contract import Model
from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, Reason, blamed_on
from ingest_service.domain.events import SpeechTranscribed
from ingest_service.domain.job import Job, Source
from ingest_service.domain.lecture import Content, Lecture
from ingest_service.domain.report import DeckFile, Report
from ingest_service.infer.base import FAILURES, ModelCard, Models
from ingest_service.infer.reuse import Results
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger
from ingest_service.pipeline import alignment
from ingest_service.pipeline.plan import Plan, Sources
from ingest_service.pipeline.run import Run
from ingest_service.pipeline.slides import read_layouts, understand_slides
from ingest_service.pipeline.speech import transcript_of
from ingest_service.pipeline.summaries import summarised
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.kinds import check_kinds, size_of
from ingest_service.read.links.fetch import Fetcher
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened, Reader
from ingest_service.settings import Settings
from ingest_service.tasks import task_group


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

    async def until_ready(self, model: Model, report: Report) -> None:
        """Wait until a model's card is at hand, and show why in the job's progress."""
        if not await self._models.prepare(model, report):
            raise IngestError(
                FAILURES[model],
                f"The sidecar has no {model} model. Give it the same model settings as the service.",
            )

    @asynccontextmanager
    async def planned(self, job: Job, report: Report, embedder: ModelCard) -> AsyncIterator[Plan]:
        tenant = job.unit.tenant
        async with AsyncExitStack() as stack:
            files, named = [], []
            for source in job.order.sources:
                parts = await self._fetch(job, source) if source.url else [source]
                for part in parts:
                    path = await stack.enter_async_context(self._blobs.local_file(tenant, part))
                    files.append(await self._reader.open(tenant, part, path))
                named.append((source, files[-len(parts)].probe))
            check_kinds(named, is_all=True)
            sources, report.size = Sources(files), size_of([file.probe for file in files])
            if (deck := sources.deck) and deck.probe.kind is Kind.DECK:
                report.deck = DeckFile(deck.source.sha256, deck.probe.format, deck.probe.length)
            needed = [model for model in sources.models if model not in self._settings.skip_models]
            cards = {Model.EMBED: embedder}
            for model in needed:
                if model is not Model.DESCRIBE:
                    await self.until_ready(model, report)
                elif not await self._models.prepare(model, report):  # the CPU profile has none
                    continue
                cards[model] = await self._models.card(model)
            describer = cards.get(Model.DESCRIBE)
            if job.order.is_local_only and describer and not describer.is_local and not sources.deck:
                del cards[Model.DESCRIBE]  # summaries can do without it
            for card in cards.values():  # before any of them is called
                card.require_allowed(job.order.is_local_only)
            yield Plan(Run(job, report, cards, self._results), sources)

    async def content(self, plan: Plan) -> Content:
        run, deck, speech, film = plan.run, plan.sources.deck, plan.sources.speech, plan.sources.film
        # The deck's text comes first, so that too much of it is refused before any model call.
        layouts = await read_layouts(run, self._reader, deck) if deck else []
        async with task_group() as group:
            seen = deck and group.create_task(understand_slides(run, deck, layouts))
            heard = speech and group.create_task(self._hear(run, speech))
            is_open = speech and not speech.probe.is_aligned
            watched = film and deck and is_open and group.create_task(alignment.watch(run, film, deck))
        lecture, order = seen.result() if seen else Lecture(), run.job.order
        lecture = replace(
            lecture,
            fingerprint=order.fingerprint,
            version=order.version,
            language=order.language or lecture.language,
        )
        if speech and heard:
            lecture = await alignment.aligned(
                run, lecture, heard.result(), watched.result() if watched else []
            )
            if not lecture.transcript:
                lecture = replace(
                    lecture, warnings=[*lecture.warnings, f"{speech.file.name} holds no speech."]
                )
        if not lecture.passages:
            name = plan.sources.files[0].file.name
            problem = (
                "holds no speech. Check the recording's sound."
                if speech
                else "holds no text. Check the file."
            )
            raise IngestError(Reason.NO_INGESTIBLE_CONTENT, f"{name} {problem}")
        return run.with_vectors(await summarised(run, lecture))

    async def embedded_anew(self, job: Job, report: Report, lecture: Lecture, embedder: ModelCard) -> Content:
        run = Run(job, report, {Model.EMBED: embedder}, self._results)
        await run.embed(lecture.passages)
        return run.with_vectors(lecture)

    async def _hear(self, run: Run, speech: Opened) -> Transcript:
        heard = await transcript_of(run, speech)
        if speech.probe.has_sound:
            event = SpeechTranscribed(run.job.id, heard.language, heard.segments)
            await self._ledger.write(lambda tx: tx.emit(event))
        return heard

    async def _fetch(self, job: Job, source: Source) -> list[Source]:
        tenant = job.unit.tenant

        async def store(pieces: AsyncIterable[bytes]) -> str:
            sha256, _ = await self._blobs.put(tenant, pieces)
            await self._ledger.write(artifacts.use_blob, job.id, artifacts.key_for(tenant, sha256))
            return sha256

        fetcher = Fetcher(
            self._reader.limits,
            self._settings.allowed_hosts,
            self._blobs.check_size,
            store,
            with_film=len(job.order.sources) > 1,
        )
        with blamed_on(source.name):
            return [replace(source, sha256=sha256, url="") for sha256 in await fetcher.fetch(source.url)]
