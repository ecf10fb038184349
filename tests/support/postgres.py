"""A private PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.processes import free_port

_found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
PG_CTL = _found and str(_found)
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Postgres:
    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="ledger-", dir=parent))
        self.port = free_port()
        self.url = f"postgresql://test@127.0.0.1:{self.port}"
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)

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
                return psycopg.connect(f"{self.url}/postgres").close()
            except psycopg.OperationalError:
                if self._control("start", "-o", options, "-l", self.folder / "log", check=False):
                    time.sleep(0.2)
        raise RuntimeError((self.folder / "log").read_text()[-2000:])

    def stop(self):
        """As a crash would: without a checkpoint."""
        self._control("stop", "-m", "immediate", check=False)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def _control(self, *arguments, check=True):
        command = [PG_CTL, "-D", self.folder / "data", *arguments]
        return subprocess.run(command, user=self.user, cwd="/", check=check, capture_output=True).returncode


class PgBouncer:
    """A pooler in front of that server. It moves each client to another server connection if it may."""

    def __init__(self, postgres, mode):
        self.postgres, self.port = postgres, free_port()
        self._config = postgres.folder / f"pgbouncer-{self.port}.ini"
        self._config.write_text(
            f"""[databases]
* = host=127.0.0.1 port={postgres.port} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.port}
unix_socket_dir =
auth_type = any
pool_mode = {mode}
default_pool_size = 60
server_round_robin = 1
"""
        )

    def __enter__(self):
        self._process = subprocess.Popen([PGBOUNCER, "-q", self._config], user=self.postgres.user, cwd="/")
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError):
                psycopg.connect(self.pooled(f"{self.postgres.url}/postgres")).close()
                return self
            time.sleep(0.05)
        raise RuntimeError("PgBouncer did not start")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def pooled(self, url):
        return url.replace(f":{self.postgres.port}/", f":{self.port}/")
