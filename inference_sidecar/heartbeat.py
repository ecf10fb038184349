"""Signs of life from each model. Triton reports a dead or stuck Python model as ready."""

import os
import threading
import time
from pathlib import Path

DIRECTORY_VARIABLE = "LECTURE_INGEST_HEARTBEAT_DIR"
BEAT_SECONDS = 0.5


class Heartbeat:
    """Touches a file while the model is idle or advancing."""

    def __init__(self, model: str) -> None:
        self.busy = False
        self.advanced = False
        if directory := os.environ.get(DIRECTORY_VARIABLE):
            file = Path(directory, model)
            file.touch()
            threading.Thread(target=self._beat, args=(file,), daemon=True).start()

    def _beat(self, file: Path) -> None:
        while True:
            if self.advanced or not self.busy:
                self.advanced = False
                file.touch()
            time.sleep(BEAT_SECONDS)


def silent_models(directory: Path, seconds: float) -> list[str]:
    return [file.name for file in directory.iterdir() if time.time() - file.stat().st_mtime > seconds]
