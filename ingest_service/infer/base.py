"""Models as the rest of the service sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.report import Report

FAILURES = {
    Model.DESCRIBE: Reason.SLIDE_VISION_FAILED,
    Model.OCR: Reason.SLIDE_VISION_FAILED,
    Model.TRANSCRIBE: Reason.TRANSCRIPTION_FAILED,
    Model.EMBED: Reason.EMBEDDING_FAILED,
    Model.RERANK: Reason.SIDECAR_UNAVAILABLE,  # no job and no search fails for it
}
TRIES = 3
URGENT_SECONDS = 5


@dataclass(frozen=True)
class ModelCard:
    """What a server says of a model. `identity` changes whenever its results could."""

    model: Model
    identity: str
    batch_size: int
    parameters: Mapping[str, str]
    is_local: bool = True

    def require_allowed(self, is_local_only: bool) -> None:
        """Raise if content that must stay local would go to an endpoint that is not marked local."""
        if is_local_only and not self.is_local:
            raise IngestError(
                Reason.MODEL_NOT_LOCAL,
                f"This course allows only local AI, and the {self.model} endpoint is not marked local. "
                "Allow cloud AI for the course, or give the service a local model.",
            )

    def as_query(self, text: str) -> bytes:
        """Return the embedder's input for a text that is searched for."""
        return f"{self.parameters.get('query_prompt', '')}{text}".encode()

    def as_passage(self, text: str) -> bytes:
        """Return the embedder's input for a text that is to be found."""
        return f"{self.parameters.get('passage_prompt', '')}{text}".encode()


class Models(Protocol):
    """Runs the models, wherever they are.

    Cancelling a call stops the model's work on it. An `urgent` call goes first, and never waits for a
    sidecar that is down.
    """

    def hosts(self, model: Model) -> int:
        """Return how many servers have the model ready."""
        return 1

    async def check(self) -> None:
        """Raise unless a sidecar answers, where one is used. This loads no model."""
        return

    async def prepare(self, model: Model, report: Report) -> bool:
        """Wait until a model's card is at hand, showing why in `report`. Return False if there is no such
        model."""
        return True

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard: ...

    async def infer(
        self,
        card: ModelCard,
        inputs: Sequence[bytes],
        *,
        label: str = "",
        urgent: bool = False,
        report: Report | None = None,
    ) -> list[bytes]:
        """Return one output for each input, from exactly the model that the card describes. Tokens are
        counted in `report`."""
