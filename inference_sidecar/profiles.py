"""Which models suit which hardware. A profile overrides the model repository's configurations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from inference_sidecar import gpu
from inference_sidecar.contract import (
    DESCRIPTION_PROMPT,
    DESCRIPTION_TOKENS,
    SUMMARY_PROMPT,
    Model,
    SidecarError,
)


@dataclass(frozen=True)
class Profile:
    name: str
    least_gpu_mib: int = 0
    parameters: Mapping[Model, Mapping[str, str]] = field(default_factory=dict)
    batch_sizes: Mapping[Model, int] = field(default_factory=dict)  # at most; fewer if memory is short
    # The models on the GPU. Each is a process of its own, and sizes its batches to its share of the memory.
    gpu_shares: Mapping[Model, float] = field(default_factory=dict)


def _large_models(describer: str) -> dict[Model, dict[str, str]]:
    return {
        Model.DESCRIBE: {
            "source": describer,
            "prompt": DESCRIPTION_PROMPT,
            "summary_prompt": SUMMARY_PROMPT,
            "max_tokens": str(DESCRIPTION_TOKENS),
            "processor_options": "{}",
            "layers": "plain",  # also when a CPU stands in for the GPU
            "image_size": "1024",
            "slides": "all",
        },
        Model.TRANSCRIBE: {"fallback": "openai/whisper-large-v3-turbo", "beams": "1", "layers": "plain"},
    }


LARGE_RERANKER = {Model.RERANK: {"source": "BAAI/bge-reranker-v2-m3", "passages": "24", "max_tokens": "512"}}

CPU = Profile("cpu")
# Too small for a vision model that is worth having.
SPEECH_ON_GPU = Profile("cpu", 3_500, gpu_shares={Model.TRANSCRIBE: 0.8})
GPU_SMALL = Profile(
    "gpu-small",
    15_000,  # cards that are sold as 16 GB report 15,360 MiB or more
    _large_models("Qwen/Qwen3.5-4B"),
    {Model.DESCRIBE: 32, Model.TRANSCRIBE: 16},
    {Model.DESCRIBE: 0.68, Model.TRANSCRIBE: 0.25},
)
GPU_SMALL_WITH_RERANKER = replace(
    GPU_SMALL,
    least_gpu_mib=22_000,
    parameters={**GPU_SMALL.parameters, **LARGE_RERANKER},
    gpu_shares={Model.DESCRIBE: 0.62, Model.TRANSCRIBE: 0.22, Model.RERANK: 0.09},
)
GPU = Profile(
    "gpu",
    40_000,
    _large_models("Qwen/Qwen3.5-9B") | LARGE_RERANKER,
    {Model.DESCRIBE: 128, Model.TRANSCRIBE: 64},
    {Model.DESCRIBE: 0.68, Model.TRANSCRIBE: 0.16, Model.EMBED: 0.05, Model.RERANK: 0.05},
)
BY_NAME = {profile.name: profile for profile in (CPU, GPU_SMALL, GPU)}


def choose(name: str, device: str) -> Profile:
    """Resolve the settings `PROFILE` and `DEVICE`, either of which may be "auto"."""
    if name == "cpu" or device == "cpu":
        return replace(BY_NAME.get(name, CPU), gpu_shares={})
    found = gpu.find()
    if name != "auto":
        if not found:
            raise SidecarError(
                f"The profile {name} needs a GPU, and no NVIDIA driver shows one. {gpu.WITHOUT_GPU}"
            )
        has_room = (found.memory_mib or 0) >= GPU_SMALL_WITH_RERANKER.least_gpu_mib
        return GPU_SMALL_WITH_RERANKER if name == GPU_SMALL.name and has_room else BY_NAME[name]
    if not found:
        return CPU
    if found.memory_mib is None:
        raise SidecarError(
            f"NVIDIA driver {found.driver} does not say how much memory the GPU has. "
            f"Set LECTURE_INGEST_PROFILE to one of {', '.join(BY_NAME)}."
        )
    largest_first = (GPU, GPU_SMALL_WITH_RERANKER, GPU_SMALL, SPEECH_ON_GPU, CPU)
    return next(it for it in largest_first if found.memory_mib >= it.least_gpu_mib)
