"""`make run`'s demonstration, with the real models in real Triton."""

import subprocess
import sys

import pytest

from tests.support.processes import environment, free_port


@pytest.mark.timeout(1200)
def test_a_lecture_is_ingested_superseded_in_mid_run_and_searched(tmp_path):
    settings = environment(data=tmp_path / "data", target=f"127.0.0.1:{free_port()}", profile="cpu")
    done = subprocess.run(
        [sys.executable, "-m", "ingest_service.demo"], env=settings, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    _, replaced, searched, repeated = done.stdout.split("\n\n")[:4]
    assert "SUPERSEDED" in replaced
    exam, tree = searched.split("$ ")[1:]
    assert exam.splitlines()[1].endswith("page 8")
    assert "17 March" in exam.splitlines()[2]
    assert "3 March" not in searched
    assert "at 0:00:0" in tree.splitlines()[1]
    assert "unchanged" in repeated
