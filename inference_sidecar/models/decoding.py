"""Greedy decoding in which a row leaves the batch as soon as it ends or is cancelled.

`generate` in transformers keeps computing such rows until the longest one is done.
"""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor

from inference_sidecar.batch import Batch, Interrupted
from inference_sidecar.models.replay import Recorder, Replay, Slots

LONGEST_LOOP = 24
LOOP_REPEATS = 4
SHORTEST_LOOPING_RUN = 20


class Continuation:
    """A language model after its prompts. Its cache has a fixed size, so a step can be recorded."""

    def __init__(
        self, model: Any, cache: Any, positions: Tensor, mask: Tensor | None, recorder: Recorder | None
    ) -> None:
        self._model, self._cache, self._mask, self._recorder = model, cache, mask, recorder
        self._position = positions[..., -1:].clone()
        self._slots = Slots(positions.shape[-2], bool(recorder))
        self._replay = Replay(self._compute, recorder)

    def step(self, tokens: Tensor) -> Tensor:
        """The likeliest token after these."""
        return self._slots.gathered(self._replay(self._slots.spread(tokens)))

    def keep(self, rows: list[int]) -> None:
        if kept := self._slots.keep(rows):
            self._cache.reorder_cache(torch.tensor(kept, device=self._position.device))
            self._position = self._position[..., kept, :]
            self._mask = None if self._mask is None else self._mask[kept]
            self._replay = Replay(self._compute, self._recorder)

    def _compute(self, tokens: Tensor) -> Tensor:
        self._position += 1
        inputs = {"input_ids": tokens[:, None], "position_ids": self._position, "attention_mask": self._mask}
        return self._model(**inputs, cache=self._cache, use_cache=True).logits[:, -1].argmax(dim=-1)


def greedy(
    batch: Batch, rows: list[int], model: Continuation, tokens: Tensor, ends: Collection[int], max_tokens: int
) -> dict[int, list[int]]:
    """From each row's first new token to all of them, without the end token. Cancelled rows are left out."""
    written: dict[int, list[int]] = {row: [] for row in rows}
    finished: dict[int, list[int]] = {}
    while True:
        chosen, live, keep = tokens.tolist(), set(batch.live(rows)), []
        for position, (row, token) in enumerate(zip(rows, chosen, strict=True)):
            if token not in ends:
                written[row].append(token)
            surplus = looping_tail(written[row])
            if token in ends or surplus or len(written[row]) >= max_tokens:
                finished[row] = written[row][: len(written[row]) - surplus]
            elif row in live:
                keep.append(position)
        if not keep:
            return finished
        if len(keep) < len(rows):
            rows, tokens = [rows[position] for position in keep], tokens[keep]
            model.keep(keep)
        try:
            # Half a step would spoil the cache, so it is cut short only if no row needs it.
            with batch.computing(rows, stop_when=all):
                tokens = model.step(tokens)
        except Interrupted:
            return finished


def looping_tail(tokens: list[int]) -> int:
    """How many tokens at the end only repeat a phrase that the model is stuck on."""
    if not tokens or tokens[-LONGEST_LOOP * LOOP_REPEATS :].count(tokens[-1]) < LOOP_REPEATS:
        return 0
    for period in range(1, LONGEST_LOOP + 1):
        repeats = max(LOOP_REPEATS, SHORTEST_LOOPING_RUN // period)
        if tokens[-period * repeats :] == tokens[-period:] * repeats:
            return period * (repeats - 1)
    return 0
