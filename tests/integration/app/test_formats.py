"""Stored data opens in later releases."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from ingest_service.domain.fingerprints import fingerprints_of
from ingest_service.domain.hiding import Deck, Hiding
from ingest_service.domain.lecture import Lecture, Page, Passage, PassageKind
from ingest_service.ledger import hidden_slides, units
from tests.support.api import FAR_FUTURE, UNIT, Job, refusal, unit
from tests.support.media import pdf
from tests.support.processes import ROOT, free_port


def restore(data, version):
    """A data folder as that release left it. These dumps are never edited."""
    shutil.copytree(ROOT / f"tests/formats/{version}", data)
    for dump in data.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as db:
            db.executescript(dump.read_text())


@pytest.mark.parametrize("version", range(1, 5))
async def test_every_format_opens_whole(serve, tmp_path, version):
    restore(tmp_path / "data", version)
    async with serve(sidecar=f"127.0.0.1:{free_port()}") as api:
        stored, jobs = await api.unit(include_hidden=True), (await api.jobs()).jobs
        found = (await api.search("Topic exam")).hits
        await api.hide([2], until=0)  # writes its rows again
        assert {hit.page_number for hit in (await api.search("p2 spoken", limit=2)).hits} == {0, 2}
        await api.delete(unit(9))
        record, lecture = await api.service.ledger.read(units.live_lecture, UNIT)

    assert record.pipeline_version == lecture.pipeline_version == {1: 1, 2: 2, 3: 2, 4: 3}[version]
    title = "# Topic a\n" if version >= 4 else "Topic a"
    assert [page.text for page in stored.pages] == [f"{title}\nPoint p{n} of a" for n in (1, 2)]
    assert (stored.settings.metadata.unit_name, stored.transcript[0].end_seconds) == ("Named", 2)
    assert [(job.state, job.error.reason) for job in jobs] == [
        (Job.FAILED, "SOURCE_EMPTY"),
        (Job.SUCCEEDED, ""),
    ]
    assert {(hit.page_number, hit.faq_id) for hit in found} == {(1, 0), (0, 1)}  # page 2 is hidden


async def test_a_deleted_unit_of_format_4_still_knows_its_hidden_slide(serve, tmp_path):
    restore(tmp_path / "data", 4)
    async with serve(sidecar=f"127.0.0.1:{free_port()}") as api:
        state = await api.service.ledger.read(hidden_slides.state_of, unit(2, "https://other.example"))

    (remembered,) = state.other_decks
    passages = [Passage(PassageKind.SLIDE, f"Topic b\nPoint p{n} of b", at) for at, n in enumerate((2, 1), 1)]
    swapped = Deck("new", fingerprints_of(Lecture([Page(1), Page(2)], passages=passages)))
    assert Hiding(others=[remembered]).replaced_by(swapped, "job")[0].slides == {1: FAR_FUTURE}


async def test_the_data_folder_may_have_any_name(serve, tmp_path):
    folder = tmp_path / "Übung 50%25 done? #1"
    async with serve(data=folder) as api:
        await api.publish(pdf("a"))

    assert list(tmp_path.iterdir()) == [folder]
    assert (folder / "ledger.db").exists()


async def test_a_newer_index_is_refused(api):
    await api.publish(pdf("a"))
    with closing(sqlite3.connect(next(api.service.settings.data.glob("index/*-1.db")))) as db:
        db.execute("PRAGMA user_version = 99")

    assert await refusal(api.search()) == ("FAILED_PRECONDITION", "FORMAT_TOO_NEW")
