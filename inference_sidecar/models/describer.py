"""Pictures of slides to short descriptions, and text to summaries, with a vision-language model."""

import io
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import pad
from transformers import AutoModelForImageTextToText, AutoProcessor, StaticCache
from transformers.modeling_outputs import BaseModelOutputWithPooling

from inference_sidecar.batch import Batch
from inference_sidecar.contract import is_picture, whole_sentences
from inference_sidecar.models import kernels
from inference_sidecar.models.decoding import Continuation, greedy
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.loading import load
from inference_sidecar.models.replay import Recorder, recorder_for

MATERIAL = "@material@"
MAX_MATERIAL_TOKENS = 6000
# GPU memory for a prompt with a 9B model: 300 MiB for a slide, and 1.5 GB for the longest material.
STATE_MIB, TOKEN_MIB = 150, 0.23
PICTURE_TOKENS = 830  # a slide of 1,024 by 768 pixels with its prompt


@dataclass
class Prompt:
    """One prompt after the vision encoder. That of a summary has no features."""

    tokens: torch.Tensor
    positions: torch.Tensor
    features: list[torch.Tensor]


class Describer:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._device, folder = Device(parameters), parameters["path"]
        kernels.choose(self._device)
        self._processor = AutoProcessor.from_pretrained(folder, **json.loads(parameters["processor_options"]))
        self._model = load(AutoModelForImageTextToText, folder, self._device, parameters.get("int8", ""))
        self._ends = self._end_tokens()
        self._max_tokens = int(parameters["max_tokens"])
        self._prompt = self._chat({"type": "image"}, {"type": "text", "text": parameters["prompt"]})
        request = f"{parameters.get('summary_prompt', '')}\n\n{MATERIAL}"
        self._around_material = self._chat({"type": "text", "text": request}).split(MATERIAL)
        self._try_out(int(parameters["image_size"]))

    def _end_tokens(self) -> set[int]:
        """Find the tokens that end an answer. A checkpoint may state only the one that ends a document."""
        tokenizer, stated = self._processor.tokenizer, self._model.generation_config.eos_token_id
        turns = [
            {"role": role, "content": [{"type": "text", "text": text}]}
            for role, text in (("user", "?"), ("assistant", MATERIAL))
        ]
        after_answer = self._processor.apply_chat_template(turns).rpartition(MATERIAL)[2]
        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        closing = [it for it in tokenizer.encode(after_answer, add_special_tokens=False) if it in special]
        return {*(stated if isinstance(stated, list) else [stated]), tokenizer.eos_token_id, *closing[:1]} - {
            None
        }

    @torch.inference_mode()
    def _try_out(self, pixels: int) -> None:
        """Answer a slide and a text for three tokens: after the prompt, a plain step and a recorded one."""
        Image.new("RGB", (pixels, pixels * 9 // 16), "white").save(slide := io.BytesIO(), "JPEG")
        batch = Batch([slide.getvalue(), b"A first text"])
        inputs = {row: partial(self._inputs, item) for row, item in enumerate(batch.inputs)}
        describe(self._model, batch, inputs, 3, (), recorder_for(self._model))

    def _chat(self, *content: dict[str, str]) -> str:
        return self._processor.apply_chat_template(
            [{"role": "user", "content": list(content)}], add_generation_prompt=True, enable_thinking=False
        )

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        def row_mib(row: int) -> float:
            item = batch.inputs[row]
            return prompt_mib(PICTURE_TOKENS if is_picture(item) else len(self._tokens_to_summarise(item)))

        with self._device.reserved(batch):
            return in_parts(batch, self._describe, self._device.room_mib(), row_mib)

    def _describe(self, batch: Batch) -> dict[int, bytes]:
        inputs = {row: partial(self._inputs, batch.inputs[row]) for row in batch.live()}
        written = describe(
            self._model, batch, inputs, self._max_tokens, self._ends, recorder_for(self._model)
        )
        return {row: self._text(tokens).encode() for row, tokens in written.items()}

    def _inputs(self, item: bytes) -> Any:
        if not is_picture(item):
            tokens = torch.tensor([self._tokens_to_summarise(item)], device=self._device.name)
            return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        image = Image.open(io.BytesIO(item), formats=["JPEG"]).convert("RGB")
        return self._processor(text=[self._prompt], images=[[image]], return_tensors="pt").to(
            self._device.name
        )

    def _tokens_to_summarise(self, item: bytes) -> list[int]:
        encode = partial(self._processor.tokenizer.encode, add_special_tokens=False)
        before, after = map(encode, self._around_material)
        # A marker of the chat format, quoted on a slide, is text.
        return before + encode(item.decode(), split_special_tokens=True)[:MAX_MATERIAL_TOKENS] + after

    def _text(self, tokens: list[int]) -> str:
        text = self._processor.decode(tokens, skip_special_tokens=True).strip()
        return whole_sentences(text) if len(tokens) >= self._max_tokens else text


def prompt_mib(tokens: int) -> float:
    return STATE_MIB + TOKEN_MIB * tokens


def describe(
    model: Any,
    batch: Batch,
    inputs: Mapping[int, Any],
    max_tokens: int,
    ends: Collection[int],
    recorder: Recorder | None = None,
) -> dict[int, list[int]]:
    """Generate for each row. `inputs` holds a function per row that runs the processor."""
    # One picture at a time costs little speed, and lets a cancelled one stop without its batch-mates.
    encoded = {row: batch.attempt([row], lambda rows: _encode(model, inputs[rows[0]]())) for row in inputs}
    prompts = {row: prompt for row, prompt in encoded.items() if prompt}
    started = batch.attempt(prompts, partial(_prefill, model, prompts, max_tokens, recorder))
    return greedy(batch, *started, ends, max_tokens) if started else {}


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
    if not output.logits.isfinite().all():  # as when float16 overflows; the text would be "!!!"
        raise FloatingPointError("The vision model's output is not finite.")
    return rows, Continuation(model, cache, positions, mask, recorder), output.logits[:, -1].argmax(dim=-1)
