"""A real Triton server with the toy models, and the means to steer them."""

import psutil

from inference_sidecar.contract import Model
from inference_sidecar.repository import TEMPLATE
from tests.support import toy_models
from tests.support.processes import ROOT, Server, until

MODEL_FILE = """\
import sys
sys.path.insert(0, {root!r})
from inference_sidecar.adapter import Adapter
from tests.support import toy_models

class TritonPythonModel(Adapter):
    model_class = toy_models.{name}
"""


class Toys:
    """A model repository with the product's own configurations, but for their weights and delays."""

    def __init__(self, folder, vector_size=64, batch_seconds=0.001, parameters=None, reranks=False):
        self.control, self.repository = folder / "control", folder / "repository"
        self.control.mkdir(parents=True)
        extra = {"control": self.control, "size": vector_size, **(parameters or {})}
        for model in set(Model) - (set() if reranks else {Model.RERANK}):
            (self.repository / model / "1").mkdir(parents=True)
            source = MODEL_FILE.format(root=str(ROOT), name=model.title())
            (self.repository / model / "1/model.py").write_text(source)
            lines = (
                (TEMPLATE / model / "config.pbtxt")
                .read_text()
                .replace("100000", f"{batch_seconds * 1e6:.0f}")
                .splitlines()
            )
            lines = [line for line in lines if 'key: "source"' not in line]
            lines += [
                f'parameters {{ key: "{k}" value {{ string_value: "{v}" }} }}' for k, v in extra.items()
            ]
            (self.repository / model / "config.pbtxt").write_text("\n".join(lines))

    def order(self, kind, model, value=""):
        draft = self.control / "draft"
        draft.write_text(str(value))
        draft.replace(self.control / f"{kind}-{model}")

    def hold(self, model, after=0):
        """Let `after` more inputs finish, then keep the model busy, though open to cancellation."""
        self.order("hold", model, len(self.done(model)) + after)

    def release(self):
        for kind in ("hold", "hang", "fail", "delay", "slow-load"):
            for file in self.control.glob(f"{kind}-*"):
                file.unlink()

    def reset(self):
        for file in self.control.iterdir():
            file.unlink()

    def loaded(self):
        """The models that have begun to load."""
        return {file.name.removeprefix("loading-") for file in self.control.glob("loading-*")}

    def began(self, model):
        return toy_models.logged(self.control, "began", model)

    def done(self, model):
        return toy_models.logged(self.control, "done", model)

    def calls(self):
        return sum(len(self.began(model)) for model in Model)

    async def until_busy(self, model):
        await until(lambda: len(self.began(model)) > len(self.done(model)))


class ToySidecar(Toys):
    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.server = Server("sidecar", folder / "data", model_repository=self.repository)

    def __enter__(self):
        self.address = self.server.start().address
        return self

    def __exit__(self, *_):
        self.server.stop()

    def log(self):
        return (self.server.data / "sidecars/0/sidecar.log").read_text()


def descendants(server, name=""):
    found = []
    for child in psutil.Process(server.process.pid).children(recursive=True):
        try:
            if child.name().startswith(name) and child.status() != psutil.STATUS_ZOMBIE:
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found
