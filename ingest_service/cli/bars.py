"""Progress bars on standard error, one for each stage."""

from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)

from lecture_ingest.v1 import ingest_pb2 as pb

UNITS = {
    "upload": "MiB",
    "read": "pages",
    "ocr": "pages",
    "describe": "pages",
    "summarise": "slides",
    "align": "seconds",
    "transcribe": "seconds",
    "reindex": "units",
}


class Bars:
    def __init__(self, visible: bool = True) -> None:
        self._progress = Progress(
            TextColumn("  {task.description:<10}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[unit]}"),
            TimeElapsedColumn(),
            console=Console(stderr=True, quiet=not visible),
        )
        self._bars: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._progress.stop()

    def set(self, stage: str, done: int, total: int) -> None:
        if stage not in self._bars:
            self._progress.start()
            self._bars[stage] = self._progress.add_task(stage, unit=UNITS.get(stage, "passages"))
        self._progress.update(self._bars[stage], completed=done, total=total)

    def show(self, job: pb.Job) -> None:
        for stage in job.progress:
            self.set(stage.stage, stage.done, stage.total)
