"""Our models through their own libraries, each at its fastest setting that costs no quality."""

import io
from functools import cached_property

import torch
from PIL import Image
from rapidocr import RapidOCR
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.quality import speech

DESCRIBER = "HuggingFaceTB/SmolVLM-256M-Instruct"
EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
PROMPT = "Describe the picture, chart or diagram on this slide."
TOKENS, BATCH = 48, 16
DTYPE = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


class Libraries:
    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def whispers(self):
        return speech.peers(self._folder)

    @cached_property
    def embedder(self):
        return SentenceTransformer(EMBEDDER, device="cpu", model_kwargs={"dtype": DTYPE})

    @cached_property
    def _reader(self):
        """No turning of lines, and no enlarging before detection."""
        settings = {"Global.use_cls": False, "Det.limit_type": "max", "Det.limit_side_len": 960}
        return RapidOCR(
            params=settings
            | {"Global.log_level": "error", "EngineConfig.onnxruntime.enable_cpu_mem_arena": True}
        )

    @cached_property
    def _describer(self):
        processor = AutoProcessor.from_pretrained(
            DESCRIBER, do_image_splitting=False, size={"longest_edge": 512}
        )
        processor.tokenizer.padding_side = "left"
        return processor, AutoModelForImageTextToText.from_pretrained(DESCRIBER, dtype=DTYPE)

    def embed(self, texts):
        return self.embedder.encode(texts, batch_size=8, normalize_embeddings=True)

    def read(self, jpegs):
        return ["\n".join(self._reader(jpeg).txts or ()) for jpeg in jpegs]

    def describe(self, jpegs):
        return [
            text
            for at in range(0, len(jpegs), BATCH)
            for text in self.generate(PROMPT, jpegs[at : at + BATCH])
        ]

    def generate(self, prompt, jpegs=()):
        processor, model = self._describer
        content = [{"type": "image"}] * bool(jpegs) + [{"type": "text", "text": prompt}]
        chat = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        images = [[Image.open(io.BytesIO(jpeg))] for jpeg in jpegs] or None
        inputs = processor(text=[chat] * max(1, len(jpegs)), images=images, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)
        return processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
