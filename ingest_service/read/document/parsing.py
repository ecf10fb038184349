"""Cuts Markdown or plain text into blocks, which stay as they were written."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ingest_service.read.document import markdown
from ingest_service.read.document.characters import clean, typed
from ingest_service.read.document.layout import Block, BlockKind, Line, block_of

PARSER = MarkdownIt().enable("table").disable("inline")
FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)\n((?:#.*\n)*[\w\"'-]+ *[:=].*\n(?:.*\n){0,500}?)(?:\1|\.\.\.)(?:\n|\Z)"
)
TITLE = re.compile(r"^title *[:=] *[\"']?([^|>\s].*?)[\"']? *$", re.M)
# Pandoc and Quarto fence off parts of a page, and give attributes to headings.
DIVISION = re.compile(r" *:{3,} *(.*)")
NOTES = re.compile(r"notes *:*|\{.*\.(?:notes|hidden)\b.*\} *:*")
ATTRIBUTES = re.compile(r"\s*\{(?:[#.][A-Za-z]|-\}|[\w-]+=\")[^{}]*\}?$")
COMMENT = re.compile(r"(`[^`]*`)|<!--.{0,5000}?-->", re.S)
ASIDE = re.compile(r"""<aside[^>]*class=["']?notes""")


def blocks_in(
    text: str, with_notes: bool = False, from_html: Callable[[str], str] | None = None
) -> Iterator[Block]:
    """Yield the blocks. By default without comments and speaker notes, and of front matter only the title.

    `from_html` turns the blocks of HTML into Markdown.
    """
    if front := FRONT_MATTER.match(text):
        title = TITLE.search(front[2])
        text = (f"# {title[1]}\n\n" if title else "") + text[front.end() :]
    lines = [typed(line).rstrip() for line in text.splitlines()]
    tokens = PARSER.parse("\n".join(lines))
    if (shown := _without_notes(lines, tokens, with_notes)) != lines:
        lines, tokens = shown, PARSER.parse("\n".join(shown))
    starts = [at for at, token in enumerate(tokens) if token.map and not token.level]
    position = 0
    for at, following in pairwise([*starts, len(tokens)]):
        start, end = tokens[at].map or (0, 0)
        yield from _as_written(BlockKind.PARAGRAPH, lines[position:start])  # the targets of links
        if (
            from_html
            and tokens[at].type == "html_block"
            and not tokens[at].content.lstrip().startswith("<!--")
        ):
            yield from blocks_in(from_html(tokens[at].content), with_notes)
        else:
            yield from (block for block in _blocks(tokens[at:following], lines[start:end]) if block.lines)
        position = end
    yield from _as_written(BlockKind.PARAGRAPH, lines[position:])


def _without_notes(lines: list[str], tokens: list[Token], with_notes: bool) -> list[str]:
    """Blank the fences of divisions. Unless `with_notes`, also blank comments and what is marked as notes."""
    lines, in_code = list(lines), set[int]()
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            in_code.update(range(start, end))
        elif token.type in ("html_block", "inline") and "<!--" in token.content and not with_notes:
            written = "\n".join(lines[start:end])
            if token.type == "html_block":  # there, a comment need not end
                written = re.sub(r"<!--.*?(?:-->|\Z)", "", written, flags=re.S)
            kept = COMMENT.sub(r"\1", written).split("\n")
            lines[start:end] = [*map(str.rstrip, kept), *[""] * (end - start - len(kept))]
    opened: list[bool] = []  # whether each enclosing division holds notes
    is_aside = False
    for at, line in enumerate(lines):
        if at not in in_code and (division := DIVISION.fullmatch(line)):
            opened = [*opened[-20:], bool(NOTES.fullmatch(division[1]))] if division[1] else opened[:-1]
            lines[at] = ""
        is_aside = is_aside or (at not in in_code and bool(ASIDE.match(line.lstrip())))
        if (any(opened) or is_aside) and not with_notes:
            lines[at] = ""
        is_aside = is_aside and "</aside>" not in line
    return lines


def _blocks(tokens: list[Token], lines: list[str]) -> list[Block]:
    """Make the block that the tokens stand for. A rule across the page says nothing, and gives none."""
    first = tokens[0]
    if first.type == "heading_open":
        title = ATTRIBUTES.sub("", clean(tokens[1].content))
        return [Block(BlockKind.HEADING, [Line(title)] if title else [], int(first.tag[1]))]
    if first.type == "fence":
        code = [Line(line) for line in first.content.strip("\n").splitlines()]
        return [Block(BlockKind.CODE, code, language="".join(re.findall(r"[\w+#-]+", first.info)[:1]))]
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
