"""A job's opened sources, each in its role, and the models that they need."""

import hashlib
import json
from dataclasses import dataclass

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import PIPELINE_VERSION
from ingest_service.pipeline.run import Run
from ingest_service.read.formats.base import Draws
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened


@dataclass(frozen=True)
class Sources:
    files: list[Opened]
    stored_transcript: Transcript | None = None  # in a reread, in place of the recording

    @property
    def deck(self) -> Opened | None:
        return next((it for it in self.files if it.probe.kind in (Kind.DECK, Kind.DOCUMENT)), None)

    @property
    def speech(self) -> Opened | None:
        """Return the given transcript, or else the recording with sound."""
        given = (it for it in self.files if it.probe.kind is Kind.TRANSCRIPT)
        return next(given, next((it for it in self.files if it.probe.has_sound), None))

    @property
    def film(self) -> Opened | None:
        """Return the video, if the deck's pages can be drawn as the audience saw them."""
        films = (it for it in self.files if it.probe.has_film)
        return next(films, None) if self.deck and self.deck.probe.draws is Draws.PAGES else None

    @property
    def models(self) -> list[Model]:
        """List the models needed besides the embedder. The vision model may also write summaries."""
        is_seen = self.deck and self.deck.probe.draws is not Draws.NOTHING
        is_heard = self.speech and self.speech.probe.has_sound
        return [Model.DESCRIBE, *([Model.OCR] if is_seen else []), *([Model.TRANSCRIBE] if is_heard else [])]


@dataclass(frozen=True)
class Plan:
    run: Run
    sources: Sources

    @property
    def signature(self) -> str:
        """Hash all that the content depends on. Equal signatures mean equal content."""
        order = self.run.job.order
        parts = [
            PIPELINE_VERSION,
            (order.fingerprint, order.version, order.language),
            sorted((it.source.sha256, it.source.with_notes, repr(it.probe)) for it in self.sources.files),
            sorted(card.identity for card in self.run.cards.values()),
        ]
        if self.sources.stored_transcript:  # the files say nothing of it, so no upload may look equal
            parts.append("reread")
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
