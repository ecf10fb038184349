"""A private PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from tests.support.processes import free_port

_found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
PG_CTL = _found and str(_found)


class Postgres:
    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="ledger-", dir=parent))
        self.port = free_port()
        self._server = f"postgresql://test@127.0.0.1:{self.port}"
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        self._control("initdb", "-o", "--auth=trust --username=test --no-sync --encoding=UTF8 --no-locale")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """Returns once it answers. The last of a stopped server's processes can delay that."""
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        for _ in range(100):
            try:
                return psycopg.connect(f"{self._server}/postgres").close()
            except psycopg.OperationalError:
                if self._control("start", "-o", options, "-l", self.folder / "log", check=False):
                    time.sleep(0.2)
        raise RuntimeError((self.folder / "log").read_text()[-2000:])

    def stop(self):
        """As a crash would: without a checkpoint."""
        self._control("stop", "-m", "immediate", check=False)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._server}/{name}"

    def _control(self, *arguments, check=True):
        command = [PG_CTL, "-D", self.folder / "data", *arguments]
        return subprocess.run(command, user=self._user, cwd="/", check=check, capture_output=True).returncode
