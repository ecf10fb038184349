"""Chooses a unit by name, so that a file goes to the same unit each time and replaces no other."""

import os
import sys
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import grpc

from ingest_service.cli import text
from ingest_service.cli.client import Client
from ingest_service.cli.upload import name_of
from ingest_service.domain.unit import unused_ids, without_credentials
from ingest_service.read.suffixes import DECKS
from lecture_ingest.v1 import ingest_pb2 as pb

T = TypeVar("T")
Entry = pb.ListUnitsResponse.Entry


def normalised(name: str) -> str:
    """Spell a name alike on every system. macOS splits accents from their letters."""
    return text.plain(unicodedata.normalize("NFC", name))


def submit_to_chosen_unit(client: Client, request: pb.IngestLectureRequest, submit: Callable[[], T]) -> T:
    """Give the request the unit that has its name or its file, or else an unused one, and submit it."""
    options = client.options
    location = _main(options.sources)
    refused: set[int] = set()
    while True:
        entries = list(client.units(**client.place))
        known = _unit_of(location, normalised(options.name), entries)
        taken = {it.unit.unit_id for it in entries if it.name or it.job_id or it.unfinished_job_id}
        request.unit.unit_id = known.unit.unit_id if known else next(unused_ids(taken | refused))
        request.metadata.unit_name = normalised(options.name) or (known and known.name) or _stem(location)
        request.only_if_unused = not known
        if not options.json:
            print(f"Unit {request.unit.unit_id}: {text.plain(request.metadata.unit_name)}", file=sys.stderr)
        try:
            return submit()
        except grpc.RpcError as error:
            if client.explain(error).error.reason != "UNIT_IN_USE":
                raise
            refused.add(request.unit.unit_id)  # someone else was quicker


def _unit_of(location: str, name: str, entries: Sequence[Entry]) -> Entry | None:
    stem, file_name = _stem(location), normalised(name_of(location))
    if name:
        named = [it for it in entries if it.name == name]
    else:  # a folder's units are named like "week1/slides"
        path = normalised(
            stem if "://" in location else Path(os.path.abspath(location)).with_suffix("").as_posix()
        )
        named = [it for it in entries if it.name and f"/{path}".endswith(f"/{it.name}")]
    with_file = [
        it
        for it in entries
        if it.source_names and normalised(_main(it.source_names)) == file_name and "://" not in location
        # Another name that the user gave, or another folder's, marks another lecture's "slides.pdf".
        if (it.name in ("", stem) if name else not it.name.endswith(f"/{stem}"))
    ]
    return max(named, key=lambda it: len(it.name)) if named else with_file[0] if len(with_file) == 1 else None


def _stem(location: str) -> str:
    """Return the name that a file gives its unit. A link's last part is too often "master.m3u8"."""
    if "://" in location:
        return normalised(without_credentials(location).partition("://")[2])
    return normalised(Path(location).stem)


def _main(locations: Sequence[str]) -> str:
    return next((it for it in locations if it.lower().endswith(DECKS)), locations[0])
