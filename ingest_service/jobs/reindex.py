"""Writes every stored unit to the configured index, with the configured embedding model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import Content
from ingest_service.domain.report import Report
from ingest_service.embedder import Embedder
from ingest_service.infer.base import ModelCard
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.locks import UnitLocks
from ingest_service.ledger.units import UnitRecord
from ingest_service.pipeline.lecture import Pipeline
from ingest_service.publish.publisher import Publisher

RETRY_SECONDS = 30


def require_allowed(card: ModelCard, records: Sequence[UnitRecord]) -> None:
    """Raise if the embedder is not local, and any of these units or FAQs must stay local."""
    local = [record.unit for record in records if record.is_local_only]
    if local and not card.is_local:
        courses = sorted({f"{unit.course_id} of {unit.tenant}" for unit in local})
        raise IngestError(
            Reason.MODEL_NOT_LOCAL,
            f"{len(local)} units or FAQs allow only local AI (course {', '.join(courses[:5])}), and the "
            "embed endpoint is not marked local. Nothing was changed. Delete them, or use a local model.",
        )


async def reindex(
    ledger: Ledger,
    locks: UnitLocks,
    pipeline: Pipeline,
    embedder: Embedder,
    publisher: Publisher,
    on_unit: Callable[[int, int], None],
) -> Report:
    """Publish each unit again from the ledger. Passages are embedded only if the model is new."""
    card, report = await embedder.card(), Report()
    records = await ledger.read(units.all_live)
    for done, record in enumerate(records, 1):
        live = await ledger.read(units.live_lecture, record.unit)
        assert live, "nothing else runs meanwhile"
        lecture = live[1]
        if record.live_job:
            job = await ledger.read(jobs.get, record.live_job)
            job = replace(job, order=replace(job.order, is_local_only=record.is_local_only))
            content = await pipeline.embedded_anew(job, report, lecture, card)
        else:  # an FAQ
            vector = await embedder.embed(lecture.passages[0].text, is_local_only=record.is_local_only)
            content = Content(lecture, vector)
            report.model_calls += 1
        write = partial(publisher.publish, content=content)
        await publisher.locked(partial(locks.hold, record.unit), write, RETRY_SECONDS)
        on_unit(done, len(records))
    return report
