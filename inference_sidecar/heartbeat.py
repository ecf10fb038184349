"""Signs of life from each model. Triton reports a dead or stuck Python model as ready."""

import fcntl
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

DIRECTORY_VARIABLE = "LECTURE_INGEST_HEARTBEAT_DIR"
BEAT_SECONDS = 0.5


class Heartbeat:
    """Touches a file while the model is idle or advancing."""

    def __init__(self, model: str, on_idle: Callable[[], None]) -> None:
        """`on_idle` is called once whenever the model has had no work for a whole beat."""
        self.busy = False
        self.advanced = True
        self._on_idle = on_idle
        if directory := os.environ.get(DIRECTORY_VARIABLE):
            file = Path(directory, model)
            self._lock = file.open("wb", buffering=0)  # it ends with this process, however that ends
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._lock.write(b"locked")
            threading.Thread(target=self._beat, args=(file,), daemon=True).start()

    def _beat(self, file: Path) -> None:
        was_idle = False
        while True:
            is_idle = not (self.advanced or self.busy)
            if self.advanced or is_idle:
                self.advanced = False
                file.touch()
            if is_idle and not was_idle:
                self._on_idle()
            was_idle = is_idle
            time.sleep(BEAT_SECONDS)


def silent_models(directory: Path, seconds: float) -> list[str]:
    files = directory.iterdir()
    return [file.name for file in files if time.time() - file.stat().st_mtime > seconds or _has_died(file)]


def _has_died(file: Path) -> bool:
    with file.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return bool(lock.read())
