"""A Python environment with the packages that the GPU image installs, and no others."""

import re
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.processes import ROOT

INSTALLED = Path(sysconfig.get_path("purelib"))
TRITON_HOME = INSTALLED / "pytriton/tritonserver"  # stands in for the image's own Triton


def gpu_image_python(folder):
    """Build it from links to the installed packages, and return its interpreter."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for name in _needed():
        for top in {file.parts[0] for file in distribution(name).files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(INSTALLED / top)
    (packages / "project.pth").write_text(f"{ROOT}\n{ROOT / 'protos'}\n")
    return folder / "bin/python"


def _needed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extra = re.search(r"AS gpu.*?/source\[(\w+)\]", (ROOT / "deploy/sidecar.Dockerfile").read_text(), re.S)[1]
    pending = [(line, "") for line in project["dependencies"] + project["optional-dependencies"][extra]]
    found = set()
    while pending:
        line, of_extra = pending.pop()
        wanted = Requirement(line)
        if not wanted.marker or wanted.marker.evaluate({"extra": of_extra}):
            for key in {(wanted.name, own) for own in ("", *wanted.extras)} - found:
                found.add(key)
                pending += ((it, key[1]) for it in distribution(wanted.name).requires or [])
    return {name for name, _ in found}
