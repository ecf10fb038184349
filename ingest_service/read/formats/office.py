"""What PowerPoint's and Word's files have in common."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lxml import etree
from PIL import Image, ImageOps

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document.characters import clean
from ingest_service.read.file import File, Limits

MAX_UNPACKED_MIB = 2048
MAX_XML_MIB = 256
MAX_NESTING = 256  # libxml2's own limit
LONGEST_SIDE = 8000
PICTURE_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]
# Deleted and moved text, the second rendering of a shape, and pronunciation hints.
UNSEEN = {"del", "moveFrom", "Fallback", "rt"}
EMBED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"
SPACES = {"tab", "br", "cr", "ptab"}

Image.MAX_IMAGE_PIXELS = None  # `picture_in` has the operator's limit


@contextmanager
def unpacked(file: File) -> Iterator[io.BufferedReader]:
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


def text_in(element: Any) -> str:
    """With fields, links, tracked insertions and formulas, which the libraries' own text leaves out."""

    def pieces(node: Any) -> Iterator[str]:
        name = name_of(node)
        if name in UNSEEN or (name == "r" and _is_hidden(node)):
            return
        yield (node.text or "") if name == "t" else "-" if name == "noBreakHyphen" else ""
        for child in node:
            yield from pieces(child)
        if name in SPACES or name == "p":
            yield " "

    return clean("".join(pieces(element)))


def _is_hidden(run: Any) -> bool:
    mark = run.find("{*}rPr/{*}vanish")
    return mark is not None and not {"0", "false", "off"} & set(mark.attrib.values())


def table_rows(table: Any) -> list[str]:
    rows = ([text_in(cell) for cell in row.iterfind("{*}tc")] for row in table.iterfind("{*}tr"))
    return [" | ".join(cells).strip(" |") for cells in rows if any(cells)]


def xml_of(part: Any) -> Any:
    """For a part that the libraries leave unread."""
    return etree.fromstring(part.blob, etree.XMLParser(resolve_entities=False))


def picture_in(element: Any, part: Any, limits: Limits) -> bytes:
    """Empty for a linked picture, which is never fetched."""
    fill = element.find(".//{*}blip")
    link = None if fill is None else fill.get(EMBED)
    content = part.rels[link].target_part.blob if link else b""
    with suppress(OSError), Image.open(io.BytesIO(content), formats=PICTURE_FORMATS) as header:
        limits.check_picture(*header.size)
    return content


def decoded(content: bytes, shape: Any) -> Image.Image | None:
    """On white. None for what only Office can draw, such as EMF."""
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
