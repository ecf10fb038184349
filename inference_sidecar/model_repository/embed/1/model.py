from inference_sidecar.adapter import Adapter
from inference_sidecar.models.embedder import Embedder


class TritonPythonModel(Adapter):
    model_class = Embedder
