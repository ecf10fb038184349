"""Embeds single texts, and makes sure that the model is the one that filled the index."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.report import Report
from ingest_service.index.base import Index
from ingest_service.index.shared import SharedIndex
from ingest_service.infer.base import ModelCard, Models

FACT = "embedder"
SAMPLES = 3
SAME_VECTOR = 0.98
RECHECK_SECONDS = 60  # health checks ask all the time, and an endpoint charges for each text
# A query's mean cosine with these shows what this model gives to texts that have nothing in common.
UNRELATED = (
    "The train to the coast leaves every hour from the second platform.",
    "Der Ausschuss vertagte die Entscheidung auf das nächste Frühjahr.",
    "Simmer the onions in butter until they are soft.",
    "Overview\n- Motivation\n- Definitions\n- Examples",
    "Die Mannschaft gewann das Spiel kurz vor dem Ende.",
    "The painter's late works hang in the city museum.",
    "Prices rose by 3.2% in the second quarter.",
    "Les feuilles de cet arbre tombent en automne.",
)
MOST_BACKGROUND = 0.95


@dataclass(frozen=True)
class QueryVector:
    values: bytes
    background: float  # its cosine with unrelated texts


class Embedder:
    def __init__(self, models: Models, index: Index, shared: SharedIndex) -> None:
        self._models = models
        self._index = index
        self._shared = shared
        self._recorded: str | None = None
        self._unrelated: NDArray[np.float32] | None = None
        self._mismatches: dict[str, tuple[float, str]] = {}  # by model: until when, and why

    async def card(self, *, urgent: bool = False) -> ModelCard:
        """Return the model's card, or refuse another model: mixed vectors would give wrong results."""
        card = await self._models.card(Model.EMBED, urgent=urgent)
        name = card.parameters.get("source", "an unnamed model")
        self._recorded = self._recorded or await self._index.fact(FACT)
        if self._recorded is None:
            await self._compare_with_stored(card, name, urgent)
            self._recorded = str(await self._index.fact(FACT, f"{card.identity} {name}"))
        identity, _, recorded_name = self._recorded.partition(" ")
        if identity != card.identity:
            raise _mismatch(f"{recorded_name} (model {identity})", f"{name} (model {card.identity})")
        return card

    async def embed(
        self, passage: str, *, report: Report | None = None, is_local_only: bool = False
    ) -> bytes:
        card = await self.card()
        card.require_allowed(is_local_only)
        (vector,) = await self._models.infer(card, [card.as_passage(passage)], report=report)
        return vector

    async def embed_query(self, query: str) -> QueryVector:
        """Embed a search's text, ahead of all ingestion."""
        card = await self.card(urgent=True)
        (values,) = await self._models.infer(card, [card.as_query(query)], urgent=True)
        if self._unrelated is None:
            self._unrelated = (await self._embed_now(card, UNRELATED)).mean(axis=0)
        background = float(self._unrelated @ np.frombuffer(values, np.float32))
        return QueryVector(values, min(background, MOST_BACKGROUND))

    async def cosines(self, query: QueryVector, passages: Sequence[str]) -> list[float]:
        vectors = await self._embed_now(await self.card(urgent=True), passages)
        return (vectors @ np.frombuffer(query.values, np.float32)).tolist()

    async def _embed_now(self, card: ModelCard, passages: Sequence[str]) -> NDArray[np.float32]:
        outputs = []
        for start in range(0, len(passages), card.batch_size):
            batch = [card.as_passage(text) for text in passages[start : start + card.batch_size]]
            outputs += await self._models.infer(card, batch, urgent=True)
        return np.frombuffer(b"".join(outputs), np.float32).reshape(len(passages), -1)

    async def _compare_with_stored(self, card: ModelCard, name: str, urgent: bool) -> None:
        """Refuse a model that does not give the stored vectors. Other writers record no model's name."""
        if self._mismatches.get(card.identity, (0, None))[0] < time.monotonic():
            for text, stored in await self._shared.sample_vectors(SAMPLES):
                (output,) = await self._models.infer(card, [card.as_passage(text)], urgent=urgent)
                if cause := _difference(np.frombuffer(output, np.float32), np.frombuffer(stored, np.float32)):
                    self._mismatches[card.identity] = (time.monotonic() + RECHECK_SECONDS, cause)
                    break
            else:
                return
        raise _mismatch(f"another model ({self._mismatches[card.identity][1]})", name)


def _difference(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> str:
    if len(ours) != len(theirs):
        return f"its vectors have {len(theirs)} dimensions, and ours {len(ours)}"
    cosine = ours @ theirs / np.linalg.norm(theirs)
    return (
        "" if cosine >= SAME_VECTOR else f"our vector of a stored text has a cosine of {cosine:.2f} with its"
    )


def _mismatch(filled_by: str, offered: str) -> IngestError:
    return IngestError(
        Reason.INDEX_MISMATCH,
        f"The index was filled by {filled_by}, but the service embeds with {offered}. Name the former in "
        "LECTURE_INGEST_EMBED_MODEL or LECTURE_INGEST_EMBED_ENDPOINT, or move to an empty index with "
        "`lecture-ingest reindex`.",
    )
