"""Whisper's decoder, one token at a time. The beams of a window share its keys and values of the
audio, which transformers would copy for each beam and read again at each step."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, scaled_dot_product_attention

Audio = list[tuple[Tensor, Tensor]]  # keys and values for each layer: windows, heads, frames, depth


class Decoder:
    def __init__(self, model: Any, audio: list[Audio], beams: int, max_length: int) -> None:
        self._model, self._stack = model, model.model.decoder
        self._audio = [
            (torch.cat([keys for keys, _ in layer]), torch.cat([values for _, values in layer]))
            for layer in zip(*audio, strict=True)
        ]
        keys, _ = self._audio[0]
        layers, (_, heads, _, depth) = len(self._audio), keys.shape
        self._beams, self._heads = beams, heads
        # Position comes first, so that what is written so far is one block to reorder.
        shape = (max_length, len(audio) * beams, layers, 2, heads, depth)
        self._written, self._length = keys.new_empty(shape, dtype=torch.float32), 0
        upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        timing = getattr(model.generation_config, "alignment_heads", None) or upper_half
        self._timing_heads = [[head for at, head in timing if at == layer] for layer in range(layers)]

    def step(self, tokens: Tensor, frames: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """For each beam, the logits after one more token, and how much it listened to each frame.
        `frames` says which of them each beam may hear."""
        at, count, focus = self._length, len(tokens), []
        self._length += 1
        states = self._stack.embed_tokens(tokens) + self._stack.embed_positions.weight[at]
        for number, (layer, (keys, values)) in enumerate(zip(self._stack.layers, self._audio, strict=True)):
            own, normal = layer.self_attn, layer.self_attn_layer_norm(states)
            written = self._written[: at + 1, :count, number]
            written[at, :, 0] = own.k_proj(normal).view(count, self._heads, -1)
            written[at, :, 1] = own.v_proj(normal).view(count, self._heads, -1)
            queries = own.q_proj(normal).view(count, self._heads, 1, -1).float()  # faster on a CPU
            recalled = scaled_dot_product_attention(queries, *written.permute(2, 1, 3, 0, 4))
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
        logits = self._model.proj_out(self._stack.layer_norm(states))
        return logits.float(), torch.stack(focus).mean(dim=0).view(count, -1)

    def keep(self, windows: list[int], beams: Tensor) -> None:
        """Go on with these windows only, each of whose beams continues the one that `beams` names."""
        if len(windows) < len(self._audio[0][0]):
            self._audio = [(keys[windows], values[windows]) for keys, values in self._audio]
        self._written[: self._length, : len(beams)] = self._written[: self._length].index_select(1, beams)


def listened(model: Any, features: Tensor) -> Audio:
    """One window's spectrogram as the decoder's layers attend to it."""
    states = model.model.encoder(features).last_hidden_state

    def by_head(projection: Any, heads: int) -> Tensor:
        return projection(states).view(1, states.shape[1], heads, -1).transpose(1, 2).contiguous()

    attentions = (layer.encoder_attn for layer in model.model.decoder.layers)
    return [(by_head(it.k_proj, it.num_heads), by_head(it.v_proj, it.num_heads)) for it in attentions]
