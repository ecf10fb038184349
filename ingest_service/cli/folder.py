"""`ingest FOLDER`: a unit for each lecture in it, which keeps that unit from run to run."""

import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ingest_service.cli import text
from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, Refusal
from ingest_service.cli.naming import Entry, normalised
from ingest_service.cli.selection import SOLUTION, Selection, selection_in
from ingest_service.cli.upload import request_for
from ingest_service.cli.watch import (
    ACCEPTED,
    cancelled_on_interrupt,
    follow_all,
    interrupt_deferred,
    job_or_refusal,
)
from ingest_service.domain.unit import unused_ids
from lecture_ingest.v1 import ingest_pb2 as pb

LISTED = 10  # of the files that are skipped for one reason


def ingest_folder(client: Client) -> int:
    options = client.options
    if len(options.sources) > 1 or options.unit is not None or options.name or options.request_id:
        raise Refusal("INVALID_REQUEST", "Give one folder alone, and no --unit, --name or --request-id.")
    folder = Path(os.path.abspath(options.sources[0]))
    found = selection_in(folder, options.include, options.exclude)
    _list_skipped(found.skipped, all_of_them=options.dry_run)
    if not found.units:
        problem = "holds no deck, document, notebook or recording to ingest."
        raise Refusal("NO_INGESTIBLE_CONTENT", f"{options.sources[0]} {problem}")
    entries = list(client.units(**client.place))
    own = [
        it for it in entries if it.name.startswith(normalised(f"{folder.name}/")) or it.name in found.names
    ]
    known = units_of(found.units, own)
    free = unused_ids({it.unit.unit_id for it in entries})
    ids = {name: known[name].unit.unit_id if name in known else next(free) for name in found.units}
    left = [it for it in own if it.unit.unit_id not in ids.values() and (it.job_id or it.unfinished_job_id)]
    gone = [it for it in left if it.name not in found.names or it.name in found.units] * found.is_complete
    if options.dry_run:
        return _show_plan(client, found, ids, known, gone * options.prune)
    jobs: dict[str, pb.Job] = {}
    with cancelled_on_interrupt(client, jobs):
        for name, files in found.units.items():
            unit = pb.UnitKey(**client.place)
            unit.unit_id = ids[name]
            submit = partial(_submit, client, jobs, files, ids[name], name, name not in known)
            jobs[name] = job_or_refusal(client, unit, submit)
        status = follow_all(client, jobs, "units", "ingested")
    failed = [name for name, job in jobs.items() if job.state not in ACCEPTED and name not in known]
    failed_kinds = {found.units[name][0].suffix.lower() for name in failed}
    for entry in left:
        may_be_renamed = any(Path(name).suffix.lower() in failed_kinds for name in entry.source_names)
        outcome = _settled(client, entry, entry in gone, may_be_renamed)
        _note(f"Unit {entry.unit.unit_id} ({entry.name}) {outcome}.")
    return status


def units_of(lectures: Mapping[str, list[Path]], entries: Sequence[Entry]) -> dict[str, Entry]:
    """Find the unit that each lecture had: the one with its main file's content, or else with its name."""
    hashes = {name: _sha256(files[0]) for name, files in lectures.items()} if entries else {}
    known: dict[str, Entry] = {}

    def is_same(name: str, entry: Entry) -> bool:
        return hashes[name] in entry.source_hashes

    def is_renamed(name: str, entry: Entry) -> bool:
        is_copy = entry.name in lectures and Path(entry.name).name in Path(name).name  # such as "week1 (old)"
        return is_same(name, entry) and not is_copy

    def is_named(name: str, entry: Entry) -> bool:
        return name == entry.name

    taken: set[int] = set()
    for fits in (lambda *pair: is_named(*pair) and is_same(*pair), is_renamed, is_named):
        for name in [name for name in hashes if name not in known]:
            if entry := next((it for it in entries if it.unit.unit_id not in taken and fits(name, it)), None):
                known[name] = entry
                taken.add(entry.unit.unit_id)
    return known


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # its upload will say why
        return ""


def _settled(client: Client, entry: Entry, is_gone: bool, may_be_renamed: bool) -> str:
    """Prune a unit that no file went to, if that is asked for and safe. Say what became of it."""
    if not is_gone:
        return f"stays, though its file was skipped. `delete --unit {entry.unit.unit_id}` removes it"
    if not client.options.prune:
        return "has no file any more. --prune removes it"
    if may_be_renamed:
        return "stays, since a new file that failed may be its successor"
    client.call("DeleteUnit", pb.DeleteUnitRequest(unit=entry.unit))
    return "was removed, since its file is gone"


def _list_skipped(skipped: Mapping[Path, str], all_of_them: bool) -> None:
    counts: Counter[str] = Counter()
    for path, why in sorted(skipped.items()):
        counts[why] += not all_of_them and why != SOLUTION
        if counts[why] <= LISTED:
            _note(f"Skipped {os.path.relpath(path)}: {why}.")
    for why, count in counts.items():
        if count > LISTED:
            _note(f"Skipped {count - LISTED} more, each because {why}. --dry-run lists them.")


def _show_plan(
    client: Client,
    found: Selection,
    ids: Mapping[str, int],
    known: Mapping[str, Entry],
    pruned: Iterable[Entry],
) -> int:
    units = [
        {"unitId": ids[name], "name": name, "files": list(map(os.path.relpath, files))}
        | {"formerName": known[name].name if name in known else ""}
        for name, files in found.units.items()
    ]
    if client.options.json:
        skipped = [
            {"file": os.path.relpath(path), "reason": why} for path, why in sorted(found.skipped.items())
        ]
        removed = [{"unitId": it.unit.unit_id, "name": it.name} for it in pruned]
        print(json.dumps({"units": units, "skipped": skipped, "pruned": removed}, indent=2))
        return 0
    for name, files in found.units.items():
        state = (
            "new" if name not in known else "known" if known[name].name == name else f"was {known[name].name}"
        )
        print(text.plain(f"Unit {ids[name]} ({state}): {name}, from {', '.join(it.name for it in files)}"))
    for entry in pruned:
        print(text.plain(f"Unit {entry.unit.unit_id} (to remove): {entry.name}"))
    return 0


def _note(line: str) -> None:
    print(text.plain(line), file=sys.stderr)


def _submit(
    client: Client, jobs: dict[str, pb.Job], files: list[Path], unit: int, name: str, is_new: bool
) -> pb.Job:
    with Bars(visible=not client.options.json, transient=True) as bars:
        request = request_for(client, map(str, files), unit, name, bars)
    request.only_if_unused = is_new
    submission = pb.SubmitLectureRequest(lecture=request, backlog=client.options.backlog)
    with interrupt_deferred():  # a job can be cancelled only once its id is known
        jobs[name] = client.call("SubmitLecture", submission)
    return jobs[name]
