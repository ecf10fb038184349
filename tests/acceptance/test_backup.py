"""The commands in docs/operations.md, run as they stand."""

import asyncio
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.api import Job, unit
from tests.support.media import pdf
from tests.support.postgres import PG_CTL
from tests.support.processes import COMMAND, ROOT, environment


def follow(title, folder, **settings):
    (script,) = re.findall(rf"```sh\n# {title}.*?\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)
    variables = environment(**settings)
    variables["PATH"] = f"{Path(COMMAND[0]).parent}:{Path(PG_CTL or '').parent}:{variables['PATH']}"
    subprocess.run(["bash", "-euc", script], cwd=folder, env=variables, check=True)


@pytest.mark.parametrize("ledger", ["SQLite", "PostgreSQL"])
async def test_a_backup_of_a_busy_service_restores_its_units_its_settings_and_its_jobs(
    request, serve, toys, tmp_path, ledger
):
    def new_stores():
        if ledger == "SQLite":
            return {}
        return {"ledger_url": request.getfixturevalue("postgres").new_database()}

    if not shutil.which("sqlite3"):
        pytest.skip("the sqlite3 command is not installed")
    async with serve(**(stores := new_stores())) as api:
        await api.publish(pdf("a"), metadata={"unit_name": "Named"})
        await api.hide([2])
        toys.hold("describe")
        running = await api.start(pdf("b"), unit=unit(2))
        await toys.until_busy("describe")
        before = (await api.unit(include_hidden=True), await api.search())
        await asyncio.to_thread(follow, f"Back up {ledger}", tmp_path, **stores)
        await api.delete(purge=True)
    shutil.rmtree(tmp_path / "data")
    toys.release()
    described = set(toys.done("describe"))
    follow(f"Restore {ledger}", tmp_path, sidecar=toys.address, dead_seconds=0.5, **(stores := new_stores()))

    async with serve(**stores) as api:
        assert (await api.unit(include_hidden=True), await api.search(unit_id=1)) == before
        assert (await api.ended(running.id)).state == Job.SUCCEEDED
    assert len(toys.done("describe")) == len(described) + 3
