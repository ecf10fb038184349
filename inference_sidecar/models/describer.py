"""Pictures of slides to short descriptions, and text to summaries, with a vision-language model."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import pad
from transformers import AutoModelForImageTextToText, AutoProcessor, StaticCache
from transformers.modeling_outputs import BaseModelOutputWithPooling

from inference_sidecar.batch import Batch
from inference_sidecar.contract import is_picture
from inference_sidecar.models.decoding import Continuation, greedy
from inference_sidecar.models.loading import DEVICE, GENERATIVE_DTYPE, load, location
from inference_sidecar.models.memory import in_its_turn
from inference_sidecar.models.replay import RECORDER, Recorder

MATERIAL = "@material@"
MAX_MATERIAL_TOKENS = 6000
PROMPT_MIB = 300  # of GPU memory, with a 9B model


@dataclass
class Prompt:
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
        return in_its_turn(batch, self._describe, PROMPT_MIB)

    def _describe(self, batch: Batch) -> dict[int, bytes]:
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


def describe(
    model: Any, batch: Batch, inputs: Mapping[int, Any], max_tokens: int, recorder: Recorder | None = RECORDER
) -> dict[int, list[int]]:
    """Generate for each row. `inputs` holds a function per row that runs the processor."""
    # One picture at a time costs little speed, and lets a cancelled one stop without its batch-mates.
    encoded = {row: batch.attempt([row], lambda rows: _encode(model, inputs[rows[0]]())) for row in inputs}
    prompts = {row: prompt for row, prompt in encoded.items() if prompt}
    started = batch.attempt(prompts, partial(_prefill, model, prompts, max_tokens, recorder))
    ends = model.generation_config.eos_token_id
    return greedy(batch, *started, ends if isinstance(ends, list) else [ends], max_tokens) if started else {}


def _encode(model: Any, inputs: Mapping[str, Any]) -> Prompt:
    # Models differ in their picture arguments and position ids; `generate` makes the same two calls.
    positions = model._prepare_position_ids_for_generation(inputs["input_ids"], dict(inputs))
    if "pixel_values" not in inputs:
        return Prompt(inputs["input_ids"], positions, [])
    encoded = model._prepare_multimodal_encoder_kwargs_for_generation(dict(inputs))
    features = encoded["mm_encoder_outputs"]["image"].pooler_output
    return Prompt(inputs["input_ids"], positions, list(features))


def _prefill(
    model: Any, prompts: Mapping[int, Prompt], max_tokens: int, recorder: Recorder | None, rows: list[int]
) -> tuple[list[int], Continuation, torch.Tensor]:
    """Shorter prompts are padded on the left."""
    own = [prompts[row] for row in rows]
    length = max(prompt.tokens.shape[1] for prompt in own)
    gaps = [length - prompt.tokens.shape[1] for prompt in own]
    tokens = torch.cat([pad(it.tokens, (gap, 0)) for it, gap in zip(own, gaps, strict=True)])
    positions = torch.cat([pad(it.positions, (gap, 0)) for it, gap in zip(own, gaps, strict=True)], dim=-2)
    places = torch.arange(length + max_tokens, device=tokens.device)
    mask = places >= torch.tensor(gaps, device=tokens.device)[:, None] if any(gaps) else None
    features: Any = [feature for prompt in own for feature in prompt.features]
    cache = StaticCache(model.config, length + max_tokens)
    output = model(
        input_ids=tokens,
        position_ids=positions,
        attention_mask=None if mask is None else mask[:, :length],
        mm_encoder_outputs={"image": BaseModelOutputWithPooling(pooler_output=features)}
        if features
        else None,
        cache=cache,
        use_cache=True,
        logits_to_keep=1,
    )
    return rows, Continuation(model, cache, positions, mask, recorder), output.logits[:, -1].argmax(dim=-1)
