"""Tells what a file is by its content, and refuses what cannot be ingested."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read import audio, pdf
from ingest_service.read.processes import Limits


@dataclass(frozen=True)
class Probe:
    kind: Literal["deck", "recording"]
    length: int  # pages or seconds; 0 if a recording does not say


def probe(path: Path, limits: Limits) -> Iterator[Probe]:
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise IngestError(Reason.SOURCE_EMPTY, "is empty. Check the file and send it again.")
    if b"%PDF-" in head:
        with pdf.opened(path, limits) as document:
            yield Probe("deck", document.page_count)
    else:
        with audio.opened(path, limits) as container:
            yield Probe("recording", round(audio.declared_seconds(container)))
