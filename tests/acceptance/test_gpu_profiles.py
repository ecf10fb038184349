"""Each GPU profile, rehearsed on the CPU: real Triton, the image's packages, and tiny random checkpoints
that stand in the hub's cache under the names that the profile asks for."""

import shutil
import subprocess

import pytest
from huggingface_hub import constants, snapshot_download

from inference_sidecar import download, profiles
from inference_sidecar.contract import Model
from ingest_service.demo import sample
from tests.support import checkpoints
from tests.support.driver import pretend_driver
from tests.support.image import TRITON_HOME, gpu_image_python
from tests.support.media import pdf
from tests.support.processes import Server, run

pytestmark = pytest.mark.timeout(1200)

SMALL_AND_REAL = (
    "ibm-granite/granite-embedding-107m-multilingual",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "openai/whisper-tiny",
)


def cached_as(name):
    return f"models--{name.replace('/', '--')}"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return gpu_image_python(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    cache = tmp_path_factory.mktemp("hub")
    for name in SMALL_AND_REAL:
        snapshot_download(name, allow_patterns=download.MODEL_FILES)
        (cache / cached_as(name)).symlink_to(f"{constants.HF_HUB_CACHE}/{cached_as(name)}")
    for name, write in {
        "Qwen/Qwen3.5-9B": checkpoints.qwen,
        "Qwen/Qwen3.5-4B": checkpoints.qwen,
        "BAAI/bge-reranker-v2-m3": checkpoints.cross_encoder,
        "nvidia/parakeet-tdt-0.6b-v3": checkpoints.parakeet,
        "openai/whisper-large-v3-turbo": checkpoints.whisper_turbo,
    }.items():
        write(cache / cached_as(name) / "snapshots" / ("0" * 40))
        (cache / cached_as(name) / "refs").mkdir()
        (cache / cached_as(name) / "refs/main").write_text("0" * 40)
    return cache


def test_the_image_s_environment_lacks_what_only_the_tests_install(python):
    program = (
        "import importlib.util as it; print([bool(it.find_spec(n)) for n in ('torch', 'pytest', 'pytriton')])"
    )

    assert subprocess.check_output([python, "-I", "-c", program]) == b"[True, False, False]\n"


@pytest.mark.parametrize("profile", ["gpu", "gpu-small"])
async def test_a_lecture_goes_through_the_profile(profile, python, hub, serve, tmp_path, monkeypatch):
    # NVIDIA's image has CUDA libraries of its own on the path, and they are too old for our torch.
    for library in ("libcudnn.so.9", "libcublas.so.13"):
        shutil.copy(__file__, tmp_path / library)
    variables = {
        "HF_HUB_CACHE": hub,
        "HF_HUB_OFFLINE": 1,
        "TRITON_HOME": TRITON_HOME,
        "LD_LIBRARY_PATH": tmp_path,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    command = [python, "-c", "from ingest_service.cli.main import main; main()"]

    with Server("sidecar", tmp_path / "sidecar", command=command, profile=profile, device="cpu") as sidecar:
        async with serve(sidecar=sidecar.address) as api:
            job = await api.publish(pdf("a", 2), sample.TALK.read_bytes())
            stored, found = await api.unit(), await api.search("Point p2")
            card = await api.service.models.card(Model.DESCRIBE)

    assert card.parameters["source"] == profiles.BY_NAME[profile].parameters[Model.DESCRIBE]["source"]
    assert {"describe", "transcribe", "summarise"} <= {stage.stage for stage in job.progress}
    assert [bool(page.description) for page in stored.pages] == [True, True]
    assert stored.transcript
    assert (found.reranked, "p2" in found.hits[0].text) == (True, True)


@pytest.mark.parametrize("command", ["serve", "sidecar"])
def test_a_gpu_that_torch_cannot_use_ends_the_start_and_names_the_driver(command, tmp_path, monkeypatch):
    pretend_driver(tmp_path, monkeypatch, "550.54.15, 81559")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    done = run(command, "--data", tmp_path / "data", "--port", 0)

    assert (done.returncode, (tmp_path / "hub").exists()) == (1, False)
    assert "cannot use the GPU with NVIDIA driver 550.54.15" in done.stderr
