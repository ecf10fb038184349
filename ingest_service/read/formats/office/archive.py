"""Opens an Office archive, and finds its parts, settings and pictures."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from lxml import etree
from PIL import Image

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import File, Limits
from ingest_service.read.formats import pictures
from ingest_service.read.formats.office import libreoffice

MAX_UNPACKED_MIB = 2048
MAX_XML_MIB = 256
MAX_NESTING = 256  # libxml2's own limit
# Deleted and moved text, the second rendering of a shape, and pronunciation hints.
UNSEEN = {"del", "moveFrom", "Fallback", "rt"}

# By the target's suffix and the file's first bytes.
FILTERS = {
    "pptx": {b"PK": "impress8", b"\xd0\xcf": "MS PowerPoint 97"},
    "docx": {b"PK": "writer8", b"\xd0\xcf": "MS Word 97"},
}
STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
VARIANT = re.compile(rb"application/vnd\.[\w.-]*(?:slideshow|template|macroEnabled)\w*\.main\+xml")
MAIN_TYPES = [
    b"application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml",
    b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml",
]


def import_filter(file: File, suffix: str) -> str:
    """Name LibreOffice's filter for the file, or none if it is already a PPTX or a DOCX."""
    with file.path.open("rb") as stream:
        head = stream.read(2)
    if head == b"PK":
        with zipfile.ZipFile(file.path) as archive:
            _check_size(archive)
            if "[Content_Types].xml" in archive.namelist() or "content.xml" not in archive.namelist():
                return ""
    return FILTERS[suffix].get(head, "Rich Text Format")


def conversion(file: File, suffix: str) -> bytes:
    """Convert an older or an OpenDocument file to `suffix`. Return nothing for any other."""
    if suffix in file.conversions:
        return file.conversions[suffix]
    source = import_filter(file, suffix)
    return libreoffice.converted(file.path.read_bytes(), source, suffix, file.limits) if source else b""


def _check_size(archive: zipfile.ZipFile) -> None:
    sizes = [(item.filename, item.file_size / 2**20) for item in archive.infolist()]
    xml = sum(size for name, size in sizes if name.endswith((".xml", ".rels")))
    if sum(size for _, size in sizes) > MAX_UNPACKED_MIB or xml > MAX_XML_MIB:
        raise IngestError(
            Reason.LIMIT_EXCEEDED,
            f"unpacks to more than the limit of {MAX_UNPACKED_MIB} MiB, or of {MAX_XML_MIB} MiB "
            "without its media. Export it as PDF.",
        )


def _usual(stream: BinaryIO) -> BinaryIO:
    """Rewrite a Strict file, a template, a slide show or a file with macros as the libraries expect it."""
    with zipfile.ZipFile(stream) as archive:
        _check_size(archive)
        if not (
            STRICT.search(archive.read("_rels/.rels")) or VARIANT.search(archive.read("[Content_Types].xml"))
        ):
            return stream
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
            for name in archive.namelist():
                part = archive.read(name)
                if name.endswith((".xml", ".rels")):
                    part = STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", part)
                    part = VARIANT.sub(lambda found: MAIN_TYPES[b"word" in found[0]], part)
                rewritten.writestr(name, part)
    return copy


@contextmanager
def unpacked(file: File, suffix: str) -> Iterator[BinaryIO]:
    """Open a file as a PPTX or a DOCX of a bounded size, and turn any error in reading it into advice."""
    try:
        content = conversion(file, suffix)
        with io.BytesIO(content) if content else file.path.open("rb") as stream:
            yield _usual(stream)
    except (IngestError, MemoryError):
        raise
    except Exception as error:  # the libraries meet a missing or malformed part with errors of every kind
        if "Excessive depth" in str(error):
            raise IngestError(
                Reason.LIMIT_EXCEEDED, f"nests more than the limit of {MAX_NESTING} levels. Export it as PDF."
            ) from error
        raise IngestError(
            Reason.SOURCE_DAMAGED, f"is damaged ({type(error).__name__}). Save it again, or export it as PDF."
        ) from error


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def value_of(element: Any, path: str, default: str = "", attribute: str = "val") -> str:
    """Return an attribute, in any namespace, of what lies at `path` in an element that may be None."""
    found = None if element is None else element.find(path)
    values = () if found is None else found.items()
    return next((value for name, value in values if name.rpartition("}")[2] == attribute), default)


def share_of(value: str) -> int:
    """Return a share in thousandths of a percent. A Strict file writes it with a percent sign."""
    return round(float(value.rstrip("%") or 0) * (1000 if value.endswith("%") else 1))


def is_on(switch: Any) -> bool:
    return switch is not None and value_of(switch, ".") not in ("0", "false", "off")


def is_unseen(element: Any) -> bool:
    name = name_of(element)
    return name in UNSEEN or (name == "r" and is_on(element.find("{*}rPr/{*}vanish")))


def side_parts(part: Any, *kinds: str, link: str = "") -> Iterator[Any]:
    """Parse the parts that the libraries leave unread: those of these kinds, or the one behind a link."""
    for relation in [part.rels[link]] if link else part.rels.values():
        if not relation.is_external and (link or relation.reltype.rpartition("/")[2] in kinds):
            yield etree.fromstring(relation.target_part.blob, etree.XMLParser(resolve_entities=False))


def picture_in(element: Any, part: Any, limits: Limits) -> bytes:
    """Return the bytes of the element's picture. There are none for a linked one, which is never fetched."""
    link = value_of(element, ".//{*}blip", attribute="embed")
    content = part.rels[link].target_part.blob if link else b""
    pictures.check(content, limits)
    return content


def decoded(content: bytes, shape: Any) -> Image.Image | None:
    """Decode a picture as far as the shape shows it. Return None for a vector picture, such as EMF."""
    if not (upright := pictures.decoded(content)):
        return None
    # What the author cropped away is still in the file, and is not for students.
    if (crop := shape.find(".//{*}srcRect")) is not None:
        left, top, right, bottom = (min(max(share_of(crop.get(side, "")) / 100_000, 0), 1) for side in "ltrb")
        width, height = upright.size
        corner = (int(left * width), int(top * height))
        far = (max(corner[0] + 1, (1 - right) * width), max(corner[1] + 1, (1 - bottom) * height))
        upright = upright.crop((*corner, *far))
    return upright
