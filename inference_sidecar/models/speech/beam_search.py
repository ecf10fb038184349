"""Beam search for Whisper. A window leaves the batch as soon as it ends or is cancelled."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from inference_sidecar.batch import Batch, Interrupted
from inference_sidecar.models.decoding import looping_tail
from inference_sidecar.models.speech.whisper_decoder import Decoder

NEVER = -1e9
LOOP_PENALTY = 1.0

Candidate = tuple[float, int, int]  # log-probability, the beam that it continues, token


@dataclass(frozen=True)
class Hypothesis:
    log_probability: float = 0
    tokens: list[int] = field(default_factory=list)
    focus: list[Tensor] = field(default_factory=list)  # for each token, over the frames

    @property
    def score(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)


class BeamSearch:
    def __init__(self, config: Any, beams: int, max_tokens: int) -> None:
        self.beams, self._max_tokens, self._end = beams, max_tokens, config.eos_token_id
        self._suppressed = torch.tensor([token for token in config.suppress_tokens if token <= self._end])

    def run(
        self, batch: Batch, rows: list[int], decoder: Decoder, output: tuple[Tensor, Tensor]
    ) -> dict[int, Hypothesis]:
        """The best hypothesis of each row that was not cancelled. `output` follows the prompt."""
        active = dict.fromkeys(rows, (Hypothesis(), *[Hypothesis(NEVER)] * (self.beams - 1)))
        ended: dict[int, list[Hypothesis]] = {row: [] for row in rows}
        best: dict[int, Hypothesis] = {}
        logits, focus = output
        logits[:, self._end] = NEVER  # there is speech
        while True:
            candidates = self._candidates(logits, [beam for beams in active.values() for beam in beams])
            live, windows, parents, going_on = set(batch.live(active)), [], [], {}
            for window, (row, beams) in enumerate(active.items()):
                chosen = self._advance(beams, focus[window * self.beams :], candidates[window], ended[row])
                if len(ended[row]) >= self.beams or not chosen:
                    best[row] = max(ended[row], key=lambda hypothesis: hypothesis.score)
                elif row in live:
                    windows.append(window)
                    parents += [parent for parent, _ in chosen]
                    going_on[row] = tuple(hypothesis for _, hypothesis in chosen)
            if not (active := going_on):
                return best
            decoder.keep(windows, parents)
            latest = [beam.tokens[-1] for beams in active.values() for beam in beams]
            try:
                # Half a step would spoil the cache, so it is cut short only if no row needs it.
                with batch.computing(list(active), stop_when=all):
                    logits, focus = decoder.step(torch.tensor(latest, device=logits.device))
            except Interrupted:
                return best

    def _candidates(self, logits: Tensor, beams: list[Hypothesis]) -> list[list[Candidate]]:
        """For each window, best first."""
        logits[:, self._suppressed] = logits[:, self._end + 1 :] = NEVER
        scores, tokens = logits.log_softmax(dim=1).topk(self.beams + 1)
        scores += torch.tensor([beam.log_probability for beam in beams], device=logits.device)[:, None]
        top, places = scores.view(-1, self.beams * scores.shape[1]).topk(2 * self.beams)
        columns = (top, places // scores.shape[1], tokens.view(len(top), -1).gather(1, places))
        windows = zip(*(column.tolist() for column in columns), strict=True)
        return [list(zip(*window, strict=True)) for window in windows]

    def _advance(
        self,
        beams: tuple[Hypothesis, ...],
        focus: Tensor,
        candidates: list[Candidate],
        ended: list[Hypothesis],
    ) -> list[tuple[int, Hypothesis]]:
        """The next beams, each with its parent. Adds to `ended`."""
        chosen: list[tuple[int, Hypothesis]] = []
        for log_probability, parent, token in candidates:
            before = beams[parent]
            after = Hypothesis(log_probability, [*before.tokens, token], [*before.focus, focus[parent]])
            if log_probability < NEVER / 2:
                break
            if token == self._end:
                ended.append(replace(before, log_probability=log_probability))
            elif surplus := looping_tail(after.tokens):
                penalised = log_probability - LOOP_PENALTY * (len(after.tokens) - surplus)
                ended.append(Hypothesis(penalised, after.tokens[:-surplus], after.focus[:-surplus]))
            elif len(after.tokens) >= self._max_tokens:
                ended.append(after)
            else:
                chosen.append((parent, after))
            if len(chosen) == self.beams:
                break
        spare = [(parent, replace(beam, log_probability=NEVER)) for parent, beam in chosen[:1]]
        return chosen + spare * (self.beams - len(chosen))
