"""Where the `nvidia-pytriton` wheel keeps Triton, and what it needs from this Python."""

import importlib.util
import os
import sys
import sysconfig
from pathlib import Path

PYTHON_VERSION = "{}.{}".format(*sys.version_info)
SUPPORTED_PYTHONS = ("3.11", "3.12")


def problems() -> list[str]:
    """Why a sidecar cannot start here. Empty if it can."""
    found = []
    if sys.platform != "linux":
        found.append("Triton runs only on Linux. Name a sidecar on another machine with --sidecar.")
    if PYTHON_VERSION not in SUPPORTED_PYTHONS:
        found.append(f"Triton needs Python 3.11 or 3.12, and this is {PYTHON_VERSION}.")
    if not all(map(importlib.util.find_spec, ("pytriton", "torch", "transformers"))):
        found.append("The `sidecar` extra is not installed. Run `make install`.")
    if not any(_library_folder().glob(f"libpython{PYTHON_VERSION}.so*")):
        found.append(
            f"Triton needs the shared libpython{PYTHON_VERSION}. On Debian and Ubuntu, "
            f"install the package libpython{PYTHON_VERSION}."
        )
    return found


def server_program() -> Path:
    return _wheel_folder() / "bin/tritonserver"


def link_backends(target: Path) -> None:
    """The wheel keeps the backend apart from the stub for each Python; Triton wants them together."""
    (target / "python").mkdir(parents=True)
    for file in (
        *(_wheel_folder() / "backends/python").iterdir(),
        _wheel_folder() / f"python_backend_stubs/{PYTHON_VERSION}/triton_python_backend_stub",
    ):
        (target / "python" / file.name).symlink_to(file)


def environment() -> dict[str, str]:
    """The stub follows the first python3 on PATH, and must load that Python's own library."""
    first = {"PATH": Path(sys.executable).parent, "LD_LIBRARY_PATH": _library_folder()}
    return {
        name: os.pathsep.join(filter(None, (str(folder), os.environ.get(name))))
        for name, folder in first.items()
    }


def _library_folder() -> Path:
    return Path(sysconfig.get_config_var("LIBDIR"))


def _wheel_folder() -> Path:
    return Path(sysconfig.get_path("purelib"), "pytriton/tritonserver")
