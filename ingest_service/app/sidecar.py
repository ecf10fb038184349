"""A local sidecar, as the settings ask for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from inference_sidecar.contract import Model, SidecarError
from inference_sidecar.supervisor import SidecarOptions, Supervisor
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.settings import Settings


def supervisor_for(settings: Settings, folder: Path, is_alone: bool = False) -> Supervisor:
    """Configure a sidecar. One that is alone is for others to call, and loads all its models first."""
    return Supervisor(
        SidecarOptions(
            directory=folder,
            host=settings.sidecar_host,
            port=settings.port,
            tls=settings.sidecar_tls,
            profile=settings.profile,
            device=settings.device,
            sources={
                model: source for model in Model if (source := getattr(settings, f"{model}_model", None))
            },
            repository=settings.model_repository,
            hang_seconds=settings.sidecar_hang_seconds,
            without=[*settings.endpoints, *map(Model, settings.skip_models)],
            on_demand=not is_alone,
            shows_log=is_alone,
        )
    )


@asynccontextmanager
async def running(supervisor: Supervisor) -> AsyncIterator[Supervisor]:
    try:
        async with supervisor.running():
            yield supervisor
    except SidecarError as error:
        raise IngestError(Reason.SIDECAR_UNAVAILABLE, str(error)) from error
