"""The sidecar's working copy of the model repository, with a profile and the operator's models applied."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from inference_sidecar.contract import Model
from inference_sidecar.profiles import Profile

TEMPLATE = Path(__file__).parent / "model_repository"


def lay_out(
    template: Path,
    target: Path,
    profile: Profile,
    sources: Mapping[Model, str],
    without: Collection[Model] = (),
) -> list[Model]:
    """Copy and configure the repository, and return the models in it. Nothing is downloaded yet.

    `sources` overrides the profile's models, each by hub name or folder.
    """
    shutil.copytree(template, target, ignore=lambda _, names: {*names} & {*without})
    for model in Model:
        folder = target / model
        if not folder.exists() or "source" not in (parameters := parameters_of(read_config(folder))):
            continue  # left out, or a model without weights
        parameters |= profile.parameters.get(model, {})
        parameters["source"] = sources.get(model, parameters["source"])
        if share := profile.gpu_shares.get(model):
            parameters["gpu_share"] = str(share)
        if parameters["source"]:
            update_config(folder, parameters, profile.batch_sizes.get(model))
        else:
            shutil.rmtree(folder)
    return [model for model in Model if (target / model).exists()]


def read_config(folder: Path) -> Any:
    return text_format.Parse((folder / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())


def parameters_of(config: Any) -> dict[str, str]:
    return {name: value.string_value for name, value in config.parameters.items()}


def update_config(folder: Path, parameters: Mapping[str, str], batch_size: int | None = None) -> None:
    config = read_config(folder)
    config.max_batch_size = batch_size or config.max_batch_size
    for name, value in parameters.items():
        config.parameters[name].string_value = value
    (folder / "config.pbtxt").write_text(text_format.MessageToString(config))
