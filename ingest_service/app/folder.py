"""The data folder, and each process's own folder in it."""

import fcntl
import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL

from ingest_service.domain.errors import invalid
from ingest_service.settings import Settings

RESERVE = "reserve"


def ledger_url(settings: Settings) -> str:
    if settings.ledger_url:
        return settings.ledger_url.get_secret_value()
    return URL.create("sqlite", database=str(settings.data.resolve() / "ledger.db")).render_as_string()


@contextmanager
def process_folder(settings: Settings, shared: bool, kind: str = "processes") -> Iterator[Path]:
    """Lock and yield a folder that no living process uses, with an empty `scratch` inside.

    Replicas on PostgreSQL may share the data folder; SQLite's ledger serves one process.
    """
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count() if shared else [0]:
        folder = settings.data.resolve() / kind / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            (folder / RESERVE).unlink(missing_ok=True)  # after a crash on a full disk, starting needs it
            shutil.rmtree(folder / "scratch", ignore_errors=True)
            (folder / "scratch").mkdir()
            yield folder
            return
    raise invalid(f"Another process is using {settings.data}. Stop it, or choose another --data.")
