"""The speech models, and which of them writes down a stretch of speech."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models.device import Device
from inference_sidecar.models.speech.parakeet import Parakeet
from inference_sidecar.models.speech.timing import Written
from inference_sidecar.models.speech.whisper import Heard, Whisper

Samples = Mapping[int, NDArray[Any]]

# The chance of Parakeet's languages that settles it: by the small listener, and by the larger Whisper.
LISTENER_IS_SURE, LIKELIER = 0.9, 0.5
# Whisper confuses some of those with their neighbours. Parakeet is this fluent only in one that it knows.
FLUENT, FLUENT_WORDS_PER_SECOND = -0.1, 1
STRUGGLING = -0.4


class Writers:
    """Parakeet for its languages and Whisper for the others, or the Whisper that the operator named for all.

    Parakeet names no language, so a small Whisper listens first.
    """

    def __init__(self, parameters: Mapping[str, str], device: Device) -> None:
        @cache
        def whisper(folder: str) -> Whisper:
            return Whisper.load(
                folder, device, int(parameters["beams"]), parameters["expected_languages"].split()
            )

        kind = AutoConfig.from_pretrained(folder := parameters["path"]).model_type
        if kind == "whisper":
            self._parakeet = None
            self._listener = self._whisper = whisper(folder)
        elif kind == "parakeet_tdt":
            self._listener, self._whisper = (
                whisper(parameters["listener_path"]),
                whisper(parameters["fallback_path"]),
            )
            self._parakeet = Parakeet.load(folder, device)
        else:
            raise ValueError(f"The speech model must be a Parakeet TDT or a Whisper, and this is a {kind}.")

    @torch.inference_mode()
    def try_out(self) -> None:
        """Run each model once. Two lengths, so that a GPU pads a batch."""
        hiss = np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE).astype(np.float32)
        batch, samples = Batch([b""] * 2), {0: hiss, 1: hiss[::2]}
        for whisper in {self._listener, self._whisper}:
            heard = whisper.hear(batch, {0: hiss}, {0: []})
            if not np.isfinite(heard[0].no_speech):
                raise FloatingPointError("Whisper's output is not finite.")
            if whisper is self._whisper:
                whisper.write(batch, heard)
        if self._parakeet:
            self._parakeet.write(batch, samples)

    def listen(
        self, batch: Batch, samples: Samples, phrases: Mapping[int, Sequence[tuple[float, float]]]
    ) -> dict[int, Heard]:
        return self._listener.hear(batch, samples, phrases, to_write=not self._parakeet)

    def write(
        self, batch: Batch, samples: Samples, heard: Mapping[int, Heard]
    ) -> dict[int, tuple[Written, str]]:
        """Return the words and the language of each row. `heard` comes from `listen`."""
        results: dict[int, tuple[Written, str]] = {}
        if self._parakeet:
            known, drafts = self._parakeet.languages, self._parakeet.write(batch, samples)
            unsettled = {
                row: samples[row] for row in drafts if not _is_settled(drafts[row], heard[row], known)
            }
            again = self._whisper.hear(batch, unsettled, dict.fromkeys(unsettled, ()))
            results = {
                row: (it, again.get(row, heard[row]).likeliest_of(known)) for row, it in drafts.items()
            }
            heard = {row: it for row, it in again.items() if it.chance_of(known) < LIKELIER}
        return results | {
            row: (it, heard[row].language) for row, it in self._whisper.write(batch, heard).items()
        }


def _is_settled(draft: Written, heard: Heard, known: Collection[str]) -> bool:
    """Tell whether Parakeet's draft stands without asking the larger Whisper for the language."""
    if heard.chance_of(known) >= LISTENER_IS_SURE:
        return draft.sureness > STRUGGLING
    return draft.sureness > FLUENT and len(draft.words) > FLUENT_WORDS_PER_SECOND * heard.seconds
