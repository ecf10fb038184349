"""Means to run the real model classes without Triton."""

from torch.fx.experimental.proxy_tensor import make_fx

from inference_sidecar import download, profiles, repository
from inference_sidecar.batch import Batch
from inference_sidecar.contract import Model


def parameters_for(model, folder, source=None, profile=profiles.CPU):
    """The parameters that a sidecar would give the model. This downloads it if need be."""
    sources = {Model(model): str(source)} if source else {}
    repository.lay_out(repository.TEMPLATE, target := folder / "repository", profile, sources)
    download.fetch(target / model)
    return repository.parameters_of(repository.read_config(target / model))


class Cancelling(Batch):
    """Cancels a row when `module` is called for the `nth` time, and notes every call's batch size."""

    def __init__(self, inputs, row, module, nth):
        self.sizes = []
        super().__init__(inputs, lambda: {row} if len(self.sizes) >= nth else set())
        self.hook = module.register_forward_pre_hook(lambda _, inputs: self.sizes.append(len(inputs[0])))


def traced(step):
    """Like a CUDA graph, it replays the operations on the same tensors, and none of the Python."""
    results = []

    def noting():
        results.append(result := step())
        return result

    return_again = make_fx(noting)()
    traced.count += 1
    return results[0], return_again


traced.count = 0
