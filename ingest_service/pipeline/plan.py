"""A job's sources at hand, each in its role."""

import hashlib
import json
from dataclasses import dataclass

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import PIPELINE_VERSION
from ingest_service.pipeline.run import Run
from ingest_service.read.formats.base import Draws
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened


@dataclass(frozen=True)
class Sources:
    files: list[Opened]

    @property
    def deck(self) -> Opened | None:
        return next((it for it in self.files if it.probe.kind in (Kind.DECK, Kind.DOCUMENT)), None)

    @property
    def speech(self) -> Opened | None:
        """A transcript takes the place of recognition."""
        given = (it for it in self.files if it.probe.kind is Kind.TRANSCRIPT)
        return next(given, next((it for it in self.files if it.probe.has_sound), None))

    @property
    def film(self) -> Opened | None:
        """Of use only with a deck whose pages can be drawn as the audience saw them."""
        films = (it for it in self.files if it.probe.has_film)
        return next(films, None) if self.deck and self.deck.probe.draws is Draws.PAGES else None

    @property
    def models(self) -> list[Model]:
        """Besides the embedder. The vision model may also write summaries."""
        is_seen = self.deck and self.deck.probe.draws is not Draws.NOTHING
        is_heard = self.speech and self.speech.probe.has_sound
        return [Model.DESCRIBE, *([Model.OCR] if is_seen else []), *([Model.TRANSCRIBE] if is_heard else [])]


@dataclass(frozen=True)
class Plan:
    run: Run
    sources: Sources

    @property
    def signature(self) -> str:
        """Equal signatures mean equal content."""
        order = self.run.job.order
        parts = [
            PIPELINE_VERSION,
            (order.fingerprint, order.version, order.language),
            sorted((file.source.sha256, file.source.with_notes) for file in self.sources.files),
            sorted(card.identity for card in self.run.cards.values()),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
