"""Cuts Markdown or plain text into blocks, which stay as they were written."""

from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ingest_service.read.document import markdown
from ingest_service.read.document.characters import clean, typed
from ingest_service.read.document.layout import Block, BlockKind, Line, block_of


def blocks_in(text: str, with_comments: bool = False) -> Iterator[Block]:
    """Yield the blocks. A comment on lines of its own holds speaker notes, so it is left out by default."""
    lines = [typed(line).rstrip() for line in text.splitlines()]
    tokens = MarkdownIt().enable("table").disable("inline").parse("\n".join(lines))
    for token in () if with_comments else tokens:
        if token.map and token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            start, end = token.map
            before, closed, after = token.content.partition("-->")
            lines[start:end] = [clean(after if closed else before), *[""] * (end - start - 1)]
    starts = [at for at, token in enumerate(tokens) if token.map and not token.level]
    position = 0
    for at, following in pairwise([*starts, len(tokens)]):
        start, end = tokens[at].map or (0, 0)
        yield from _as_written(BlockKind.PARAGRAPH, lines[position:start])  # the targets of links
        yield from (block for block in _blocks(tokens[at:following], lines[start:end]) if block.lines)
        position = end
    yield from _as_written(BlockKind.PARAGRAPH, lines[position:])


def _blocks(tokens: list[Token], lines: list[str]) -> list[Block]:
    """Make the block that the tokens stand for. A rule across the page says nothing, and gives none."""
    first = tokens[0]
    if first.type == "heading_open":
        title = clean(tokens[1].content)
        return [Block(BlockKind.HEADING, [Line(title)] if title else [], int(first.tag[1]))]
    if first.type == "fence":
        code = [Line(line) for line in first.content.strip("\n").splitlines()]
        return [Block(BlockKind.CODE, code, language=clean(first.info).replace("`", ""))]
    if first.type == "table_open":
        rows: list[list[str]] = []
        for token in tokens:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(clean(token.content))
        return markdown.table_of(rows)
    kind = BlockKind.LIST if first.type.endswith("list_open") else BlockKind.PARAGRAPH
    return [] if first.type == "hr" else _as_written(kind, lines)


def _as_written(kind: BlockKind, lines: list[str]) -> list[Block]:
    text = "\n".join(lines).strip("\n")
    return [block_of(kind, text.split("\n"))] if text else []
