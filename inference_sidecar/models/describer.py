"""Pictures of slides to short descriptions, and text to summaries, with a vision-language model."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from inference_sidecar.batch import Batch
from inference_sidecar.contract import is_picture
from inference_sidecar.models.decoding import Prefill, greedy
from inference_sidecar.models.loading import DEVICE, GENERATIVE_DTYPE, load, location

MATERIAL = "@material@"
MAX_MATERIAL_TOKENS = 6000


@dataclass
class Picture:
    """One prompt after the vision encoder. That of a summary has no features."""

    tokens: torch.Tensor
    positions: torch.Tensor
    features: list[torch.Tensor]


class Describer:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._processor = AutoProcessor.from_pretrained(
            location(parameters), **json.loads(parameters["processor_options"])
        )
        self._model = load(AutoModelForImageTextToText, parameters, GENERATIVE_DTYPE)
        self._max_tokens = int(parameters["max_tokens"])
        self._prompt = self._chat({"type": "image"}, {"type": "text", "text": parameters["prompt"]})
        request = f"{parameters.get('summary_prompt', '')}\n\n{MATERIAL}"
        self._around_material = self._chat({"type": "text", "text": request}).split(MATERIAL)

    def _chat(self, *content: dict[str, str]) -> str:
        return self._processor.apply_chat_template(
            [{"role": "user", "content": list(content)}], add_generation_prompt=True, enable_thinking=False
        )

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        inputs = {row: partial(self._inputs, batch.inputs[row]) for row in batch.live()}
        written = describe(self._model, batch, inputs, self._max_tokens)
        return {row: self._text(tokens).encode() for row, tokens in written.items()}

    def _inputs(self, item: bytes) -> Any:
        if not is_picture(item):
            encode = partial(self._processor.tokenizer.encode, add_special_tokens=False)
            before, after = map(encode, self._around_material)
            # A marker of the chat format, quoted on a slide, is text.
            material = encode(item.decode(), split_special_tokens=True)[:MAX_MATERIAL_TOKENS]
            tokens = torch.tensor([before + material + after], device=DEVICE)
            return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        image = Image.open(io.BytesIO(item), formats=["JPEG"]).convert("RGB")
        return self._processor(text=[self._prompt], images=[[image]], return_tensors="pt").to(DEVICE)

    def _text(self, tokens: list[int]) -> str:
        text = " ".join(self._processor.decode(tokens, skip_special_tokens=True).split())
        whole_sentences = re.match(r".*[.!?](?= )", text)
        return whole_sentences[0] if whole_sentences and len(tokens) >= self._max_tokens else text


def describe(model: Any, batch: Batch, inputs: Mapping[int, Any], max_tokens: int) -> dict[int, list[int]]:
    """Generate for each row. `inputs` holds a function per row that runs the processor."""
    # One picture at a time costs no speed, and lets a cancelled one stop without its batch-mates.
    by_length: dict[tuple[int, bool], dict[int, Picture]] = defaultdict(dict)
    for row in inputs:
        if picture := batch.attempt([row], lambda rows: _encode(model, inputs[rows[0]]())):
            by_length[picture.tokens.shape[1], bool(picture.features)][row] = picture
    ends = model.generation_config.eos_token_id
    written: dict[int, list[int]] = {}
    for pictures in by_length.values():  # equal lengths need no padding and no mask
        if prefill := batch.attempt(pictures, partial(_prefill, model, pictures)):
            written |= greedy(batch, prefill, ends if isinstance(ends, list) else [ends], max_tokens)
    return written


def _encode(model: Any, inputs: Mapping[str, Any]) -> Picture:
    # Models differ in their picture arguments and position ids; `generate` makes the same two calls.
    positions = model._prepare_position_ids_for_generation(inputs["input_ids"], dict(inputs))
    if "pixel_values" not in inputs:
        return Picture(inputs["input_ids"], positions, [])
    encoded = model._prepare_multimodal_encoder_kwargs_for_generation(dict(inputs))
    features = encoded["mm_encoder_outputs"]["image"].pooler_output
    return Picture(inputs["input_ids"], positions, list(features))


def _prefill(model: Any, pictures: Mapping[int, Picture], rows: list[int]) -> Prefill:
    tokens = torch.cat([pictures[row].tokens for row in rows])
    positions = torch.cat([pictures[row].positions for row in rows], dim=-2)
    features: Any = [feature for row in rows for feature in pictures[row].features]
    output = model(
        input_ids=tokens,
        position_ids=positions,
        mm_encoder_outputs={"image": BaseModelOutputWithPooling(pooler_output=features)}
        if features
        else None,
        use_cache=True,
        logits_to_keep=1,
    )

    def step(so_far: torch.Tensor, remaining: list[int]) -> torch.Tensor:
        position = positions[..., remaining, -1:] + (so_far.shape[1] - tokens.shape[1])
        logits: torch.Tensor = model(
            input_ids=so_far[:, -1:], position_ids=position, cache=output.cache, use_cache=True
        ).logits
        return logits[:, -1]

    return Prefill(rows, tokens, output.logits[:, -1], output.cache, step)
