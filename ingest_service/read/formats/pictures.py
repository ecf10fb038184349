"""Decodes the pictures that a deck or a document holds."""

import io
from contextlib import suppress

from PIL import Image, ImageOps

from ingest_service.read.file import Limits

LONGEST_SIDE = 8000
FORMATS = ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]
SMALLEST = 2000  # bytes; below lie icons and bullets
UNREADABLE = (OSError, ValueError, SyntaxError)  # Pillow's errors for a damaged picture

Image.MAX_IMAGE_PIXELS = None  # `check` has the operator's limit


def check(content: bytes, limits: Limits) -> None:
    with suppress(*UNREADABLE), Image.open(io.BytesIO(content), formats=FORMATS) as header:
        limits.check_picture(*header.size)


def decoded(content: bytes) -> Image.Image | None:
    """Return the picture upright and with its transparency, or None if it cannot be decoded."""
    try:
        picture = Image.open(io.BytesIO(content), formats=FORMATS)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))  # before it is copied
        return ImageOps.exif_transpose(picture).convert("RGBA")
    except UNREADABLE:
        return None


def on_white(picture: Image.Image | None, pixels: int) -> Image.Image:
    """Flatten a picture, and bound its longer side."""
    picture = picture or Image.new("RGBA", (1, 1))
    picture.thumbnail((pixels, pixels))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
