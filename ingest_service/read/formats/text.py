"""Markdown, plain text and CSV to sections."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from markdown_it import MarkdownIt

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import WHOLE, Line, PageLayout
from ingest_service.read.file import File
from ingest_service.read.formats.outline import Outline

HAS_PAGES = False
ENCODINGS = ["utf-8", "windows-1252"]  # unless a byte order mark names another
DELIMITERS = "\t;,|"
ROWS_SAMPLED = 200
EXCEL_HINT = re.compile(r"\Asep=.\n")

csv.field_size_limit(2**31 - 1)


def content(file: File) -> str:
    from bs4 import UnicodeDammit  # 10 MB that the service and every other parser can do without

    file.limits.check_text(file.path.stat().st_size)
    decoded = UnicodeDammit(file.path.read_bytes(), user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or 4 * text.rstrip("\x00").count("\x00") > len(text):
        raise IngestError(Reason.SOURCE_UNSUPPORTED, "is text in an unknown encoding. Save it as UTF-8.")
    return "\n".join(text.lstrip("\ufeff").splitlines())


def length(file: File) -> int:
    return sum(1 for _ in layouts(file))


def layouts(file: File) -> Iterator[PageLayout]:
    text = content(file)
    table = EXCEL_HINT.sub("", text.replace("\x1a", ""))
    if delimiter := _delimiter(table):
        yield _table(table, delimiter)
    else:
        yield from _prose(text, file.with_notes)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return (row for row in rows if any(map(str.strip, row)))


def _delimiter(text: str) -> str:
    """The one that gives most rows the same number of cells; none for prose."""
    best = (0.0, 0, "")
    for delimiter in DELIMITERS:
        rows = list(islice(_rows(text, delimiter), ROWS_SAMPLED))
        widths = Counter(len(row) for row in rows if sum(map(bool, map(str.strip, row))) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        is_punctuation = 2 * text.count(f"{delimiter} ") > text.count(delimiter)
        is_regular = count == len(rows) >= 3 and width >= 3  # as prose never is
        if count >= 2 and 2 * count > len(rows) and (is_regular or not is_punctuation):
            best = max(best, (count / len(rows), width, delimiter))
    return best[2]


def _table(text: str, delimiter: str) -> PageLayout:
    """The header goes with every passage. Rows above it, such as a title, stay as text."""
    rows = [[clean(cell) for cell in row] for row in _rows(text, delimiter)]
    filled = [sum(map(bool, row)) for row in rows[:ROWS_SAMPLED]]
    header = next(at for at, count in enumerate(filled) if count > max(1, max(filled) / 2))
    texts = [" | ".join(row).strip(" |") for row in rows]
    return PageLayout([Line(line, WHOLE) for line in texts if line], title=texts[header])


def _prose(text: str, with_notes: bool) -> Iterator[PageLayout]:
    """Markdown is read only for its headings and its comments, which hold speaker notes."""
    lines = text.split("\n")
    tokens = MarkdownIt().disable("inline").parse(text)
    outline, position = Outline(), 0
    for at, token in enumerate(tokens):
        is_note = token.type == "html_block" and token.content.lstrip().startswith("<!--") and not with_notes
        if token.map and ((token.type == "heading_open" and not token.level) or is_note):
            start, end = token.map
            outline.add(*map(clean, lines[position:start]))
            position = end
            if is_note:
                before, closed, after = token.content.partition("-->")
                outline.add(*map(clean, (after if closed else before).splitlines()))
            else:
                yield from outline.heading(int(token.tag[1]), clean(tokens[at + 1].content))
    outline.add(*map(clean, lines[position:]))
    yield from outline.finish()
