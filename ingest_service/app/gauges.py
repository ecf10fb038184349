"""Metrics that are read at each scrape. Those from the ledger are the same on every replica."""

from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily

from ingest_service.artemis import outbox
from ingest_service.domain.errors import LedgerUnavailable
from ingest_service.domain.job import UNFINISHED, State
from ingest_service.ledger import jobs, replicas
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.observe.health import Health
from ingest_service.observe.metrics import PREFIX
from ingest_service.settings import Settings


async def gauges(settings: Settings, ledger: Ledger, health: Health) -> list[GaugeMetricFamily]:
    """Read the gauges. Those of a ledger that is down are left out: a scaler would take 0 for no work."""
    parts = GaugeMetricFamily(f"{PREFIX}part_up", "Whether this replica reaches a part", labels=["part"])
    for part, problem in health.problems.items():
        parts.add_metric([part], not problem)
    with suppress(LedgerUnavailable):
        return [parts, *await ledger.read(_from_ledger, settings)]
    return [parts]


def _from_ledger(tx: Transaction, settings: Settings) -> list[GaugeMetricFamily]:
    backlogs = {state: jobs.backlog(tx, state) for state in UNFINISHED}
    by_state = GaugeMetricFamily(f"{PREFIX}jobs", "Unfinished jobs", labels=["state"])
    for state, backlog in backlogs.items():
        by_state.add_metric([state], backlog.jobs)
    # A job that was failed for its deadline counts for as long as it holds its slot.
    overdue = [job for job in jobs.in_slots(tx) if (job.deadline_at or tx.now) < tx.now]
    values = [
        ("backlog_pages", "Pages that the models have yet to do", sum(it.pages for it in backlogs.values())),
        (
            "backlog_audio_seconds",
            "Sound yet to be transcribed",
            sum(it.audio_seconds for it in backlogs.values()),
        ),
        (
            "oldest_queued_seconds",
            "The longest present wait for a slot",
            backlogs[State.QUEUED].oldest_seconds,
        ),
        ("jobs_overdue", "Jobs that are running past their deadline", len(overdue)),
        (
            "slots",
            "Jobs that the living workers can run at once",
            sum(replicas.alive(tx, settings.dead_seconds).values()),
        ),
        (
            "oldest_callback_seconds",
            "Age of the oldest outcome that Artemis has not taken",
            outbox.oldest_outcome_seconds(tx),
        ),
    ]
    return [by_state, *(GaugeMetricFamily(PREFIX + name, meaning, value) for name, meaning, value in values)]
