"""What the module of every deck and document format provides."""

import importlib
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Protocol, cast

from PIL import Image

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document.layout import PageLayout, View
from ingest_service.read.file import File

Paint = Callable[[View], Image.Image]


class Draws(Enum):
    NOTHING = auto()  # the file is plain text
    PICTURES = auto()  # but not the text and the shapes around them
    PAGES = auto()  # as the audience saw them


class Format(Protocol):
    HAS_PAGES: bool

    def draws(self, file: File) -> Draws:
        """Say how much of the file `painter` shows."""

    def length(self, file: File) -> int:
        """Count a deck's pages, and check the limits that are quick to check. A document needs none."""

    def layouts(self, file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
        """Read each page or section. One whose digest is `known` may be left without content."""

    def painter(self, file: File) -> AbstractContextManager[Paint]:
        """Open the file for drawing."""


# The modules that also have `conversions(file)`: what takes seconds to make, for `File.conversions`.
CONVERTING = ("powerpoint", "word")


def only_blank_pages() -> IngestError:
    return IngestError(Reason.NO_INGESTIBLE_CONTENT, "has only blank or hidden pages. Export it again.")


def format_named(name: str) -> Format:
    """Import a format's module. The service itself needs none of their libraries, and a job only one."""
    return cast(Format, importlib.import_module(f"ingest_service.read.formats.{name}"))
