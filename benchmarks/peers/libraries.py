"""Our models through their own libraries, each at its fastest setting that costs no quality."""

from contextlib import contextmanager
from functools import cached_property

import pymupdf
import pymupdf4llm
from rapidocr import RapidOCR
from sentence_transformers import SentenceTransformer

from benchmarks.quality.transcribers import DTYPE, Transcribers
from inference_sidecar.contract import Model

EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"


class Libraries:
    def __init__(self, folder):
        self.transcribers = Transcribers(folder)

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

    def embed(self, texts, batch_size=8):
        return self.embedder.encode(texts, batch_size=batch_size, normalize_embeddings=True)

    def read(self, jpegs):
        return ["\n".join(self._reader(jpeg).txts or ()) for jpeg in jpegs]

    def page_texts(self, content):
        """Without its layout model and tables, which would make it ten times slower."""
        pymupdf4llm.use_layout(False)
        with pymupdf.open(stream=content) as deck:
            pages = pymupdf4llm.to_markdown(
                deck, page_chunks=True, ignore_images=True, ignore_graphics=True, table_strategy=None
            )
        return [page["text"] for page in pages]


@contextmanager
def pictures_read_by(service):
    """Collect the pictures that go to OCR, so that a peer can be given the very same."""
    jpegs, infer = [], service.models.infer

    async def noting(card, inputs, **options):
        jpegs.extend(inputs if card.model is Model.OCR else [])
        return await infer(card, inputs, **options)

    service.models.infer = noting
    try:
        yield jpegs
    finally:
        del service.models.infer
