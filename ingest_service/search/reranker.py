"""Has a cross-encoder read a search's best passages together with its query."""

import json
import logging
import re
from collections.abc import Sequence

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError
from ingest_service.infer.base import ModelCard, Models
from ingest_service.search.excerpts import Marker, best_start

logger = logging.getLogger(__name__)

CHARACTERS_PER_TOKEN = 2.75
LEAST_CHARACTERS = 100
NAME_CHARACTERS = 60
# They would use up the few tokens that a CPU can afford.
MARKUP = re.compile(r"```\w*|\*\*|-{3,}|[|$`#]|\\(?:math[a-z]+|text|left|right|boldsymbol)|^\s*- ", re.M)


class Reranker:
    """Any failure leaves the search as it is without this model."""

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def hosts(self) -> int:
        return max(1, self._models.hosts(Model.RERANK))

    async def card(self) -> ModelCard | None:
        try:
            return await self._models.card(Model.RERANK, urgent=True)
        except IngestError as error:  # a sidecar need not have one
            logger.debug("No reranker: %s", error)
            return None

    async def logits(
        self, card: ModelCard, query: str, marker: Marker, passages: Sequence[tuple[str, str]]
    ) -> list[float]:
        """Score passages, each given as its unit's name and its text. Return nothing on failure."""
        length = int(CHARACTERS_PER_TOKEN * int(card.parameters["max_tokens"]))
        texts = (
            (f"{name[:NAME_CHARACTERS]}: " if name else "") + _fitted(text, marker, length)
            for name, text in passages
        )
        pairs = [json.dumps([query, text]).encode() for text in texts]
        try:
            return [json.loads(output) for output in await self._models.infer(card, pairs, urgent=True)]
        except IngestError as error:
            logger.warning("A search was not reranked: %s", error)
            return []


def _fitted(text: str, marker: Marker, length: int) -> str:
    """Return the passage's first line, and the rest from where the query's words are."""
    title, _, rest = re.sub(r"[^\S\n]+", " ", MARKUP.sub(" ", text)).strip().partition("\n")
    if len(title) > length - LEAST_CHARACTERS:  # speech, or a paragraph
        title, rest = "", f"{title}\n{rest}"
    marks = marker.marks(f"{title}\n{rest}")
    in_title = {mark.word for mark in marks if mark.end <= len(title)}
    shift = len(title) + 1
    marks = [
        it._replace(start=it.start - shift, end=it.end - shift) for it in marks if it.word not in in_title
    ]
    rest = " ".join(rest[best_start(rest, marks, length - len(title)) :].split())
    return f"{title.strip()}. {rest}" if title else rest
