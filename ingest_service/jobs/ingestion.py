"""What one attempt at a job does: prepare everything, then publish under the guard."""

from dataclasses import replace
from functools import partial

from inference_sidecar.contract import Model
from ingest_service.domain.events import LecturePublished
from ingest_service.domain.job import Job, State
from ingest_service.domain.lecture import Content, Lecture
from ingest_service.domain.report import Report
from ingest_service.embedder import Embedder
from ingest_service.jobs.visibility import HiddenSlides, Outcome
from ingest_service.ledger import hidden_slides, jobs, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.locks import Permit, UnitLocks
from ingest_service.observe import traces
from ingest_service.pipeline.lecture import Pipeline
from ingest_service.publish.guard import guard, require_owner
from ingest_service.publish.publisher import Publisher, retry_index


class Ingestion:
    def __init__(
        self,
        ledger: Ledger,
        locks: UnitLocks,
        pipeline: Pipeline,
        embedder: Embedder,
        publisher: Publisher,
        hidden: HiddenSlides,
        retry_seconds: float,
    ) -> None:
        self._ledger = ledger
        self._locks = locks
        self._pipeline = pipeline
        self._embedder = embedder
        self._publisher = publisher
        self._hidden = hidden
        self._retry_seconds = retry_seconds

    async def run(self, job: Job, report: Report) -> None:
        await self._pipeline.until_ready(Model.EMBED, report)
        embedder = await retry_index(self._embedder.card, self._retry_seconds)
        async with self._pipeline.planned(job, report, embedder) as plan:
            # Only the owner changes a unit's content, so what is live now stays so until we publish.
            live = await self._ledger.read(units.signature, job.unit)
            if live == plan.signature and not job.order.force:
                write = partial(self._confirm, job, report)
            else:
                content = await self._pipeline.content(plan)
                write = partial(self._publish, job, report, content, plan.signature)
        await self._publisher.locked(partial(guard, self._locks, job), write, self._retry_seconds)

    async def _publish(
        self, job: Job, report: Report, content: Content, signature: str, permit: Permit
    ) -> None:
        with traces.stage(report, "publish") as progress:
            progress.total = len(content.lecture.passages)
            await self._publisher.require_room(permit, content)
            record, old_rows = await self._publisher.list_rows(permit)
            hidden = await self._carried(job, report, content.lecture)
            if hidden:
                record = replace(record, settings=replace(record.settings, visibility=hidden.visibility))

            def commit(tx: Transaction) -> None:
                progress.done = progress.total
                _succeed(tx, job, report, content.lecture, hidden)
                units.set_live_job(tx, job.unit, job.id, signature)

            # New content takes the base URL as its caller spelt it.
            await self._publisher.replace(permit, replace(record, unit=job.unit), old_rows, content, commit)

    async def _confirm(self, job: Job, report: Report, permit: Permit) -> None:
        """End a job whose content is live already, after making sure that the index has all of it."""
        report.unchanged = not await self._publisher.reconcile(permit)
        hidden = await self._carried(job, report, None)

        def commit(tx: Transaction) -> bool:
            live = units.live_lecture(tx, job.unit)
            return _succeed(tx, job, report, live[1] if live else Lecture(), hidden)

        if await permit.fenced(commit):
            await self._publisher.reconcile(permit)

    async def _carried(self, job: Job, report: Report, lecture: Lecture | None) -> Outcome | None:
        """Carry the unit's hidden slides to an upload. A reread has the same pages, so they stay."""
        return None if job.order.is_reread else await self._hidden.carried_to(job, report, lecture)


def _succeed(tx: Transaction, job: Job, report: Report, lecture: Lecture, hidden: Outcome | None) -> bool:
    """Record the job's success. Return whether it changed the unit's names or visibility."""
    require_owner(tx, job)
    record, notes = units.for_update(tx, job.unit), hidden.notes if hidden else []
    report.warnings = [*lecture.warnings, *notes]
    report.display_numbers = list(lecture.citation_numbers.values())
    jobs.change(tx, job.id, report=report)
    names = [source.name for source in job.order.sources]
    units.change(tx, job.unit, is_local_only=job.order.is_local_only, source_names=names)
    tx.emit(LecturePublished(job.id, lecture))
    jobs.end(tx, job.id, State.SUCCEEDED, why="with nothing changed" if report.unchanged else "")
    if brought := record.owner_metadata:
        metadata = brought if job.order.has_all_names else brought.over(record.settings.names)
        if metadata != record.settings.names:
            units.change(tx, job.unit, settings=replace(record.settings, metadata=metadata))
    if hidden:
        hidden_slides.save(tx, job.unit, hidden.hiding, hidden.visibility, is_foreign=False)
    if has_changed := units.for_update(tx, job.unit).settings != record.settings:
        units.check_soon(tx, job.unit)
    return has_changed
