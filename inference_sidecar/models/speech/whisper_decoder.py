"""Whisper's decoder, one token at a time. The beams of a window share its keys and values of the
audio, which transformers would copy for each beam and read again at each step."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, scaled_dot_product_attention

from inference_sidecar.models.replay import Recorder, Replay, Slots

Audio = list[tuple[Tensor, Tensor]]  # keys and values for each layer: windows, heads, frames, depth


class Decoder:
    def __init__(
        self,
        model: Any,
        audio: Sequence[Audio],
        beams: int,
        max_length: int,
        recorder: Recorder | None = None,
    ) -> None:
        self._model, self._stack, self._recorder = model, model.model.decoder, recorder
        self._audio = (
            audio[0]
            if len(audio) == 1
            else [
                (torch.cat([keys for keys, _ in layer]), torch.cat([values for _, values in layer]))
                for layer in zip(*audio, strict=True)
            ]
        )
        keys, _ = self._audio[0]
        layers, (windows, heads, _, depth) = len(self._audio), keys.shape
        self._beams, self._heads, self._slots = beams, heads, Slots(windows, bool(recorder))
        # Position comes first, so that what is written so far is one block to reorder.
        shape = (max_length, windows * beams, layers, 2, heads, depth)
        dtype = keys.dtype if keys.is_cuda else torch.float32  # a CPU attends faster in it
        self._written = (keys.new_zeros if recorder else keys.new_empty)(shape, dtype=dtype)
        self._length, self._position = 0, torch.zeros(1, dtype=torch.long, device=keys.device)
        upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        timing = getattr(model.generation_config, "alignment_heads", None) or upper_half
        self._timing_heads = [[head for at, head in timing if at == layer] for layer in range(layers)]
        self._replay = Replay(self.compute, recorder)

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For each beam, the logits after one more token, and how much it listened to each frame."""
        outputs = self._replay(self._slots.spread(tokens.view(-1, self._beams)).flatten())
        self._length += 1
        logits, focus = (
            self._slots.gathered(it.unflatten(0, (-1, self._beams))).flatten(0, 1) for it in outputs
        )
        return logits, focus.clone()

    def compute(self, tokens: Tensor, frames: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`frames` says which of them each beam may hear."""
        count, focus, position = len(tokens), [], self._position
        # A recorded step cannot grow, so it looks at all positions and masks those to come.
        span = len(self._written) if self._recorder else self._length + 1
        past = (torch.arange(span, device=position.device) <= position)[None] if self._recorder else None
        place = self._stack.embed_positions.weight.index_select(0, position)
        states = self._stack.embed_tokens(tokens).to(place.dtype) + place
        for number, (layer, (keys, values)) in enumerate(zip(self._stack.layers, self._audio, strict=True)):
            own, normal = layer.self_attn, layer.self_attn_layer_norm(states)
            written = self._written[:span, :count, number]
            new = torch.stack([own.k_proj(normal), own.v_proj(normal)], dim=1).to(written.dtype)
            written.index_copy_(0, position, new.view(1, count, 2, self._heads, -1))
            queries = own.q_proj(normal).view(count, self._heads, 1, -1).to(written.dtype)
            own_keys, own_values = written.permute(2, 1, 3, 0, 4)
            recalled = scaled_dot_product_attention(queries, own_keys, own_values, past)
            states = states + own.out_proj(recalled.reshape(count, -1).to(states.dtype))
            queries = layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(states))
            queries = queries.view(len(keys), self._beams, self._heads, -1).transpose(1, 2)
            scores = (queries * layer.encoder_attn.scaling) @ keys.transpose(2, 3)
            weights = (scores if frames is None else scores.masked_fill(~frames, -torch.inf)).softmax(dim=-1)
            focus += [weights[:, head] for head in self._timing_heads[number]]
            states = states + layer.encoder_attn.out_proj(
                (weights @ values).transpose(1, 2).reshape(count, -1)
            )
            states = states + layer.fc2(gelu(layer.fc1(layer.final_layer_norm(states))))
        position += 1
        logits = self._model.proj_out(self._stack.layer_norm(states))
        return logits.float(), torch.stack(focus).mean(dim=0).view(count, -1)

    def keep(self, windows: list[int], parents: list[int]) -> None:
        """Go on with these windows only. Each of their beams continues its window's beam in `parents`."""
        before = [self._slots.used[window] for window in windows]
        if kept := self._slots.keep(windows):
            self._audio = [(keys[kept], values[kept]) for keys, values in self._audio]
            self._replay = Replay(self.compute, self._recorder)
        beams, after = self._beams, self._slots.used
        sources = [before[at // beams] * beams + parent for at, parent in enumerate(parents)]
        targets = [place * beams + beam for place in after for beam in range(beams)]
        if moves := [move for move in zip(sources, targets, strict=True) if move[0] != move[1]]:
            moved_from, moved_to = torch.tensor(moves, device=self._written.device).T
            written = self._written[: self._length]
            written.index_copy_(1, moved_to, written.index_select(1, moved_from))


def listened(model: Any, features: Tensor) -> list[Audio]:
    """Each window's spectrogram as the decoder's layers attend to it."""
    states = model.model.encoder(features).last_hidden_state

    def by_head(projection: Any, heads: int) -> tuple[Tensor, ...]:
        return projection(states).unflatten(2, (heads, -1)).transpose(1, 2).contiguous().split(1)

    attentions = (layer.encoder_attn for layer in model.model.decoder.layers)
    layers = (
        zip(by_head(it.k_proj, it.num_heads), by_head(it.v_proj, it.num_heads), strict=True)
        for it in attentions
    )
    return [list(window) for window in zip(*layers, strict=True)]
