"""Whether a unit's sources go together, and how much work they are."""

import re
from collections.abc import Sequence

from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.job import Source
from ingest_service.domain.report import Size
from ingest_service.read.probe import Kind, Probe

LECTURE_SECONDS = 90 * 60
NEVER_TEXT = re.compile(
    r"\.(pdf|pptx?|docx?|mp[34g]|m4[av]|mov|mkv|webm|avi|wav|og[gav]|opus|flac|aac|m3u8)$", re.I
)
WEB_PAGE = re.compile(r"^[^?#]*\.html?(?:[?#]|$)", re.I)


def size_of(probes: Sequence[Probe], links: int = 0) -> Size:
    """A link that has not been fetched is taken for the recording of a whole lecture."""
    pages = sum(it.length for it in probes if it.kind in (Kind.DECK, Kind.DOCUMENT))
    sound = max((it.length or LECTURE_SECONDS for it in probes if it.has_sound), default=0)
    is_transcribed = any(it.kind is Kind.TRANSCRIPT for it in probes)
    return Size(pages, 0 if is_transcribed else sound or (LECTURE_SECONDS if links else 0))


def check_kinds(named: Sequence[tuple[Source, Probe]], *, is_all: bool) -> None:
    """Unless these are all of a unit's sources, a transcript may still come for a silent film."""
    for source, found in named:
        # Most likely an error message that was saved in the file's place. It must not replace a lecture.
        is_misnamed = source.is_never_text or NEVER_TEXT.search(source.name)
        # A link that should lead to a file often leads to a portal's page about it.
        if found.is_web_page and (is_misnamed or (source.url and not WEB_PAGE.search(source.url))):
            problem = (
                f"{source.name} is a web page. Give the file itself; if the page is meant, save it as .html."
            )
            raise IngestError(Reason.SOURCE_UNSUPPORTED, problem, source.name)
        if found.is_plain_text and is_misnamed:
            problem = (
                f"{source.name} holds only plain text. Fetch or export it again; if it is text, name it .txt."
            )
            raise IngestError(Reason.SOURCE_UNSUPPORTED, problem, source.name)
    kinds: list[Kind] = [Kind.DECK if found.kind is Kind.DOCUMENT else found.kind for _, found in named]
    for kind in Kind:
        if kinds.count(kind) > 1:
            what = "deck or document" if kind is Kind.DECK else kind
            hint = (
                " A transcript needs times, as in SRT or VTT."
                if any(it.is_plain_text for _, it in named)
                else ""
            )
            raise invalid(f"A unit holds at most one {what}. Ingest the other as a unit of its own.{hint}")
    for source, found in named:
        if found.kind is Kind.RECORDING and not found.has_sound and is_all and Kind.TRANSCRIPT not in kinds:
            raise IngestError(
                Reason.NO_AUDIO_TRACK,
                f"{source.name} has no audio track. Send one with sound, add a transcript, or leave it out.",
                source.name,
            )
