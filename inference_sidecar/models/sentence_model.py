"""Any sentence-transformers checkpoint, with its own pooling and its Dense layers."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from transformers import AutoTokenizer

from inference_sidecar.batch import Batch
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.loading import prepared

MAX_TOKENS = 512
TEXT_MIB = 60  # of GPU memory


class SentenceModel:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._device, folder = Device(parameters), parameters["path"]
        self._model = SentenceTransformer(
            folder,
            device=self._device.name,
            # float32 between layers: an index must not depend on the hardware that filled it.
            model_kwargs={"dtype": torch.float32, "use_safetensors": True},
            processor_kwargs={"split_special_tokens": True},  # "</s>" on a slide is text
        ).eval()
        # Many checkpoints state the length that they were trained at, which would cut our passages.
        self._model.max_seq_length = min(MAX_TOKENS, AutoTokenizer.from_pretrained(folder).model_max_length)
        prepared(self._model.transformers_model, self._device)
        prompts = (parameters.get(name, "") for name in ("query_prompt", "passage_prompt"))
        self._prompts = sorted({*prompts, ""}, key=len, reverse=True)

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> dict[int, bytes]:
        def compute(part: Batch) -> dict[int, bytes]:
            return part.attempt(part.live(), partial(self._embed, part)) or {}

        return in_parts(batch, compute, self._device.room_mib(), lambda _: TEXT_MIB)

    def _embed(self, batch: Batch, rows: list[int]) -> dict[int, bytes]:
        """Callers put the prompt before the text. Some models leave it out of the pooling, so it is named."""
        by_prompt: dict[str, dict[int, str]] = defaultdict(dict)
        for row in rows:
            text = batch.inputs[row].decode()
            prompt = next(filter(text.startswith, self._prompts), "")
            by_prompt[prompt][row] = text.removeprefix(prompt)
        vectors = {}
        for prompt, texts in by_prompt.items():
            # A bare string that looks like an address or a file name would be opened as a picture.
            features = self._model.preprocess(
                [{"text": text} for text in texts.values()], prompt=prompt or None
            )
            pooled = self._model(batch_to_device(features, self._model.device))["sentence_embedding"]
            for row, vector in zip(texts, torch.nn.functional.normalize(pooled).cpu().numpy(), strict=True):
                vectors[row] = vector.tobytes()
        return vectors
