"""The core can be read without knowing Artemis or Iris. `lint-imports` checks its imports."""

import re

from tests.support.processes import ROOT

CORE = ["domain", "jobs", "ledger", "pipeline", "publish", "search", "catalog", "read", "infer", "api"]


def test_no_file_of_the_core_names_artemis_or_iris():
    package = ROOT / "ingest_service"
    files = [file for folder in CORE for file in (package / folder).rglob("*.py")]
    files += [*package.glob("index/*.py"), package / "embedder.py", package / "blobs.py"]

    assert len(files) > 100
    assert [file for file in files if re.search(r"artemis|\biris\b", file.read_text(), re.IGNORECASE)] == []
