"""Shares a CPU between the models, each of which is a process with a thread for every core.

Side by side they would take each other's cores at every layer, and all be slower. So the large models
use them one batch at a time, and they are nice, so that the embedder and the service answer searches first.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from inference_sidecar import memory
from inference_sidecar.batch import POLL_SECONDS, Batch

DIRECTORY_VARIABLE = "LECTURE_INGEST_CORES_DIR"
NICENESS = 10


def be_nice() -> None:
    """Inside a sidecar only. Threads that start later inherit it."""
    if DIRECTORY_VARIABLE in os.environ:
        for thread in os.listdir("/proc/self/task"):
            os.setpriority(os.PRIO_PROCESS, int(thread), max(NICENESS, os.nice(0)))


@contextmanager
def reserved(batch: Batch) -> Iterator[None]:
    """Wait until no other large model computes, or until all rows are cancelled."""
    if not (directory := os.environ.get(DIRECTORY_VARIABLE)):
        yield
        return
    with Path(directory, "cores").open("wb") as own:
        with Path(directory, "next").open("wb") as place:  # so that whoever just had them queues up too
            for lock in (place, own):
                if not _take(lock) and batch.live():
                    memory.release()  # or the working memory of all the models would add up
                while not _take(lock) and batch.live():
                    time.sleep(POLL_SECONDS)
        yield


def _take(lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
