"""The sidecar that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from inference_sidecar.contract import Model
from inference_sidecar.supervisor import SidecarError, SidecarOptions, Supervisor
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.settings import Settings


@asynccontextmanager
async def sidecar_address(settings: Settings, corner: Path, port: int = 0) -> AsyncIterator[str]:
    """The named sidecar, or else a local one that is kept running for the length of the block."""
    if settings.sidecar:
        yield settings.sidecar
        return
    sources = {model: source for model in Model if (source := getattr(settings, f"{model}_model", None))}
    supervisor = Supervisor(
        SidecarOptions(
            corner,
            port,
            settings.profile,
            sources,
            settings.model_repository,
            settings.sidecar_hang_seconds,
            list(settings.endpoints),
        )
    )
    try:
        async with supervisor.running():
            yield supervisor.address
    except SidecarError as error:
        raise IngestError(Reason.SIDECAR_UNAVAILABLE, str(error)) from error
