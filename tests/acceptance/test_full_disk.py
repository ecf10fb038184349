"""On a disk that is really full, students can search and instructors can make room."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.media import pdf, wav
from tests.support.processes import COMMAND, Server, run

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def test_search_hiding_and_purging_work_and_uploads_are_refused(tmp_path, toys):
    data = tmp_path / "data"
    data.mkdir()
    small_disk = [*UNSHARE, "sh", "-c", 'mount -t tmpfs -o size=64m small "$0" && exec "$@"', data]
    if subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        pytest.skip("This user may not mount a file system in a namespace")
    for name, content in {"a.pdf": pdf("a"), "b.pdf": pdf("b"), "b.wav": wav(60)}.items():
        (tmp_path / name).write_bytes(content)
    with Server("serve", data, command=[*small_disk, *COMMAND], sidecar=toys.address) as server:

        def cli(*arguments):
            return run(*arguments, target=server.address)

        cli("ingest", tmp_path / "a.pdf")
        cli("ingest", tmp_path / "b.pdf", tmp_path / "b.wav")
        ballast = Path(f"/proc/{server.process.pid}/root{data}/ballast")
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while file.write(bytes(2**16)):
                pass

        assert json.loads(cli("search", "Topic", "--json").stdout)["hits"]
        assert "_UNAVAILABLE" in cli("ingest", tmp_path / "b.wav").stderr
        assert cli("delete", "--unit", 2, "--purge").returncode == 0
        assert cli("hide", 1).returncode == 0
        hits = json.loads(cli("search", "Topic", "--json").stdout)["hits"]
        assert {(hit["unitId"], hit["pageNumber"]) for hit in hits} == {("1", 2), ("1", 3)}
