from inference_sidecar.adapter import Adapter
from inference_sidecar.models.reranker import Reranker


class TritonPythonModel(Adapter):
    model_class = Reranker
