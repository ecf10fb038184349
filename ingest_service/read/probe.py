"""Tells what a file is by its content, and refuses what cannot be ingested."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import olefile

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read import pages
from ingest_service.read.document.layout import PageLayout
from ingest_service.read.file import File
from ingest_service.read.formats import decoding, markup, transcript
from ingest_service.read.formats.base import CONVERTING, Draws, format_named, only_blank_pages
from ingest_service.read.recording import audio
from ingest_service.read.suffixes import code_language

HEAD_BYTES = 4096
STRAY_BYTES = 2
BACKGROUND_AREA = 0.95  # a drawing that covers this much of its page shows nothing
PDF = re.compile(rb"\A%PDF-|%PDF-\d\.\d[ \t]*(?:[\r\n%]|\Z)")
OLE = bytes.fromhex("d0cf11e0a1b11ae1")
UTF_16 = re.compile(
    rb"\xff\xfe[^\x00]\x00|\xfe\xff|\xff\xfe..[\x20-\x7e\r\n]\x00|\x00?(?:[\x20-\x7e\r\n\t]\x00){16}", re.S
)
BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")
SUPPORTED = "Give a deck, a document, a notebook, a table as CSV, source code, a transcript or a recording."
NOTEBOOK = re.compile(r'\s*\{.*?"(?:cell_type|nbformat)"\s*:', re.S)
HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.{0,5000}?-->\s*){0,20}+<(?:!doctype html|html|head|body|meta|title)\b",
    re.I | re.S,
)
REVEAL = re.compile(
    r"""class=["']?(?:[\w-]+ )*reveal\b[^>]*>.{0,5000}?class=["']?(?:[\w-]+ )*slides\b""", re.S
)
PROGRAM = re.compile(r"#!/|(?:\s*%[^\n]*+)*+\s*\\documentclass")
XML = re.compile(
    r"\s*<(?!div|p\b|h[1-6]|table|section|center|details|a\b|[uo]l\b)([\w:.-]+)[\s>].*</\1>\s*\Z", re.S
)
ENCODED = re.compile(r"[A-Za-z0-9+/=_-]{60,}")

