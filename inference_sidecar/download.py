"""Gets a model's weights, and writes where they are into its configuration.

As a program, it does so for one folder of the repository, and prints the bytes done and due as they change.
It ends when its standard input closes.
"""

import hashlib
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tqdm import tqdm

from inference_sidecar import repository
from inference_sidecar.contract import SOURCES, Model

MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"]

OnProgress = Callable[[int, int], None]


def fetch(folder: Path, on_progress: OnProgress = lambda done, total: None) -> None:
    parameters = repository.parameters_of(repository.read_config(folder))
    found = {"path": _local_folder(parameters["source"], on_progress)}
    if (_json_in(found["path"] / "config.json") or {}).get("model_type") == "parakeet_tdt":
        found |= {
            SOURCES[name]: _local_folder(parameters[name], on_progress) for name in ("listener", "fallback")
        }
    digests = "".join(digest for weights in found.values() for digest in _weight_digests(weights))
    added = {name: str(weights) for name, weights in found.items()}
    added["weights"] = hashlib.sha256(digests.encode()).hexdigest()
    if folder.name == Model.EMBED:
        added |= _embedding_recipe(found["path"])
    repository.update_config(folder, added)


def _local_folder(source: str, on_progress: OnProgress) -> Path:
    if Path(source).is_dir():
        return Path(source).resolve()
    try:  # a downloaded model needs no network, and does not change under a filled index
        return Path(snapshot_download(source, allow_patterns=MODEL_FILES, local_files_only=True))
    except LocalEntryNotFoundError:
        pass

    class Bar(tqdm):  # type: ignore[misc]
        def display(self, *_: Any, **__: Any) -> None:
            if self.desc.startswith("Reconstruct") and self.total:  # the hub's bar for bytes on the disk
                on_progress(int(self.n), int(self.total))

    return Path(snapshot_download(source, allow_patterns=MODEL_FILES, tqdm_class=Bar))


def _weight_digests(folder: Path, pattern: str = "*.safetensors") -> list[str]:
    digests = []
    for file in sorted(folder.glob(pattern)):
        if re.fullmatch("[0-9a-f]{64}", file.resolve().name):  # the hub's cache names files by hash
            digests.append(file.resolve().name)
        else:
            with file.open("rb") as weights:
                digests.append(hashlib.file_digest(weights, "sha256").hexdigest())
    if not digests:
        raise FileNotFoundError(f"{folder} holds no .safetensors weights.")
    return digests


def _embedding_recipe(folder: Path) -> dict[str, str]:
    """Return what a sentence-transformers checkpoint asks for beyond pooling: prompts and further layers.

    A plain one gets no parameter, so that it keeps the identity that indexes have recorded.
    """
    settings = _json_in(folder / "config_sentence_transformers.json") or {}
    prompts = settings.get("prompts") or {}
    default = prompts.get(settings.get("default_prompt_name"))
    layers = [
        digest
        for module in _json_in(folder / "modules.json") or []
        if module["type"].rpartition(".")[2] == "Dense"
        for digest in _weight_digests(folder / module["path"])
    ]
    recipe = {
        "query_prompt": prompts.get("query") or default,
        "passage_prompt": next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default),
        "dense_layers": " ".join(layers),
    }
    return {name: value for name, value in recipe.items() if value}


def _json_in(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else None


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_input, daemon=True).start()
    try:
        fetch(Path(sys.argv[1]), lambda done, total: print(done, total, flush=True))
    except (OSError, ValueError) as error:  # the hub's errors are of these kinds
        sys.exit(" ".join(str(error).split()))
