"""Takes the decks and transcripts out of lecture jobs.

This runs in a parser process: decoding a hundred megabytes of JSON and base64 holds the
interpreter's lock, and would stall heartbeats and searches even from a thread.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ingest_service.artemis.messages import LectureJob, Run, RunSettings, Transcription
from ingest_service.domain.validation import problems


@dataclass(frozen=True)
class Unpacked:
    job: LectureJob  # without its deck and transcript
    digest: str  # of all that the job says
    deck: Path | None
    transcript: Path | None
    is_aligned: bool

    @property
    def needs_video(self) -> bool:
        """Return whether the video must be fetched: to transcribe it, or to align speech with the deck."""
        is_missing = not self.transcript or (bool(self.deck) and not self.is_aligned)
        return bool(self.job.pyris_lecture_unit.video_link) and is_missing


@dataclass(frozen=True)
class Malformed:
    problems: list[dict[str, Any]]
    settings: RunSettings | None = None  # if at least these could be read

    @property
    def message(self) -> str:
        first = self.problems[0]
        return f"The job is not valid. {'.'.join(map(str, first['loc'][1:]))}: {first['msg']}".replace(
            " : ", " "
        )


def unpack(body: Path, is_claim: bool) -> Iterator[Unpacked | Malformed]:
    """Yield each job in the body. Their files are written beside `body`."""
    try:
        parsed = json.loads(body.read_bytes() or b"{}")
        jobs = list(parsed.get("jobs") or []) if is_claim else [parsed]
    except (ValueError, AttributeError, TypeError, RecursionError):
        yield Malformed([{"loc": ["body"], "msg": "Not a JSON object", "type": "json_invalid"}])
        return
    for number, job in enumerate(jobs):
        try:
            yield _unpacked(LectureJob.model_validate(job), body.with_name(str(number)))
        except ValidationError as errors:
            yield Malformed(problems(errors), _settings(job))


def _unpacked(job: LectureJob, stem: Path) -> Unpacked | Malformed:
    unit, deck, transcript = job.pyris_lecture_unit, None, None
    digest = hashlib.sha256(job.model_dump_json().encode()).hexdigest()
    if unit.pdf_file:
        try:
            (deck := stem.with_suffix(".pdf")).write_bytes(base64.b64decode(unit.pdf_file))
        except ValueError:
            where = ["body", "pyrisLectureUnit", "pdfFile"]
            return Malformed([{"loc": where, "msg": "Not base64", "type": "base64_decode"}], job.settings)
    if segments := unit.transcription.segments:
        (transcript := stem.with_suffix(".json")).write_text(
            unit.transcription.model_dump_json(by_alias=True), "utf-8"
        )
    unit.pdf_file, unit.transcription = "", Transcription()
    return Unpacked(job, digest, deck, transcript, any(segment.slide_number for segment in segments))


def _settings(job: Any) -> RunSettings | None:
    try:
        return Run.model_validate(job).settings
    except ValidationError:
        return None
