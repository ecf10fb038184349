"""Disk space that is set aside, so that a unit can still be deleted or hidden when the disk is full."""

import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ingest_service.settings import MIB

logger = logging.getLogger(__name__)

SIZE = 64 * MIB


class Reserve:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._size = min(SIZE, shutil.disk_usage(file.parent).total // 8)

    def refill(self) -> None:
        """Set the space aside, if that leaves as much again."""
        if not self._file.exists() and self._free > 2 * self._size:
            with suppress(OSError), self._file.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, self._size)

    def use_if_needed(self) -> None:
        if self._free < self._size and self._file.exists():
            logger.warning("The data folder's disk is full. Using the reserve of %d MiB", self._size // MIB)
            self.release()

    def release(self) -> None:
        self._file.unlink(missing_ok=True)

    @property
    def _free(self) -> int:
        return shutil.disk_usage(self._file.parent).free
