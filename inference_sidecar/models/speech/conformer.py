"""Parakeet for an x86 CPU: transformers' model, in int8, with its slow layers replaced.

These layers take one sequence without padding.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import conv2d, glu
from transformers import AutoConfig, ParakeetForTDT

from inference_sidecar import memory
from inference_sidecar.contract import WINDOW_SECONDS
from inference_sidecar.models.cpu import Int8Linear, PackedLinear

MOST_FRAMES = WINDOW_SECONDS * 13  # each stands for 80 ms
CHUNK_FRAMES = 32


@torch.no_grad()
def load_in_int8(folder: Path, dtype: torch.dtype) -> Any:
    """Read and shrink one layer at a time: all the float32 weights at once would take 2.5 GB."""
    with torch.device("meta"):
        model = ParakeetForTDT(AutoConfig.from_pretrained(folder)).eval()
    files = [safe_open(file, "pt", backend="pread") for file in folder.glob("*.safetensors")]
    holders = {name: file for file in files for name in file.keys()}  # noqa: SIM118  # not a dict

    def filled(path: str) -> Any:
        module = model.get_submodule(path)
        weights = {
            name: holders[f"{path}.{name}"].get_tensor(f"{path}.{name}") for name in module.state_dict()
        }
        module.load_state_dict(weights, assign=True)
        return module.float()

    encoder = model.encoder
    positions = type(encoder.encode_positions)(encoder.config)(torch.empty(1, MOST_FRAMES))[0]
    for number in range(len(encoder.layers)):
        layer = filled(f"encoder.layers.{number}")
        layer.self_attn = Attention(layer.self_attn, positions, dtype)
        layer.conv = Convolution(layer.conv, dtype)
        for block in (layer.feed_forward1, layer.feed_forward2):
            block.linear1, block.linear2 = _in_int8(block.linear1, dtype), _in_int8(block.linear2, dtype)
        layer.to(dtype)
        memory.release()
    encoder.subsampling = Subsampling(filled("encoder.subsampling"), dtype)
    encoder.encode_positions = nn.Identity()  # each attention has its own
    projector = filled("encoder_projector").to(dtype)
    model.encoder_projector = PackedLinear(projector.weight, projector.bias)
    filled("decoder"), filled("joint")
    return model.eval()


def _in_int8(layer: Any, dtype: torch.dtype) -> Int8Linear:
    """Convert a linear layer, or a convolution of width one."""
    return Int8Linear(layer.weight.flatten(1), None if layer.bias is None else layer.bias.to(dtype))


class Subsampling(nn.Module):
    """Goes through the spectrogram in chunks. The first layer's output for all of it is 100 MB."""

    def __init__(self, plain: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.layers = nn.Sequential(*plain.layers).to(dtype).to(memory_format=torch.channels_last)
        self.linear = PackedLinear(plain.linear.weight.to(dtype), plain.linear.bias.to(dtype))
        self._factor = plain.stride**plain.num_layers

    def forward(self, features: Tensor, _mask: None) -> Tensor:
        step, chunks = CHUNK_FRAMES * self._factor, []
        for start in range(0, features.shape[1], step):
            # A frame also hears the one before it, which is computed along and dropped.
            chunk = self.layers(features[:, None, max(0, start - self._factor) : start + step])
            chunks.append(chunk[:, :, bool(start) :].transpose(1, 2).flatten(2))
        return self.linear(torch.cat(chunks, dim=1))


class Attention(nn.Module):
    """The keys of relative positions are the same for every input, so they are computed once."""

    def __init__(self, plain: Any, positions: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self._heads, self._scaling = plain.config.num_attention_heads, plain.scaling
        projections = (plain.q_proj, plain.k_proj, plain.v_proj, plain.o_proj)
        self.query, self.key, self.value, self.output = (_in_int8(it, dtype) for it in projections)
        self._position_keys = self._by_head(plain.relative_k_proj(positions)).to(dtype).contiguous()
        self._content_bias, self._position_bias = (
            it[:, None].to(dtype) for it in (plain.bias_u, plain.bias_v)
        )

    def _by_head(self, values: Tensor) -> Tensor:
        return values.unflatten(1, (self._heads, -1)).transpose(0, 1)

    def forward(self, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        states, frames = hidden_states[0], hidden_states.shape[1]
        query, key, value = (
            self._by_head(it(states)).contiguous() for it in (self.query, self.key, self.value)
        )
        distances = self._position_keys[:, MOST_FRAMES - frames : MOST_FRAMES + frames - 1].contiguous()
        by_distance = ((query + self._position_bias) * self._scaling) @ distances.transpose(1, 2)
        # Row i needs the distances from i down to i - frames + 1, so each row starts one column earlier.
        strides = (by_distance.stride(0), by_distance.stride(1) - 1, 1)
        scores = ((query + self._content_bias) * self._scaling) @ key.transpose(1, 2)
        scores += by_distance.as_strided(scores.shape, strides, frames - 1)
        return self.output((scores.softmax(dim=2) @ value).transpose(0, 1).flatten(1))[None], None


class Convolution(nn.Module):
    """Keeps the channels last, so that the two pointwise convolutions are linear layers."""

    def __init__(self, plain: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.widen, self.mix = _in_int8(plain.pointwise_conv1, dtype), _in_int8(plain.pointwise_conv2, dtype)
        fused = nn.utils.fuse_conv_bn_eval(plain.depthwise_conv, plain.norm)
        assert fused.bias is not None
        self._weight, self._bias = fused.weight.detach()[:, :, None].to(dtype), fused.bias.detach().to(dtype)
        self._padding, self.activation = (0, plain.padding), plain.activation

    def forward(self, states: Tensor, **_: Any) -> Tensor:
        gated = glu(self.widen(states))[:, None].permute(0, 3, 1, 2)
        spread = conv2d(gated, self._weight, self._bias, padding=self._padding, groups=len(self._weight))
        return self.mix(self.activation(spread).permute(0, 2, 3, 1)[:, 0].contiguous())
