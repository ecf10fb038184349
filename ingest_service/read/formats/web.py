"""A web page to sections."""

import re
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document.layout import PageLayout
from ingest_service.read.file import File
from ingest_service.read.formats import html, markup
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.decoding import decoded

HAS_PAGES = False
SHORT_PAGE, BARE_PAGE = 1500, 300  # characters
STATUS = r"(?:http |error |fehler )?[45]\d\d\b"
NO_CONTENT = re.compile(
    rf"^\W*{STATUS}|^\W*(?:error|fehler)\W*$|not found|nicht gefunden|forbidden|unauthorized|access denied"
    r"|zugriff verweigert|server error|bad gateway|unavailable|\b(?:log|sign)[ -]?(?:in|on)\b|anmeld"
    r"|just a moment|redirecting|session expired|virus scan warning|attention required",
    re.I,
)


def draws(file: File) -> Draws:
    return Draws.PICTURES


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    return (layout for layout, _ in markup.sections_of(_parts(file), file))


def painter(file: File) -> AbstractContextManager[Paint]:
    return markup.painter_of(_parts(file), file)


def _parts(file: File) -> Iterator[markup.Part]:
    page = html.parsed(decoded(file))
    if source := page.find("textarea", id="source"):  # remark.js
        text = source.get_text()
        yield text if file.with_notes else re.sub(r"^\?\?\?$.*?(?=^---?$|\Z)", "", text, flags=re.M | re.S)
        return
    text = html.markdown_of(page.find("main") or page.find(role="main") or page, file.with_notes)
    size = len(" ".join(markup.EMBEDDED.sub("", text).split()))
    names = (it.get_text() for it in (page.title, page.h1) if it)
    is_gate = page.find("input", type="password") or any(NO_CONTENT.search(name[:100]) for name in names)
    if (size < SHORT_PAGE and is_gate) or (
        size < BARE_PAGE and page.find("script", src=True) and not page.find("p")
    ):
        raise IngestError(
            Reason.SOURCE_UNSUPPORTED,
            "is a web page that holds only a login, an error or a script. Download the file itself, "
            "or print the page as PDF.",
        )
    yield text
