"""Every upload starts several parsers, so whatever they import is paid for again and again."""

from ingest_service.read.file import File, Limits
from ingest_service.read.processes import in_process
from tests.support import parsers
from tests.support.media import pdf


async def test_a_pdf_s_parsers_find_all_their_modules_loaded(tmp_path):
    (path := tmp_path / "deck.pdf").write_bytes(pdf("a"))

    assert [it async for it in in_process("deck", Limits(), parsers.imported_for, File(path))] == [set()]
