"""Makes a copy of the model repository with the chosen models downloaded and named in it."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from google.protobuf import text_format
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tritonclient.grpc import model_config_pb2

from inference_sidecar.contract import DESCRIPTION_PROMPT, SUMMARY_PROMPT, Model

TEMPLATE = Path(__file__).parent / "model_repository"
MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"]

GPU_PROFILE_MIB = 40_000
# At most. Each model takes fewer at once if less memory is free.
GPU_BATCH_SIZES = {Model.DESCRIBE: 128, Model.TRANSCRIBE: 64, Model.EMBED: 64}
GPU_PARAMETERS: dict[Model, dict[str, str]] = {
    Model.DESCRIBE: {
        "source": "Qwen/Qwen3.5-9B",
        "prompt": DESCRIPTION_PROMPT,
        "summary_prompt": SUMMARY_PROMPT,
        "max_tokens": "128",
        "processor_options": "{}",
        "image_size": "1024",
        "slides": "all",
    },
    Model.TRANSCRIBE: {"source": "openai/whisper-large-v3-turbo", "beams": "1"},
    Model.EMBED: {},
}


def prepare(
    template: Path, target: Path, profile: str, sources: Mapping[Model, str], without: Collection[str] = ()
) -> None:
    """`sources` overrides the profile's models, each by hub name or folder."""
    large = profile == "gpu" or (profile == "auto" and _gpu_memory_mib() >= GPU_PROFILE_MIB)
    shutil.copytree(template, target, ignore=lambda _, names: {*names} & {*without})
    for model in (model for model in Model if model not in without):
        file = target / model / "config.pbtxt"
        config = text_format.Parse(file.read_text(), model_config_pb2.ModelConfig())
        if "source" not in config.parameters:  # a model without weights
            continue
        parameters = {"source": config.parameters["source"].string_value}
        if large:
            config.max_batch_size = GPU_BATCH_SIZES[model]
            parameters |= GPU_PARAMETERS[model]
        parameters["source"] = sources.get(model, parameters["source"])
        folder = _folder(parameters["source"])
        parameters |= {"path": str(folder), "weights": _weights_digest(folder)}
        for name, value in parameters.items():
            config.parameters[name].string_value = value
        file.write_text(text_format.MessageToString(config))


def _gpu_memory_mib() -> int:
    if not shutil.which("nvidia-smi"):
        return 0
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False).stdout.strip()
    return int(answer) if answer.isdigit() else 0


def _folder(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source).resolve()
    try:  # a downloaded model needs no network, and does not change under a filled index
        return Path(snapshot_download(source, allow_patterns=MODEL_FILES, local_files_only=True))
    except LocalEntryNotFoundError:
        print(f"Downloading {source}", flush=True)
        return Path(snapshot_download(source, allow_patterns=MODEL_FILES))


def _weights_digest(folder: Path) -> str:
    digests = []
    for file in sorted(folder.glob("*.safetensors")):
        if re.fullmatch("[0-9a-f]{64}", file.resolve().name):  # the hub's cache names files by hash
            digests.append(file.resolve().name)
        else:
            with file.open("rb") as weights:
                digests.append(hashlib.file_digest(weights, "sha256").hexdigest())
    if not digests:
        raise FileNotFoundError(f"{folder} holds no .safetensors weights.")
    return hashlib.sha256("".join(digests).encode()).hexdigest()
