from inference_sidecar.adapter import Adapter
from inference_sidecar.models.describer import Describer


class TritonPythonModel(Adapter):
    model_class = Describer
