"""OpenTelemetry spans, which cost nothing and go nowhere until an operator names a collector."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ingest_service.domain.errors import IngestError
from ingest_service.domain.report import Interval, Progress, Report
from ingest_service.observe import metrics

HEADER = "traceparent"
COLLECTOR_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

_tracer = trace.get_tracer("lecture-ingest")
_propagator = TraceContextTextMapPropagator()


def export_if_configured() -> None:
    if any(map(os.environ.get, COLLECTOR_VARIABLES)):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        os.environ.setdefault("OTEL_SERVICE_NAME", "lecture-ingest")
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)


def traceparent() -> str:
    """Return the current span's traceparent, so that another replica can continue the trace."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier.get(HEADER, "")


@contextmanager
def span(name: str, parent: str | None = None, **attributes: str | int) -> Iterator[None]:
    """Open a span under the current one, or under the traceparent `parent`, which may be empty."""
    outer = context.get_current()
    within = outer if parent is None else _propagator.extract({HEADER: parent}, context.Context())
    started = _tracer.start_span(name, within, attributes=attributes)
    context.attach(trace.set_span_in_context(started, within))
    try:
        yield
    except asyncio.CancelledError:
        started.set_attribute("cancelled", True)
        raise
    except Exception as error:  # its text could hold anything
        kind = error.reason if isinstance(error, IngestError) else type(error).__name__
        started.set_status(trace.StatusCode.ERROR, kind)
        raise
    finally:
        context.attach(outer)  # `detach` fails if another task closes an abandoned stream
        started.end()


@contextmanager
def call(name: str, parent: str) -> Iterator[None]:
    with span(name, parent), metrics.call_seconds.labels(name).time():
        yield


@contextmanager
def stage(report: Report, name: str) -> Iterator[Progress]:
    progress = report.stages.setdefault(name, Progress())
    progress.intervals.append(interval := Interval(time.time()))
    try:
        with span(name):
            yield progress
    finally:
        interval.end = time.time()
