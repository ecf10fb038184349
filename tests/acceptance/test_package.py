"""The wheel, installed far from the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

from tests.support.media import pdf
from tests.support.processes import ROOT, Server, environment, free_port

UV = Path(sys.executable).with_name("uv")


def test_the_wheel_holds_every_file_and_without_its_extra_ingests_and_searches(tmp_path, toys):
    def call(*command, **settings):
        return subprocess.check_output(command, cwd=tmp_path, env=environment(**settings), text=True)

    call(UV, "build", "--quiet", "--wheel", "--out-dir", ".", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    call(UV, "venv", "--quiet", "--python", sys.executable, "venv")
    call(
        UV, "pip", "install", "--quiet", "--python", "venv", "--constraints", ROOT / "constraints.txt", wheel
    )
    packages = [ROOT / name for name in ("ingest_service", "inference_sidecar", "protos/lecture_ingest")]
    files = {it.relative_to(package.parent).as_posix() for package in packages for it in package.rglob("*.*")}
    command, port = str(tmp_path / "venv/bin/lecture-ingest"), free_port()
    (tmp_path / "deck.pdf").write_bytes(pdf("a"))

    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in files if not name.endswith(".pyc")} <= set(archive.namelist())
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    with Server(
        "serve", tmp_path / "data", command=[command], sidecar=toys.address, http_port=port
    ) as server:
        call(command, "ingest", "deck.pdf", target=server.address)

        assert "page 2" in call(command, "search", "p2", "--limit", "1", target=server.address)
        assert "deck.pdf" in httpx.get(f"http://127.0.0.1:{port}/console/jobs", trust_env=False).text
