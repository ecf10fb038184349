"""`ingest FOLDER`: a unit for each deck. Its name lets it keep that unit from run to run."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ingest_service.cli import text
from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, Refusal
from ingest_service.cli.naming import DECKS, normalised
from ingest_service.cli.upload import request_for
from ingest_service.cli.watch import cancelled_on_interrupt, follow_all, job_or_refusal
from ingest_service.domain.unit import unused_ids
from lecture_ingest.v1 import ingest_pb2 as pb

# A unit takes the first of each kind that has its name. Other documents may be marks or solutions.
RECORDINGS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".m4a", ".mp3", ".wav", ".flac", ".ogg", ".opus")
TRANSCRIPTS = (".vtt", ".srt")
UNSEEN = (".", "~$", "__MACOSX")  # hidden files, and Office's locks


def ingest_folder(client: Client) -> int:
    options = client.options
    if len(options.sources) > 1 or options.unit is not None or options.name or options.request_id:
        raise Refusal("INVALID_REQUEST", "Give one folder alone, and no --unit, --name or --request-id.")
    decks = dict(_decks_in(Path(os.path.abspath(options.sources[0]))))
    if not decks:
        raise Refusal("NO_INGESTIBLE_CONTENT", f"{options.sources[0]} holds no PDF or PPTX file.")
    entries = list(client.units(**client.place))
    known = {it.name: it.unit.unit_id for it in entries}
    free = unused_ids({it.unit.unit_id for it in entries})
    jobs: dict[str, pb.Job] = {}
    with cancelled_on_interrupt(client, jobs):
        for name, files in decks.items():
            unit = pb.UnitKey(**client.place)
            unit.unit_id = known.get(name) or next(free)
            jobs[name] = job_or_refusal(
                client, unit, partial(_submit, client, files, unit.unit_id, name, name not in known)
            )
        return follow_all(client, jobs, "decks", "ingested")


def _decks_in(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """Yield each deck's name and files. Names begin with the folder's, since many hold a `slides.pdf`."""
    by_name = defaultdict(list)
    for parent, folders, files in os.walk(
        folder, onerror=lambda error: _skip(error.filename, error.strerror)
    ):
        folders[:] = [name for name in folders if not name.startswith(UNSEEN)]
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(UNSEEN)):
            name = path.relative_to(folder.parent).with_suffix("").as_posix()
            by_name[normalised(name)].append(path)
    for name in sorted(
        by_name, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower())
    ):
        paths = by_name[name]
        chosen = [first for kind in (DECKS, RECORDINGS, TRANSCRIPTS) if (first := _first(paths, kind))]
        has_deck = bool(_first(paths, DECKS))
        for path in paths:
            if not has_deck:
                _skip(path, "it is not a deck, and no deck has its name")
            elif path not in chosen:
                _skip(path, f"its unit is made from {chosen[0].name}")
        if has_deck:
            yield name, chosen


def _first(paths: list[Path], suffixes: tuple[str, ...]) -> Path | None:
    return next((path for suffix in suffixes for path in paths if path.suffix.lower() == suffix), None)


def _skip(path: Path | str, why: str | None) -> None:
    print(text.plain(f"Skipped {os.path.relpath(path)}: {why}."), file=sys.stderr)


def _submit(client: Client, files: list[Path], unit: int, name: str, is_new: bool) -> pb.Job:
    with Bars(visible=not client.options.json, transient=True) as bars:
        request = request_for(client, map(str, files), unit, name, bars)
    request.only_if_unused = is_new
    return client.call(
        "SubmitLecture", pb.SubmitLectureRequest(lecture=request, backlog=client.options.backlog)
    )
