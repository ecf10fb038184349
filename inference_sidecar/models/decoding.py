"""Greedy decoding in which a row leaves the batch as soon as it ends or is cancelled.

`generate` in transformers keeps computing such rows until the longest one is done.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch

from inference_sidecar.batch import Batch, Interrupted

LONGEST_LOOP = 24
LOOP_REPEATS = 4
SHORTEST_LOOPING_RUN = 20


@dataclass
class Prefill:
    """A batch after its prompts: `tokens` and `logits` have one entry for each of `rows`."""

    rows: list[int]
    tokens: torch.Tensor
    logits: torch.Tensor
    cache: Any
    # Takes the tokens so far and the indices into `rows` that remain; gives the next logits.
    step: Callable[[torch.Tensor, list[int]], torch.Tensor]


def greedy(
    batch: Batch,
    prefill: Prefill,
    end_tokens: Collection[int],
    max_tokens: int,
    constrain: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = lambda _, logits: logits,
) -> dict[int, list[int]]:
    """The new tokens of every row that was not cancelled, without the end token."""
    tokens, logits = prefill.tokens, prefill.logits
    remaining = list(range(len(prefill.rows)))
    written: dict[int, list[int]] = {row: [] for row in prefill.rows}
    finished: dict[int, list[int]] = {}
    while True:
        chosen = constrain(tokens, logits.float()).argmax(dim=-1)
        tokens = torch.cat([tokens, chosen[:, None]], dim=1)
        live = batch.live(prefill.rows)
        keep = []
        for position, token in enumerate(chosen.tolist()):
            row = prefill.rows[remaining[position]]
            if token not in end_tokens:
                written[row].append(token)
            surplus = looping_tail(written[row])
            if token in end_tokens or surplus or len(written[row]) >= max_tokens:
                finished[row] = written[row][: len(written[row]) - surplus]
            elif row in live:
                keep.append(position)
        if not keep:
            return finished
        if len(keep) < len(remaining):
            remaining = [remaining[position] for position in keep]
            tokens = tokens[keep]
            prefill.cache.reorder_cache(torch.tensor(keep, device=tokens.device))
        try:
            # Half a step would spoil the cache, so it is cut short only if no row needs it.
            with batch.computing([prefill.rows[index] for index in remaining], stop_when=all):
                logits = prefill.step(tokens, remaining)
        except Interrupted:
            return finished


def looping_tail(tokens: list[int]) -> int:
    """How many tokens at the end only repeat a phrase that the model is stuck on."""
    for period in range(1, LONGEST_LOOP + 1):
        repeats = max(LOOP_REPEATS, SHORTEST_LOOPING_RUN // period)
        if tokens[-period * repeats :] == tokens[-period:] * repeats and tokens:
            return period * (repeats - 1)
    return 0
