"""A bad file gets a classified error or the right result, and costs the unit nothing."""

import asyncio
import io
import itertools
import os
import signal
import threading
import zipfile
from multiprocessing import popen_forkserver

import numpy as np
import pymupdf
import pytest

from ingest_service.domain.errors import IngestError
from ingest_service.read.file import Limits
from ingest_service.read.processes import in_process
from tests.support import parsers
from tests.support.api import Job
from tests.support.media import noise, pdf, recording, wav
from tests.support.processes import free_port


def saved(content, **options):
    return pymupdf.open(stream=content).tobytes(**options)


def cut(content):
    return content[: len(content) * 6 // 10]


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("slides.txt", "hello")
    return file.getvalue()


AES = pymupdf.PDF_ENCRYPT_AES_256
NO_PAGES = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[]/Count 0>>endobj\n"
)
BAD_FILES = {
    "empty": (lambda: b"", "SOURCE_EMPTY"),
    "binary": (lambda: bytes(range(256)) * 20, "SOURCE_UNSUPPORTED"),
    "archive": (zipped, "SOURCE_UNSUPPORTED"),
    "playlist": (lambda: b"ffconcat version 1.0\nfile 'other.wav'\n", "SOURCE_UNSUPPORTED"),
    "only a header": (lambda: b"%PDF-1.7\n", "PDF_DAMAGED"),
    "cut-off PDF": (lambda: cut(pdf("a", 10)), "PDF_DAMAGED"),
    "no pages": (lambda: NO_PAGES + b"trailer<</Root 1 0 R>>\n%%EOF", "NO_INGESTIBLE_CONTENT"),
    "password": (lambda: saved(pdf("a"), encryption=AES, user_pw="secret"), "PDF_PASSWORD_REQUIRED"),
    "silent film": (lambda: recording(None, "mp4", video=True), "NO_AUDIO_TRACK"),
    "silence": (lambda: recording(np.zeros(16_000 * 40, np.int16)), "NO_INGESTIBLE_CONTENT"),
    "cut-off WAV": (lambda: cut(wav(10)), "SOURCE_DAMAGED"),
    "cut-off FLAC": (lambda: cut(recording(noise(20), "flac", "flac")), "SOURCE_DAMAGED"),
    "cut-off MKV": (lambda: cut(recording(noise(20), "matroska", "aac")), "SOURCE_DAMAGED"),
    "cut-off MP4": (lambda: cut(recording(noise(20), "mp4", "aac")), "SOURCE_UNSUPPORTED"),
}


async def test_each_bad_file_is_named_with_its_fault_and_the_old_content_stays(api):
    await api.publish(pdf("old"))
    outcomes = {}
    for name, (make, _) in BAD_FILES.items():
        job = await api.ingest({"content": make(), "name": f"{name}.bin"})
        outcomes[name] = job.error.reason
        assert job.error.message.startswith(f"{name}.bin "), job
        assert str(api.service.settings.data) not in job.error.message

    assert outcomes == {name: reason for name, (_, reason) in BAD_FILES.items()}
    assert await api.topics() == {"old"}
    assert list(api.service.scratch.iterdir()) == []
    await api.publish(pdf("new"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda clean: saved(clean, encryption=AES, owner_pw="owner", permissions=0),
        lambda clean: clean.replace(b"startxref", b"startxrf"),
        lambda clean: b"\xef\xbb\xbfjunk\r\n" + clean + bytes(5000),
    ],
    ids=["owner password", "broken cross-references", "junk around it"],
)
async def test_an_untidy_pdf_gives_the_same_result_as_a_clean_one(api, spoil):
    await api.publish(pdf("a"))
    clean = await api.unit()
    job = await api.publish(spoil(pdf("a")))

    assert ((await api.unit()).pages, job.counters.model_calls) == (clean.pages, 0)


async def test_a_page_of_250_by_500_inches_is_rendered_at_the_model_s_size(api):
    with pymupdf.open() as poster:
        page = poster.new_page(width=18_000, height=36_000)
        page.insert_text((1000, 9000), "Poster", fontsize=900)
        page.insert_image(
            (0, 10_000, 18_000, 28_000), pixmap=pymupdf.Pixmap(pymupdf.csGRAY, 8, 8, bytes(64), 0)
        )
        await api.publish(poster.tobytes())

    (page,) = (await api.unit()).pages
    assert (page.text, page.description[:6]) == ("Poster", "figure")


async def test_fault_09_a_blank_page_keeps_its_place_and_is_reported(api):
    with pymupdf.open(stream=pdf("a", 2)) as document:
        document.new_page(1)
        job = await api.publish(document.tobytes())

    assert "no text on page 2" in job.warnings[0]
    assert [bool(page.text) for page in (await api.unit()).pages] == [True, False, True]


async def test_a_silent_recording_beside_a_deck_is_a_warning(api, toys):
    job = await api.publish(pdf("a"), recording(np.zeros(16_000, np.int16)))

    assert (list(job.warnings), toys.began("transcribe")) == (["Source 2 holds no speech."], [])


async def test_with_the_sidecar_down_a_job_fails_and_search_goes_by_keyword(serve):
    async with serve() as api:
        await api.publish(pdf("old"))
    async with serve(sidecar=f"127.0.0.1:{free_port()}", sidecar_wait_seconds=0.3) as api:
        job = await api.ingest(pdf("new"))
        found = await api.search("p2")

    assert (job.state, job.error.reason) == (Job.FAILED, "SIDECAR_UNAVAILABLE")
    assert (found.keywords_only, found.hits[0].text) == (True, "Topic old\nPoint p2 of old")


@pytest.mark.parametrize(
    ("parser", "reason"), [(parsers.spin, "LIMIT_EXCEEDED"), (parsers.crash, "SOURCE_DAMAGED")]
)
async def test_a_parser_that_hangs_or_crashes_is_the_file_s_fault(parser, reason):
    with pytest.raises(IngestError) as raised:
        async for _ in in_process("deck.pdf", Limits(1, 1, 1), parser):
            pass

    assert (raised.value.reason, raised.value.message.split()[0]) == (reason, "deck.pdf")


async def test_leaving_a_parser_kills_its_process():
    items = in_process("deck.pdf", Limits(600, 1, 1), parsers.spin)
    pid = await anext(items)
    await items.aclose()

    with pytest.raises(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


async def test_one_thread_alone_polls_and_closes_the_parsers_descriptors(monkeypatch):
    threads = set()

    def noting(method):
        def noted(*arguments):
            threads.add(threading.get_ident())
            return method(*arguments)

        return noted

    async def parse():
        return [item async for item in in_process("The file", Limits(), itertools.repeat, "item", 2)]

    for name in ("poll", "close"):
        monkeypatch.setattr(popen_forkserver.Popen, name, noting(getattr(popen_forkserver.Popen, name)))

    assert await asyncio.gather(*(parse() for _ in range(20))) == [["item"] * 2] * 20
    assert len(threads) == 1