# By the name of a part that only this format has.
ZIPPED = {"ppt/presentation.xml": "powerpoint", "word/document.xml": "word", "word/document2.xml": "word"}
OPEN_DOCUMENT = {b"opendocument.presentation": "powerpoint", b"opendocument.text": "word"}
OLE_FORMATS = {"PowerPoint Document": "powerpoint", "WordDocument": "word"}
ZIPPED_ADVICE = {
    "xl/workbook.xml": "is an Excel workbook. Save it as CSV.",
    "content.xml": "is an OpenDocument spreadsheet or drawing. Save it as CSV, or export it as PDF.",
    "Index/Document.iwa": "is a Keynote or Pages file. Export it as PDF, PPTX or DOCX.",
}
OLE_ADVICE = {
    "EncryptedPackage": "is an Office file with a password. Save a copy without one, or export it as PDF.",
    "Workbook": "is an Excel workbook. Save it as CSV.",
}
TEXT_ADVICE = {
    r"<\?xml|<svg": f"is XML. {SUPPORTED}",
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
    tracks: int = 0  # of sound
    has_film: bool = False
    is_aligned: bool = False  # a transcript that names its slides
    draws: Draws = Draws.NOTHING
    is_locked: bool = False  # it opens only with its password

    @property
    def has_sound(self) -> bool:
        return bool(self.tracks)

    @property
    def is_plain_text(self) -> bool:
        return self.format in ("text", "code")

    @property
    def is_web_page(self) -> bool:
        return self.format in ("web", "web_slides")


def probe(file: File) -> Iterator[Probe]:
    with file.path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if not head:
        raise _empty()
    if head.startswith(b"PK\x03\x04"):
        yield _readable(file, _zipped_format(file))
    elif head.startswith(OLE):
        yield _readable(file, _old_office_format(file))
    elif head.startswith(b"{\\rtf"):
        yield _readable(file, "word")
    elif PDF.search(head[:1024]):
        yield _pdf(file)
    elif _is_text(head):
        yield _text(file, head)
    else:
        with audio.opened(file) as container:
            seconds, tracks = round(audio.declared_seconds(container)), len(audio.tracks(container))
            yield Probe(Kind.RECORDING, seconds, "", tracks, bool(audio.films(container)))


def _is_text(head: bytes) -> bool:
    """Every recording's header has several control bytes. Text may have a stray one, or padding."""
    controls = [found.start() for found in BINARY.finditer(head.rstrip(b"\x00") or head)]
    return bool(UTF_16.match(head)) or not controls or (len(controls) <= STRAY_BYTES and controls[0] > 8)


def _readable(file: File, name: str) -> Probe:
    """Count the pages or sections, and refuse all that shows without reading a whole deck."""
    module = format_named(name)
    length = module.length(file) if module.HAS_PAGES else sum(1 for _ in pages.layouts(file, name))
    if not length:
        raise _empty()
    # A format that is slow to lay out looks for this in `length`.
    if module.HAS_PAGES and name not in CONVERTING and all(map(_is_blank, module.layouts(file))):
        raise only_blank_pages()
    return Probe(Kind.DECK if module.HAS_PAGES else Kind.DOCUMENT, length, name, draws=module.draws(file))


def _pdf(file: File) -> Probe:
    from ingest_service.read.formats import pdf  # the service imports this module too, and needs no MuPDF

    return replace(_readable(file, "pdf"), is_locked=bool(file.password) and pdf.is_locked(file))


def _is_blank(page: PageLayout) -> bool:
    written = page.blocks or page.notes or page.lettering or page.garbled or page.has_handwriting
    return not (written or page.pictures or any(box.area < BACKGROUND_AREA for box in page.drawings))


def _zipped_format(file: File) -> str:
    try:
        with zipfile.ZipFile(file.path) as archive:
            parts = set(archive.namelist())
            media_type = archive.open("mimetype").read(100) if "mimetype" in parts else b""
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise IngestError(Reason.SOURCE_DAMAGED, "is damaged or cut off. Copy it again.") from None
    for part, name in ZIPPED.items():
        if part in parts:
            return name
    for kind, name in OPEN_DOCUMENT.items():
        if kind in media_type:
            return name
    advice = (advice for part, advice in ZIPPED_ADVICE.items() if part in parts)
    raise _unsupported(next(advice, "is an archive. Unpack it, and send the files themselves."))


def _old_office_format(file: File) -> str:
    try:
        with file.path.open("rb") as opened, olefile.OleFileIO(opened) as container:
            streams = {path[0] for path in container.listdir()}
    except (OSError, ValueError, LookupError, OverflowError, RecursionError):
        raise IngestError(Reason.SOURCE_DAMAGED, "is damaged or cut off. Copy it again.") from None
    for stream, name in OLE_FORMATS.items():
        if stream in streams:
            return name
    advice = (advice for stream, advice in OLE_ADVICE.items() if stream in streams)
    raise _unsupported(next(advice, "is an old Office file. Save it as .pptx, .docx or PDF."))


def _text(file: File, head: bytes) -> Probe:
    start = head.replace(b"\x00", b"").decode("ascii", "ignore")  # whatever its encoding
    name, is_code = file.name.lower(), bool(code_language(file.name))
    if not is_code and (NOTEBOOK.match(start) or (name.endswith(".ipynb") and start.lstrip()[:1] == "{")):
        return _readable(file, "notebook")
    if not is_code and (HTML.match(start) or name.endswith((".html", ".htm"))):
        return _readable(file, "web_slides" if REVEAL.search(decoding.decoded(file)) else "web")
    content = decoding.content(file)
    for beginning, advice in TEXT_ADVICE.items():
        if re.match(rf"\s*(?:{beginning})", content, re.IGNORECASE):
            raise _unsupported(advice)
    if transcript.is_transcript(content):
        (given,) = transcript.read(file)
        return Probe(Kind.TRANSCRIPT, len(given.segments), is_aligned=given.is_aligned)
    if is_code or PROGRAM.match(content):
        return _readable(file, "code")
    if kind := _data_in(content):
        raise _unsupported(f"is {kind}. {SUPPORTED}")
    return _readable(file, "text")


def _data_in(content: str) -> str:
    """Name the kind of data that only looks like text, if it is such."""
    content = markup.EMBEDDED.sub("", content).strip()
    if content.startswith(("{", "[")) and (
        _is_json(content)
        or _is_json(content.partition("\n")[0])
        or re.match(r'[\[\s]*\{\s*"[^"\n]+"\s*:', content)
    ):
        return "JSON, but neither a notebook nor a transcript"
    if XML.match(content):
        return "XML"
    controls = len(re.findall("[\x00-\x08\x0e-\x19]", content.rstrip("\x00")))
    encoded = sum(len(it) for it in ENCODED.findall(content) if len(set(it)) > 3)
    is_binary = controls > max(10, len(content) / 100) or 2 * encoded > len(content)
    return "binary or encoded data" if is_binary else ""


def _is_json(content: str) -> bool:
    try:
        return len(content) > 20 and json.loads(content) is not None
    except (ValueError, RecursionError):
        return False


def _empty() -> IngestError:
    return IngestError(Reason.SOURCE_EMPTY, "is empty. Check the file and send it again.")


def _unsupported(advice: str) -> IngestError:
    return IngestError(Reason.SOURCE_UNSUPPORTED, advice)
