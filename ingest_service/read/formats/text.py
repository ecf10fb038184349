"""Markdown, plain text and CSV to sections."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager
from itertools import islice

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document import markdown
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import BlockKind, PageLayout, block_of
from ingest_service.read.file import File
from ingest_service.read.formats import markup
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.decoding import content

HAS_PAGES = False
DELIMITERS = "\t;,|"
ROWS_SAMPLED = 200
MARKDOWN_RULE = re.compile(r"^```|^\|? ?:?-{3,}:? ?\|", re.M)  # a fence, or the rule under a table's header
CHAPTER = re.compile(
    r"(?:\A|(?<=\n\n)) {0,40}((?i:chapter|kapitel|lecture|vorlesung) "
    r"(?:[0-9]+|[IVXL]+)(?:[.:].{0,80})?)(?=\n\n)"
)
EXCEL_HINT = re.compile(r"\Asep=.\n")

csv.field_size_limit(2**31 - 1)


def draws(file: File) -> Draws:
    return Draws.NOTHING


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    text = content(file)
    table = EXCEL_HINT.sub("", text.replace("\x1a", ""))
    if not MARKDOWN_RULE.search(table) and (delimiter := _delimiter(table)):
        yield _table(table, delimiter)
    else:
        yield from (it for it, _ in markup.sections_of([_with_chapters(text)], file) if it.blocks)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return (row for row in rows if any(map(str.strip, row)))


def _delimiter(text: str) -> str:
    """Return the delimiter that gives most rows the same number of cells, or none for prose."""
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
    """Read delimited rows. Those above the header, such as a title, stay as text."""
    rows = [[markdown.escaped(clean(cell)) for cell in row] for row in _rows(text, delimiter)]
    filled = [sum(map(bool, row)) for row in rows[:ROWS_SAMPLED]]
    header = next((at for at, count in enumerate(filled) if count > 1 and 2 * count > max(filled)), 0)
    # A header may lack only its corner, and so have half the cells of a row of two.
    header -= bool(header) and not rows[header - 1][0] and filled[header - 1] == filled[header] - 1
    above = [markdown.paragraph_line(" ".join(filter(None, row))) for row in rows[:header] if any(row)]
    return PageLayout([block_of(BlockKind.PARAGRAPH, above)] * bool(above) + markdown.table_of(rows[header:]))


def _with_chapters(text: str) -> str:
    """Make headings of the lines that begin a plain text's chapters."""
    return text if re.search("^#+ |^```", text, re.M) else CHAPTER.sub(r"# \1", text)


def painter(file: File) -> AbstractContextManager[Paint]:
    raise IngestError(Reason.SOURCE_UNSUPPORTED, "is in a format that cannot be drawn.")
