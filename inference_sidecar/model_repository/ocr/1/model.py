from inference_sidecar.adapter import Adapter
from inference_sidecar.models.recogniser import Recogniser


class TritonPythonModel(Adapter):
    model_class = Recogniser
