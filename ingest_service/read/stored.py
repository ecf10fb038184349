"""Describes a job's files, so that a later job can take them over."""

from collections.abc import Sequence
from dataclasses import replace

from ingest_service.domain.job import Source
from ingest_service.domain.report import Role, StoredFile
from ingest_service.read.probe import Kind, Probe

ROLES = {Kind.RECORDING: Role.RECORDING, Kind.TRANSCRIPT: Role.TRANSCRIPT}


def stored_files(probed: Sequence[tuple[Source, Probe]]) -> list[StoredFile]:
    """Return a file for each role. A stream's sound and film, which were fetched apart, count as one."""
    files: dict[Role, StoredFile] = {}
    for source, probe in sorted(probed, key=lambda it: not it[1].has_sound):
        role = ROLES.get(probe.kind, Role.DECK)
        if role is Role.RECORDING and role in files:
            files[role] = replace(files[role], film_sha256=source.sha256)
        else:
            files[role] = StoredFile(
                role, source.name, source.sha256, source.with_notes, probe.is_locked, probe.has_film
            )
    return [files[role] for role in Role if role in files]
