"""Finds a slide's title where its format does not name one."""

from ingest_service.read.document.layout import Block, BlockKind, Line

TITLE_AREA = 0.6
PROSE = (BlockKind.PARAGRAPH, BlockKind.LIST, BlockKind.FORMULA)


def title_of(blocks: list[Block]) -> list[Line]:
    """Return the lines of the heading, or else the largest line in the upper part of the page."""
    if heading := next((block for block in blocks if block.kind is BlockKind.HEADING), None):
        return heading.lines
    lines = [line for block in blocks if block.kind in PROSE for line in block.lines]
    upper = (line for line in lines if line.box.top < TITLE_AREA and any(map(str.isalpha, line.text)))
    first = max(upper, key=lambda line: line.font_size, default=None)
    if first is None or first.text.lstrip().startswith("- "):
        return []
    alike = [line for line in lines if line.font_size == first.font_size]
    is_wrapped = len(alike) == 2 and abs(alike[1].box.top - first.box.bottom) < first.box.height / 2
    return alike if is_wrapped and first.font_size else [first]


def with_heading(blocks: list[Block], title: list[Line]) -> list[Block]:
    """Make the title a heading, if it begins a block and is set larger than other text."""
    result = []
    is_large = title and any(line.font_size < title[0].font_size for block in blocks for line in block.lines)
    for block in blocks:
        count = len(title)
        if (
            is_large
            and block.lines[:count] == title
            and all(it.font_size < title[0].font_size for it in block.lines[count:])
        ):
            result.append(Block(BlockKind.HEADING, title))
            block = block._replace(lines=block.lines[count:])
        result += [block] if block.lines else []
    return result
