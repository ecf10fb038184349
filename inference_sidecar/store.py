"""The models of one sidecar on the disk: which there are, and fetching each one once."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

from inference_sidecar import repository
from inference_sidecar.contract import NO_TELEMETRY, Model, SidecarError
from inference_sidecar.profiles import Profile

logger = logging.getLogger(__name__)

MEGABYTE = 1_000_000
LOG_SECONDS = 10


@dataclass
class Download:
    """In megabytes. A model may consist of several checkpoints, so the total can grow."""

    done: int = 0
    total: int = 0


class ModelStore:
    def __init__(
        self,
        template: Path,
        folder: Path,
        profile: Profile,
        sources: Mapping[Model, str],
        without: Collection[Model],
    ) -> None:
        self._folder = folder
        self.models = repository.lay_out(template, folder, profile, sources, without)
        self.downloads = {model: Download() for model in self.models}
        self.configs: dict[Model, Any] = {}  # of the models that are fetched

    async def fetch(self, model: Model) -> None:
        """Download a model's weights unless they are here, and note its final configuration."""
        folder = self._folder / model
        if source := repository.parameters_of(repository.read_config(folder)).get("source"):
            await self._download(model, source)
        self.configs[model] = repository.read_config(folder)

    async def _download(self, model: Model, source: str) -> None:
        """Run it in a process, since the hub's client cannot be cancelled."""
        self.downloads[model] = download = Download()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "inference_sidecar.download", self._folder / model),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=os.environ | NO_TELEMETRY,
            start_new_session=True,
        )
        assert process.stdout
        assert process.stderr
        try:
            _, complaints = await asyncio.gather(
                _follow(process.stdout, download, model), process.stderr.read()
            )
            await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
        if process.returncode:
            cause = complaints.decode(errors="replace").strip().rpartition("\n")[2][:500]
            raise SidecarError(f"The {model} model ({source}) could not be fetched: {cause}")


async def _follow(lines: asyncio.StreamReader, download: Download, model: Model) -> None:
    finished = latest = 0  # of the checkpoints before this one, and of this one
    log_at = 0.0
    async for line in lines:
        done, total = (int(number) // MEGABYTE for number in line.split())
        if done < latest:
            finished = download.total
        latest, download.done, download.total = done, finished + done, finished + total
        if total and time.monotonic() >= log_at:
            logger.info("Downloading the %s model: %d of %d MB", model, download.done, download.total)
            log_at = time.monotonic() + LOG_SECONDS
    download.done = download.total
