"""What this process counts. No label names a tenant, so a scrape needs no token."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from inference_sidecar.contract import Model
from ingest_service.domain.errors import Reason
from ingest_service.domain.job import State
from ingest_service.domain.report import STAGES

PREFIX = "lecture_ingest_"
BRIEF = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 5, 15, 60)
LONG = (0.1, 0.3, 1, 3, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600)

disable_created_metrics()  # type: ignore[no-untyped-call]

call_seconds = Histogram(f"{PREFIX}call_seconds", "Time of an RPC or a route", ["call"], buckets=BRIEF)
rejections = Counter(f"{PREFIX}rejections", "Calls that were refused", ["reason"])
searches = Counter(f"{PREFIX}searches", "Searches, by what they could match", ["mode"])

jobs_ended = Counter(f"{PREFIX}jobs_ended", "Jobs that reached a final state", ["state", "reason"])
queue_seconds = Histogram(f"{PREFIX}queue_seconds", "A successful job's wait for a slot", buckets=LONG)
job_seconds = Histogram(f"{PREFIX}job_seconds", "A successful job's time from its start", buckets=LONG)
stage_seconds = Histogram(f"{PREFIX}stage_seconds", "Its time in each stage", ["stage"], buckets=LONG)
abort_seconds = Histogram(
    f"{PREFIX}abort_seconds", "From a supersession or a cancel until the job has stopped", buckets=BRIEF
)

model_inputs = Counter(f"{PREFIX}model_inputs", "Inputs that were computed or reused", ["model", "outcome"])
model_seconds = Histogram(f"{PREFIX}model_seconds", "Time of a model call", ["model"], buckets=BRIEF)
sidecars = Gauge(f"{PREFIX}sidecars", "Ready sidecars that this replica knows")
calls_waiting = Gauge(f"{PREFIX}calls_waiting", "Model calls that wait for a sidecar or an endpoint")

# Prometheus sees no increase in a series that begins at 1.
for reason in Reason:
    rejections.labels(reason)
    jobs_ended.labels(State.FAILED, reason)
for state in (State.SUCCEEDED, State.SUPERSEDED, State.CANCELLED):
    jobs_ended.labels(state, "")
for stage in STAGES:
    stage_seconds.labels(stage)
for mode in ("hybrid", "keywords"):
    searches.labels(mode)
for model in Model:
    model_seconds.labels(model)
    for outcome in ("computed", "reused"):
        model_inputs.labels(model, outcome)
