"""Models as the rest of the service sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from inference_sidecar.contract import Model


@dataclass(frozen=True)
class ModelCard:
    model: Model
    identity: str
    batch_size: int
    parameters: Mapping[str, str]


class Models(Protocol):
    """Cancelling a call stops the model's work on it. An `urgent` call goes first and never waits
    for a sidecar that is down."""

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard: ...

    async def infer(
        self, card: ModelCard, inputs: Sequence[bytes], *, label: str = "", urgent: bool = False
    ) -> list[bytes]:
        """One output for each input, from exactly the model that the card describes."""
