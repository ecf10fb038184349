"""Where Triton is, in NVIDIA's wheel or in its image, and what it needs from this Python."""

import importlib.util
import os
import sys
import sysconfig
from pathlib import Path

PYTHON_VERSION = "{}.{}".format(*sys.version_info)
SUPPORTED_PYTHONS = ("3.11", "3.12")
MODULES = ("torch", "torchvision", "transformers", "onnx")
HOME_VARIABLE = "TRITON_HOME"  # in NVIDIA's image, /opt/tritonserver


def problems() -> list[str]:
    """Why a sidecar cannot start here. Empty if it can."""
    found = []
    if sys.platform != "linux":
        found.append("Triton runs only on Linux. Name a sidecar on another machine with --sidecar.")
    if PYTHON_VERSION not in SUPPORTED_PYTHONS:
        found.append(f"Triton needs Python 3.11 or 3.12, and this is {PYTHON_VERSION}.")
    if not (server_program().exists() and all(map(importlib.util.find_spec, MODULES))):
        found.append("The `sidecar` extra is not installed. Install it, or run `make install` in a checkout.")
    if not _python_libraries():
        found.append(
            f"Triton needs the shared libpython{PYTHON_VERSION}. On Debian and Ubuntu, "
            f"install the package libpython{PYTHON_VERSION}."
        )
    return found


def server_program() -> Path:
    return _home() / "bin/tritonserver"


def link_backends(target: Path) -> None:
    """The wheel keeps the backend apart from the stub for each Python; Triton wants them together."""
    (target / "python").mkdir(parents=True)
    for file in (
        *_home().glob("backends/python/*"),
        *_home().glob(f"python_backend_stubs/{PYTHON_VERSION}/*"),
    ):
        (target / "python" / file.name).symlink_to(file)


def environment(libraries: Path) -> dict[str, str]:
    """Return the search paths for Triton's Python. `libraries` is a folder for this function to fill.

    The stub follows the first python3 on PATH, and must load that Python's own library. The library's
    folder often holds CUDA libraries too, as may the inherited path, and those must not beat torch's own.
    """
    libraries.mkdir()
    for file in _python_libraries():
        (libraries / file.name).symlink_to(file)
    of_torch = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib"))
    first = {"PATH": [Path(sys.executable).parent], "LD_LIBRARY_PATH": [libraries, *of_torch]}
    return {
        name: os.pathsep.join(filter(None, (*map(str, folders), os.environ.get(name))))
        for name, folders in first.items()
    }


def _python_libraries() -> list[Path]:
    return list(Path(sysconfig.get_config_var("LIBDIR")).glob(f"libpython{PYTHON_VERSION}.so*"))


def _home() -> Path:
    return Path(
        os.environ.get(HOME_VARIABLE) or Path(sysconfig.get_path("purelib"), "pytriton/tritonserver")
    ).absolute()
