import sys

from inference_sidecar.adapter import Adapter

# transformers imports these wherever they are installed. Speech needs none of them, and they take 110 MB.
sys.modules.update(dict.fromkeys(("scipy", "sklearn", "torchvision", "triton")))

from inference_sidecar.models.speech.transcriber import Transcriber  # noqa: E402


class TritonPythonModel(Adapter):
    model_class = Transcriber
