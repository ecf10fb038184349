"""Turns a job's sources into its finished content."""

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
from ingest_service.pipeline.decks import with_figures
from ingest_service.pipeline.plan import Plan, Sources
from ingest_service.pipeline.previews import store_previews
from ingest_service.pipeline.reread import StoredSources
from ingest_service.pipeline.run import Run
from ingest_service.pipeline.slides import read_layouts, understand_slides
from ingest_service.pipeline.speech import transcript_of
from ingest_service.pipeline.summaries import summarised
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.kinds import check_kinds, size_of
from ingest_service.read.links.fetch import Fetcher
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened, Reader
from ingest_service.read.stored import stored_files
from ingest_service.settings import Settings
from ingest_service.tasks import blocking, task_group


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
        self._stored = StoredSources(ledger, blobs, reader)

    async def until_ready(self, model: Model, report: Report) -> None:
        """Wait until a model's card is at hand, and show why in the job's progress."""
        if not await self._models.prepare(model, report):
            raise IngestError(
                FAILURES[model],
                f"The sidecar has no {model} model. Give it the same model settings as the service.",
            )

    @asynccontextmanager
    async def planned(self, job: Job, report: Report, embedder: ModelCard) -> AsyncIterator[Plan]:
        """Fetch and open the job's sources, and choose its models. The files last as long as the block."""
        async with AsyncExitStack() as stack:
            sources = await self._open(job, stack)
            report.size = size_of([file.probe for file in sources.files])
            if not job.order.is_reread:
                report.files = stored_files([(file.source, file.probe) for file in sources.files])
            if (deck := sources.deck) and deck.probe.kind is Kind.DECK:
                report.deck = DeckFile(deck.source.sha256, deck.probe.format, deck.probe.length)
            cards = {Model.EMBED: embedder} | await self._cards(job, report, sources)
            for card in cards.values():  # before any of them is called
                card.require_allowed(job.order.is_local_only)
            yield Plan(Run(job, report, cards, self._results), sources)

    async def content(self, plan: Plan) -> Content:
        """Read slides, speech and video side by side, then align, summarise and embed."""
        run, sources, order = plan.run, plan.sources, plan.run.job.order
        deck, speech, film = sources.deck, sources.speech, sources.film
        # The deck's text comes first, so that too much of it is refused before any model call.
        layouts = await read_layouts(run, self._reader, deck) if deck else []
        slides = hearing = matching = None
        async with task_group() as group:
            if deck:
                slides = group.create_task(understand_slides(run, deck, layouts))
            if deck and deck.probe.is_locked:
                group.create_task(store_previews(self._ledger, run.job, deck))
            if speech:
                hearing = group.create_task(self._transcribe(run, speech))
            if deck and film and speech and not speech.probe.is_aligned:
                matching = group.create_task(alignment.match_video(run, film, deck))
        lecture = await blocking(with_figures, slides.result(), layouts) if slides else Lecture()
        language = order.language or lecture.language
        lecture = replace(lecture, fingerprint=order.fingerprint, version=order.version, language=language)
        if transcript := hearing.result() if hearing else sources.stored_transcript:
            lecture = await alignment.aligned(run, lecture, transcript, matching.result() if matching else [])
        if speech and not lecture.transcript:
            lecture = replace(lecture, warnings=[*lecture.warnings, f"{speech.file.name} holds no speech."])
        if not any(passage.text for passage in lecture.passages):  # it would only empty the unit
            problem = "no speech. Check the recording's sound." if speech else "no text. Check the file."
            message = f"{order.sources[0].name} holds {problem} {' '.join(lecture.warnings) if deck else ''}"
            run.report.warnings = lecture.warnings if deck else []
            raise IngestError(Reason.NO_INGESTIBLE_CONTENT, message.strip())
        return run.with_vectors(await summarised(run, lecture))

    async def embedded_anew(self, job: Job, report: Report, lecture: Lecture, embedder: ModelCard) -> Content:
        """Give a stored lecture the vectors of this embedder."""
        run = Run(job, report, {Model.EMBED: embedder}, self._results)
        await run.embed(lecture.passages)
        return run.with_vectors(lecture)

    async def _open(self, job: Job, stack: AsyncExitStack) -> Sources:
        """Open the job's files until `stack` closes, and check that they go together."""
        tenant, wanted, stored_transcript = job.unit.tenant, job.order.sources, None
        if job.order.is_reread:
            wanted, stored_transcript = await self._stored.of(job)
        files, named = [], []
        for source in wanted:
            parts = await self._fetch(job, source) if source.url else [source]
            if source.film_sha256:
                parts.append(replace(source, sha256=source.film_sha256))
            for part in parts:
                path = await stack.enter_async_context(self._blobs.local_file(tenant, part))
                opened = await self._reader.open(tenant, part, path)
                file = await self._reader.prepared(tenant, part.sha256, opened.file, opened.probe.format)
                files.append(replace(opened, file=file))
            named.append((source, files[-len(parts)].probe))
        check_kinds(named, is_all=True)
        return Sources(files, stored_transcript)

    async def _cards(self, job: Job, report: Report, sources: Sources) -> dict[Model, ModelCard]:
        """Wait for the models that the sources need, besides the embedder, and return their cards."""
        cards = {}
        for model in sources.models:
            if model in self._settings.skip_models:
                continue
            if model is not Model.DESCRIBE:
                await self.until_ready(model, report)
            elif not await self._models.prepare(model, report):  # the CPU profile has none
                continue
            cards[model] = await self._models.card(model)
        describer = cards.get(Model.DESCRIBE)
        if job.order.is_local_only and describer and not describer.is_local and not sources.deck:
            del cards[Model.DESCRIBE]  # summaries can do without it
        return cards

    async def _transcribe(self, run: Run, speech: Opened) -> Transcript:
        heard = await transcript_of(run, speech)
        if speech.probe.has_sound:
            event = SpeechTranscribed(run.job.id, heard.language, heard.segments)
            await self._ledger.write(lambda tx: tx.emit(event))
        return heard

    async def _fetch(self, job: Job, source: Source) -> list[Source]:
        """Download a link into the file store. A stream may give its sound and its film apart."""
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
