"""SRT, WebVTT and JSON transcripts to timed segments."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import NO_NUMBER, Segment
from ingest_service.read.deck.language import language_of
from ingest_service.read.document.characters import clean
from ingest_service.read.file import File
from ingest_service.read.formats.decoding import content

_TIME = r"(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,3}))?"
TIMING = re.compile(rf"\s*{_TIME}\s*-{{1,2}}>\s*{_TIME}(?:\s.*)?")
# Only the tags of these formats: "a <b and c> d" may be what was said.
STYLE = re.compile(
    r"</?(?:[biu]|ruby|rt|c)(?:\.[\w.-]+)?>|<(?:v|lang|font)[ .][^<>]*>|</(?:v|lang|font)>"
    r"|<[\d:.]{9,13}>|\{\\an\d\}",
    re.IGNORECASE,
)
ROLLING_SECONDS = 0.05
SEGMENTS_IN_A_VOTE = 10


@dataclass(frozen=True)
class Transcript:
    segments: list[Segment]
    language: str
    is_aligned: bool = False  # its segments name their printed slide numbers
    warnings: tuple[str, ...] = ()


class _Segment(BaseModel):
    start: FiniteFloat = Field(0, validation_alias=AliasChoices("startTime", "startSeconds", "start"))
    end: FiniteFloat = Field(0, validation_alias=AliasChoices("endTime", "endSeconds", "end"))
    text: str | None = None
    slide: int | None = Field(0, validation_alias=AliasChoices("slideNumber", "displayNumber"), lt=2**31)


class _Json(BaseModel):
    """A JSON transcript, with the field names of the HTTP routes, of Whisper or of our gRPC API."""

    language: str | None = Field(None, max_length=50)
    segments: list[_Segment]


def is_transcript(text: str) -> bool:
    start = [line for line in text[:2000].split("\n") if line.strip()][:3]
    is_json = text.lstrip().startswith("{") and '"segments"' in text
    return is_json or text.lstrip().startswith("WEBVTT") or any(map(TIMING.fullmatch, start))


def read(file: File) -> Iterator[Transcript]:
    text = content(file).strip()
    given = _from_json(text) if text.startswith("{") else Transcript(list(_cues(text)), "")
    segments = sorted((item for item in given.segments if item.text), key=lambda item: item.start)
    file.limits.check_length(max((item.end for item in segments), default=0))
    yield Transcript(segments, given.language or language_in(segments), given.is_aligned)


def language_in(segments: list[Segment]) -> str:
    starts = range(0, len(segments), SEGMENTS_IN_A_VOTE)
    return language_of(" ".join(it.text for it in segments[at : at + SEGMENTS_IN_A_VOTE]) for at in starts)


def _from_json(text: str) -> Transcript:
    try:
        given = _Json.model_validate_json(text)
    except ValidationError as errors:
        first = errors.errors()[0]
        raise _damaged(f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}") from None
    segments = [
        Segment(
            max(0, item.start),
            max(0, item.start, item.end),
            clean(item.text or ""),
            display_number=max(item.slide or NO_NUMBER, NO_NUMBER),
        )
        for item in given.segments
    ]
    return Transcript(segments, clean(given.language or ""), any(item.slide for item in given.segments))


def _cues(text: str) -> Iterator[Segment]:
    is_vtt = text.startswith("WEBVTT")
    lines = text.split("\n")
    timed = [(at, found) for at, line in enumerate(lines) if (found := TIMING.fullmatch(line))]
    _refuse_broken_timings(lines)
    shown, shown_until = list[str](), -1.0
    for (at, timing), following in zip(timed, [*(at for at, _ in timed[1:]), None], strict=False):
        start, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        if end < start:
            raise _damaged(f"the cue on line {at + 1} ends before it starts")
        body = _cue_lines(lines[at + 1 : following], is_vtt, is_last=following is None)
        said = [cleaned for line in body if (cleaned := clean(html.unescape(STYLE.sub("", line))))]
        # Automatic captions scroll: a cue repeats the line that the one before it ended with.
        rolls = len(said) > 1 or len(shown) > 1 or end - start < ROLLING_SECONDS
        repeats = rolls and said[:1] == shown[-1:] and start - shown_until < ROLLING_SECONDS
        yield Segment(start, end, " ".join(said[repeats:]))
        shown, shown_until = said, end


def _cue_lines(lines: list[str], is_vtt: bool, is_last: bool) -> list[str]:
    """Without the next cue's number or name, and without comments."""
    if lines and not is_last and (lines[-1].strip().isdecimal() or (is_vtt and "" in lines[-2:-1])):
        lines = lines[:-1]
    paragraphs = "\n".join(lines).strip("\n").split("\n\n")
    kept = (part for part in paragraphs if not (is_vtt and re.match(r"\s*(NOTE|STYLE|REGION)\b", part)))
    return "\n".join(kept).split("\n")


def _refuse_broken_timings(lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        if re.match(r"\s*\d+:\d[^a-zA-Z]*->", line[:80]) and not TIMING.fullmatch(line):
            raise _damaged(f"line {number} has no valid times")


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return round(3600 * int(hours or 0) + 60 * int(minutes) + int(seconds) + float(f"0.{fraction or 0}"), 3)


def _damaged(cause: str) -> IngestError:
    return IngestError(Reason.SOURCE_DAMAGED, f"is not a valid transcript ({cause}). Correct it.")
