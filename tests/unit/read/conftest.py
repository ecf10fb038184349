import pymupdf
import pytest

from ingest_service.read import pages
from ingest_service.read.deck.slides import sections_of, slides_of
from ingest_service.read.file import File
from ingest_service.read.probe import Kind, probe


@pytest.fixture
def layouts_of(tmp_path):
    """Read a file's bytes, or the PDF page that a function draws on."""

    def layouts_of(content, **options):
        if callable(content):
            with pymupdf.open() as document:
                content(document.new_page(width=720, height=405))
                content = document.tobytes()
        (tmp_path / "file").write_bytes(content)
        (found,) = probe(file := File(tmp_path / "file", **options))
        layouts_of.kind = found.kind
        return list(pages.layouts(file, found.format))

    return layouts_of


@pytest.fixture
def texts_of(layouts_of):
    def texts_of(content, **options):
        layouts = layouts_of(content, **options)
        return [
            it.page.text for it in (slides_of if layouts_of.kind is Kind.DECK else sections_of)(layouts, {})
        ]

    return texts_of


@pytest.fixture
def text_of(texts_of):
    return lambda content, **options: "\n\n".join(filter(None, texts_of(content, **options)))
