"""Which models a machine gets. A script stands in for NVIDIA's driver."""

import pytest

from inference_sidecar import profiles, repository
from inference_sidecar.contract import Model, SidecarError, identity
from tests.support.driver import pretend_driver


def laid_out(folder, profile, **sources):
    models = repository.lay_out(
        repository.TEMPLATE, folder, profile, {Model(k): v for k, v in sources.items()}
    )
    return {model: repository.parameters_of(repository.read_config(folder / model)) for model in models}


@pytest.mark.parametrize(
    ("mib", "describer", "on_gpu"),
    [
        (2048, None, []),
        (8192, None, ["transcribe"]),
        (15360, "Qwen/Qwen3.5-4B", ["describe", "transcribe"]),
        (23028, "Qwen/Qwen3.5-4B", ["describe", "transcribe", "rerank"]),
        (40960, "Qwen/Qwen3.5-9B", ["describe", "transcribe", "embed", "rerank"]),
    ],
)
def test_the_gpu_s_memory_picks_the_profile(tmp_path, monkeypatch, mib, describer, on_gpu):
    pretend_driver(tmp_path, monkeypatch, f"580.65.06, {mib}")
    models = laid_out(tmp_path / "models", profiles.choose("auto", "auto"))
    shares = {model: float(it["gpu_share"]) for model, it in models.items() if "gpu_share" in it}

    assert (models.get(Model.DESCRIBE, {}).get("source"), list(shares)) == (describer, on_gpu)
    assert sum(shares.values()) <= 0.95  # each process also has a CUDA context
    assert models[Model.TRANSCRIBE]["source"] == "nvidia/parakeet-tdt-0.6b-v3"
    assert identity(models[Model.EMBED]) == identity(laid_out(tmp_path / "cpu", profiles.CPU)[Model.EMBED])


def test_the_cpu_profile_describes_only_with_a_named_model(tmp_path):
    assert Model.DESCRIBE not in laid_out(tmp_path / "default", profiles.CPU)
    assert laid_out(tmp_path / "named", profiles.CPU, describe="a/b")[Model.DESCRIBE]["source"] == "a/b"


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch", 18, "Driver/library version mismatch"),
        ("580.65.06, [N/A]", 0, "driver 580.65.06 does not say how much memory"),
    ],
)
def test_a_gpu_that_cannot_be_judged_is_an_error_unless_the_cpu_is_asked_for(
    tmp_path, monkeypatch, answer, status, cause
):
    pretend_driver(tmp_path, monkeypatch, answer, status)

    with pytest.raises(SidecarError, match=cause):
        profiles.choose("auto", "auto")
    assert profiles.choose("cpu", "auto") == profiles.CPU


def test_a_gpu_profile_never_falls_back_to_the_cpu_unasked(tmp_path, monkeypatch):
    pretend_driver(tmp_path, monkeypatch, "580.65.06, 81559")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    assert profiles.choose("auto", "auto") == profiles.CPU
    assert (profiles.choose("gpu", "cpu").name, profiles.choose("gpu", "cpu").gpu_shares) == ("gpu", {})
    with pytest.raises(SidecarError, match="needs a GPU"):
        profiles.choose("gpu", "auto")
