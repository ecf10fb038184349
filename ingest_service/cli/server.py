"""The commands that open the stores or start a sidecar."""

import asyncio
import ctypes
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily

from inference_sidecar.contract import NO_TELEMETRY
from ingest_service.cli.configuration import load_settings
from ingest_service.domain.errors import IngestError
from ingest_service.observe import logs, traces
from ingest_service.observe.metrics import PREFIX
from ingest_service.settings import Settings

logger = logging.getLogger(__name__)

STOP_SECONDS = 25
M_MMAP_THRESHOLD = -3


def run(options: Namespace) -> int:
    os.environ.update(NO_TELEMETRY)
    # Left to itself, glibc keeps freed windows of audio and pieces of uploads, in every thread's arena.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 512 << 10)
    command = {"serve": serve, "sidecar": sidecar, "reindex": reindex}[options.command]
    try:
        settings = load_settings(options)
        logs.configure(as_json=settings.log_format == "json")
        traces.export_if_configured()
        asyncio.run(_until_signal(command, settings))
    except (IngestError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except asyncio.CancelledError:
        return int(command is reindex)
    return 0


async def _until_signal(command: Callable[[Settings], Awaitable[None]], settings: Settings) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop() -> None:
        if not task.cancelling():
            logger.info("Stopping")
            signal.alarm(STOP_SECONDS)  # with the ledger down, handing over could wait for ever
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
    await command(settings)


async def serve(settings: Settings) -> None:
    from ingest_service.app.replica import served

    if settings.needs_sidecar and not settings.sidecar:
        logger.info("Starting the sidecar")
    async with served(settings) as serving:
        if serving.http_address:
            logger.info("HTTP%s on %s", " and the console" if settings.console else "", serving.http_address)
        print(f"Ready on {serving.grpc_address}", flush=True)
        await _until_cancelled()


async def sidecar(settings: Settings) -> None:
    from ingest_service.app.folder import process_folder
    from ingest_service.app.sidecar import running, supervisor_for
    from ingest_service.web.monitor import monitored

    async def collect() -> list[CounterMetricFamily]:
        return [CounterMetricFamily(f"{PREFIX}sidecar_restarts", "Deaths of Triton", supervisor.restarts)]

    with process_folder(settings, shared=True, kind="sidecars") as folder:
        supervisor = supervisor_for(settings, folder, is_alone=True)
        async with monitored(settings, lambda: supervisor.is_ready, collect), running(supervisor):
            print(f"Ready on {supervisor.address}", flush=True)
            await _until_cancelled()


async def reindex(settings: Settings) -> None:
    from ingest_service.app.reindex import move_units
    from ingest_service.cli.bars import Bars

    with Bars() as bars:
        report = await move_units(settings, lambda done, total: bars.set("reindex", done, total))
    print(f"Reindexed with {report.model_calls} model calls and {report.reused} results reused.")


async def _until_cancelled() -> None:
    """Wait for a signal to stop, or for a background task to fail. An orderly exit follows."""
    with suppress(asyncio.CancelledError):
        await asyncio.Event().wait()
    signal.alarm(STOP_SECONDS)
