from inference_sidecar.adapter import Adapter
from inference_sidecar.models.transcriber import Transcriber


class TritonPythonModel(Adapter):
    model_class = Transcriber
