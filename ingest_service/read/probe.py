"""Tells what a file is by its content, and refuses what cannot be ingested."""

import mmap
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import File
from ingest_service.read.formats import text, transcript
from ingest_service.read.formats.base import Draws, format_named
from ingest_service.read.recording import audio

HEAD_BYTES = 4096
STRAY_BYTES = 2
PDF = re.compile(rb"\A%PDF-|%PDF-\d\.\d[ \t]*(?:[\r\n%]|\Z)")
OLE = bytes.fromhex("d0cf11e0a1b11ae1")
UTF_16 = re.compile(
    rb"\xff\xfe[^\x00]\x00|\xfe\xff|\xff\xfe..[\x20-\x7e\r\n]\x00|(?:[\x20-\x7e\r\n\t]\x00){16}", re.S
)
BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")
SUPPORTED = "PDF, PPTX, DOCX, CSV, Markdown, text, SRT, VTT, audio and video are read."

# By the name of a part that only this format has.
ZIPPED = {"ppt/presentation.xml": "powerpoint", "word/document.xml": "word"}
ZIPPED_ADVICE = {
    "xl/workbook.xml": "is an Excel workbook. Save it as CSV.",
    "content.xml": "is an OpenDocument file. Export it as PDF, PPTX or DOCX.",
    "Index/Document.iwa": "is a Keynote or Pages file. Export it as PDF, PPTX or DOCX.",
}
OLE_ADVICE = {
    "EncryptedPackage": "is an Office file with a password. Save a copy without one, or export it as PDF.",
    "PowerPoint Document": "is an old PowerPoint file (.ppt). Save it as .pptx or PDF, in PowerPoint "
    "or with `soffice --headless --convert-to pdf FILE`.",
    "WordDocument": "is an old Word file (.doc). Save it as .docx or PDF, in Word "
    "or with `soffice --headless --convert-to pdf FILE`.",
    "Workbook": "is an Excel workbook. Save it as CSV.",
}
TEXT_ADVICE = {
    r"<!doctype html|<html|<head": "is a web page. Give the file itself, or print the page as PDF.",
    r"<\?xml|<svg": f"is XML. {SUPPORTED}",
    r"\{\\rtf": "is RTF. Save it as .docx or PDF.",
    r"%!PS": "is PostScript. Convert it to PDF.",
    r"#EXTM3U|ffconcat ": "is a playlist. Give the link to an HLS playlist, or the recording itself.",
    r"version https://git-lfs": "is a Git LFS pointer. Run `git lfs pull`, and send it again.",
}


class Kind(StrEnum):
    DECK = "deck"
    DOCUMENT = "document"  # it has no pages
    RECORDING = "recording"
    TRANSCRIPT = "transcript"


@dataclass(frozen=True)
class Probe:
    kind: Kind
    length: int  # pages, sections, segments or seconds; 0 if a recording does not say
    format: str = ""  # the module in `formats` that reads a deck or a document
    has_sound: bool = False
    has_film: bool = False
    is_aligned: bool = False  # a transcript that names its slides
    draws: Draws = Draws.NOTHING

    @property
    def is_plain_text(self) -> bool:
        return self.kind is Kind.DOCUMENT and self.draws is Draws.NOTHING


def probe(file: File) -> Iterator[Probe]:
    with file.path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if not head:
        raise _empty()
    if head.startswith(b"PK\x03\x04"):
        yield _readable(file, _zipped_format(file))
    elif head.startswith(OLE):
        raise _unsupported(_old_office_advice(file))
    elif PDF.search(head[:1024]):
        yield _readable(file, "pdf")
    elif _is_text(head):
        yield _text(file)
    else:
        with audio.opened(file) as container:
            seconds, streams = round(audio.declared_seconds(container)), container.streams
            yield Probe(Kind.RECORDING, seconds, "", bool(streams.audio), bool(audio.films(container)))


def _is_text(head: bytes) -> bool:
    """Every recording's header has several control bytes. Text may have a stray one, or padding."""
    controls = [found.start() for found in BINARY.finditer(head.rstrip(b"\x00") or head)]
    return bool(UTF_16.match(head)) or not controls or (len(controls) <= STRAY_BYTES and controls[0] > 8)


def _readable(file: File, name: str) -> Probe:
    module = format_named(name)
    if not (length := module.length(file)):
        raise _empty()
    return Probe(Kind.DECK if module.HAS_PAGES else Kind.DOCUMENT, length, name, draws=module.DRAWS)


def _zipped_format(file: File) -> str:
    try:
        with zipfile.ZipFile(file.path) as archive:
            parts = set(archive.namelist())
    except zipfile.BadZipFile:
        raise IngestError(Reason.SOURCE_DAMAGED, "is damaged or cut off. Copy it again.") from None
    for part, name in ZIPPED.items():
        if part in parts:
            return name
    advice = (advice for part, advice in ZIPPED_ADVICE.items() if part in parts)
    raise _unsupported(next(advice, "is an archive. Unpack it, and send the files themselves."))


def _old_office_advice(file: File) -> str:
    with file.path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as whole:
        found = (advice for part, advice in OLE_ADVICE.items() if whole.find(part.encode("utf-16-le")) >= 0)
        return next(found, "is an old Office file. Save it as .pptx, .docx or PDF.")


def _text(file: File) -> Probe:
    content = text.content(file)
    for start, advice in TEXT_ADVICE.items():
        if re.match(rf"\s*(?:{start})", content, re.IGNORECASE):
            raise _unsupported(advice)
    if not transcript.is_transcript(content):
        return _readable(file, "text")
    (given,) = transcript.read(file)
    return Probe(Kind.TRANSCRIPT, len(given.segments), is_aligned=given.is_aligned)


def _empty() -> IngestError:
    return IngestError(Reason.SOURCE_EMPTY, "is empty. Check the file and send it again.")


def _unsupported(advice: str) -> IngestError:
    return IngestError(Reason.SOURCE_UNSUPPORTED, advice)
