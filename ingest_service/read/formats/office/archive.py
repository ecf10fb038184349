"""Opens an Office archive, and finds its parts, settings and pictures."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lxml import etree
from PIL import Image, ImageOps

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import File, Limits

MAX_UNPACKED_MIB = 2048
MAX_XML_MIB = 256
MAX_NESTING = 256  # libxml2's own limit
LONGEST_SIDE = 8000
PICTURE_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]
# Deleted and moved text, the second rendering of a shape, and pronunciation hints.
UNSEEN = {"del", "moveFrom", "Fallback", "rt"}

Image.MAX_IMAGE_PIXELS = None  # `picture_in` has the operator's limit


@contextmanager
def unpacked(file: File) -> Iterator[io.BufferedReader]:
    """Open an archive that unpacks to a bounded size, and turn any error in reading it into advice."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            sizes = [(item.filename, item.file_size / 2**20) for item in archive.infolist()]
        xml = sum(size for name, size in sizes if name.endswith((".xml", ".rels")))
        if sum(size for _, size in sizes) > MAX_UNPACKED_MIB or xml > MAX_XML_MIB:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"unpacks to more than the limit of {MAX_UNPACKED_MIB} MiB, or of {MAX_XML_MIB} MiB "
                "without its media. Export it as PDF.",
            )
        with file.path.open("rb") as stream:
            yield stream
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
    with suppress(OSError), Image.open(io.BytesIO(content), formats=PICTURE_FORMATS) as header:
        limits.check_picture(*header.size)
    return content


def decoded(content: bytes, shape: Any) -> Image.Image | None:
    """Decode a picture onto white. Return None for what only Office can draw, such as EMF."""
    try:
        picture = Image.open(io.BytesIO(content), formats=PICTURE_FORMATS)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))  # before it is copied
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except OSError:
        return None
    # What the author cropped away is still in the file, and is not for students.
    if (crop := shape.find(".//{*}srcRect")) is not None:
        left, top, right, bottom = (min(max(int(crop.get(side, 0)) / 100_000, 0), 1) for side in "ltrb")
        width, height = upright.size
        corner = (int(left * width), int(top * height))
        far = (max(corner[0] + 1, (1 - right) * width), max(corner[1] + 1, (1 - bottom) * height))
        upright = upright.crop((*corner, *far))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
