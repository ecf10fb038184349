"""Markdown with pictures in it to sections. Notebooks and web pages come down to that."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ingest_service.read.document.layout import Block, BlockKind, PageLayout
from ingest_service.read.document.parsing import blocks_in
from ingest_service.read.file import File
from ingest_service.read.formats import pictures
from ingest_service.read.formats.base import Paint
from ingest_service.read.formats.outline import Outline

EMBEDDED = re.compile(
    r"data:[\w/+.-]{1,60}(?:;[\w=-]{1,40})?;base64,((?:[A-Za-z0-9+/=]{60,}+\n(?=[A-Za-z0-9+/=]))*+[A-Za-z0-9+/=]*)"
)
SET_ASIDE = re.compile(r"data:([0-9]{1,9}):")
EMPTY_PICTURE = re.compile(r"!\[([^\]\n]{0,300})\]\(\)")

Part = str | bytes  # Markdown, or a picture


def decoded(base64_text: str) -> bytes:
    try:
        return base64.b64decode(base64_text)
    except (binascii.Error, ValueError):
        return b""


def sections_of(parts: Iterable[Part], file: File) -> Iterator[tuple[PageLayout, bytes]]:
    """Yield the text under each heading, and each picture as a section by itself, with its bytes."""
    outline = Outline()
    for item in (
        item for part in parts for item in (blocks_of(part, file) if isinstance(part, str) else [part])
    ):
        if isinstance(item, bytes):
            if len(item) >= pictures.SMALLEST:
                pictures.check(item, file.limits)
                yield from ((section, item) for section in outline.picture(item))
        elif item.kind is BlockKind.HEADING:
            yield from ((section, b"") for section in outline.heading(item.level, item.lines[0].text))
        else:
            outline.add([item])
    yield from ((section, b"") for section in outline.finish())


def blocks_of(text: str, file: File) -> Iterator[Block | bytes]:
    """Yield the blocks of Markdown, each followed by the pictures that were embedded in it."""
    embedded: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        embedded.append(found[1])
        return f"data:{len(embedded) - 1}:"

    def as_markdown(source: str) -> str:
        from ingest_service.read.formats import html  # its libraries are slow to load

        return html.markdown_of(html.parsed(source), file.with_notes)

    text = EMBEDDED.sub(set_aside, text)
    file.limits.check_text(len(text))
    for block in blocks_in(
        text, file.with_notes, None if file.name.lower().endswith(".txt") else as_markdown
    ):
        numbers = [int(it) for line in block.lines for it in SET_ASIDE.findall(line.text)] if embedded else []
        if numbers:
            lines = (
                it._replace(text=EMPTY_PICTURE.sub(r"\1", SET_ASIDE.sub("", it.text)).rstrip())
                for it in block.lines
            )
            block = block._replace(lines=[line for line in lines if line.text])
        yield from [block] * bool(block.lines)
        yield from (decoded(embedded[number]) for number in numbers if number < len(embedded))


@contextmanager
def painter_of(parts: Iterable[Part], file: File) -> Iterator[Paint]:
    contents = [content for _, content in sections_of(parts, file)]
    yield lambda view: pictures.on_white(pictures.decoded(contents[view.position]), view.pixels)
