"""Source code and LaTeX, each as one listing."""

from collections.abc import Container, Iterator

from ingest_service.read.document.characters import NOT_TEXT
from ingest_service.read.document.layout import Block, BlockKind, Line, PageLayout
from ingest_service.read.file import File
from ingest_service.read.formats.decoding import content
from ingest_service.read.formats.text import HAS_PAGES, draws, painter
from ingest_service.read.suffixes import code_language

__all__ = ["HAS_PAGES", "draws", "layouts", "painter"]


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    text = NOT_TEXT.sub("", content(file)).strip("\n")
    language = code_language(file.name) or "latex" * ("\\documentclass" in text)
    if text.strip():
        yield PageLayout([Block(BlockKind.CODE, list(map(Line, text.split("\n"))), language=language)])
