"""The embedding model, held to be the one that filled the index."""

import numpy as np

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.index.base import Index
from ingest_service.infer.base import ModelCard, Models

FACT = "embedder"
SAMPLES = 3
SAME_VECTOR = 0.98


class Embedder:
    def __init__(self, models: Models, index: Index) -> None:
        self._models = models
        self._index = index
        self._recorded: str | None = None

    async def card(self, *, urgent: bool = False) -> ModelCard:
        """Refuses another model: mixed vectors would give wrong results and no error."""
        card = await self._models.card(Model.EMBED, urgent=urgent)
        name = card.parameters.get("source", "an unnamed model")
        self._recorded = self._recorded or await self._index.fact(FACT)
        if self._recorded is None:
            await self._compare_with_stored(card, name)
            self._recorded = str(await self._index.fact(FACT, f"{card.identity} {name}"))
        identity, _, recorded_name = self._recorded.partition(" ")
        if identity != card.identity:
            raise _mismatch(f"{recorded_name} (model {identity})", f"{name} (model {card.identity})")
        return card

    async def embed(self, text: str, *, urgent: bool = False) -> bytes:
        card = await self.card(urgent=urgent)
        (vector,) = await self._models.infer(card, [text.encode()], urgent=urgent)
        return vector

    async def _compare_with_stored(self, card: ModelCard, name: str) -> None:
        """Iris records no model, so see whether ours gives the vectors that it stored."""
        for text, stored in await self._index.inherited_vectors(SAMPLES):
            (output,) = await self._models.infer(card, [text.encode()])
            ours, theirs = np.frombuffer(output, np.float32), np.frombuffer(stored, np.float32)
            if len(ours) != len(theirs) or ours @ theirs < SAME_VECTOR * np.linalg.norm(theirs):
                raise _mismatch(f"another model, with {len(theirs)} dimensions", name)


def _mismatch(filled_by: str, offered: str) -> IngestError:
    return IngestError(
        Reason.INDEX_MISMATCH,
        f"The index was filled by {filled_by}, but the sidecar embeds with {offered}. "
        "Set LECTURE_INGEST_EMBED_MODEL to the former, or run `lecture-ingest reindex`.",
    )
