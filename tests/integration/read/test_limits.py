"""Small files that ask for a great deal. Each is refused by name, inside a parser's time and memory."""

import gzip
import io
import json
import struct
import zipfile
import zlib

import av
import pymupdf
import pytest

from ingest_service.domain.errors import IngestError
from ingest_service.read.file import Limits
from ingest_service.read.processes import in_process
from tests.support import parsers
from tests.support.api import BASE_URL, refusal
from tests.support.media import noise, pdf, recording
from tests.support.office import handout, packed, parts_of, presentation


def pdf_with_a_vast_picture():
    with pymupdf.open(stream=pdf("a", 1)) as document:
        number = document[0].insert_image((0, 0, 99, 99), pixmap=pymupdf.Pixmap(pymupdf.csGRAY, (0, 0, 2, 2)))
        for side in ("Width", "Height"):
            document.xref_set_key(number, side, "40000")
        return document.tobytes()


def with_a_vast_picture(content):
    parts = parts_of(content)
    name = next(name for name in parts if "media/" in name)
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + parts[name][24:29]
    return packed(
        parts | {name: parts[name][:12] + header + zlib.crc32(header).to_bytes(4) + parts[name][33:]}
    )


def film_with_vast_frames():
    content = recording(noise(1), "avi", "pcm_s16le", video=True)
    with av.open(io.BytesIO(content)) as source, av.open(file := io.BytesIO(), "w", format="avi") as target:
        sound = target.add_stream_from_template(source.streams.audio[0])
        target.add_stream("rawvideo", rate=1, width=8000, height=8000, pix_fmt="gray")
        for packet in source.demux(audio=0):
            packet.stream = sound
            target.mux(packet if packet.size else [])
    return file.getvalue()


def archive_that_expands():
    with zipfile.ZipFile(
        file := io.BytesIO(handout()), "a", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("word/filling.xml", bytes(257 << 20))
    return file.getvalue()


def with_body(body, prologue=""):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = f'{prologue}<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return packed(parts_of(handout()) | {"word/document.xml": xml})


def entities_that_expand():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "x"}">' for n in range(12))
    return with_body("<w:p><w:r><w:t>&e11;</w:t></w:r></w:p>", f"<!DOCTYPE d [{entities}]>")


def pdf_whose_forms_multiply():
    with pymupdf.open(stream=pdf("a", 1)) as document:
        inner = None
        for _ in range(30):
            form = document.get_new_xref()
            uses = f"/Resources<</XObject<</F {inner} 0 R>>>>" if inner else ""
            document.update_object(form, f"<</Subtype/Form/BBox[0 0 9 9]{uses}>>")
            document.update_stream(form, b"/F Do /F Do" if inner else b"q Q")
            inner = form
        document.xref_set_key(document[0].xref, "Resources", f"<</XObject<</F {inner} 0 R>>>>")
        document.update_stream(document[0].get_contents()[0], b"/F Do")
        return document.tobytes()


HOSTILE = [
    (pdf_with_a_vast_picture, "LIMIT_EXCEEDED", "40000 by 40000 pixels"),
    (lambda: with_a_vast_picture(presentation()), "LIMIT_EXCEEDED", "40000 by 40000 pixels"),
    (lambda: with_a_vast_picture(handout()), "LIMIT_EXCEEDED", "40000 by 40000 pixels"),
    (film_with_vast_frames, "LIMIT_EXCEEDED", "40 megapixels"),
    (lambda: pdf("a", 11), "LIMIT_EXCEEDED", "11 pages"),
    (lambda: json.dumps({"segments": [{"end": 1e9, "text": "x"}]}).encode(), "LIMIT_EXCEEDED", "12 hours"),
    (archive_that_expands, "LIMIT_EXCEEDED", "unpacks to more"),
    (lambda: with_body("<w:sdt>" * 5000 + "</w:sdt>" * 5000), "LIMIT_EXCEEDED", "256 levels"),
    (entities_that_expand, "SOURCE_DAMAGED", "is damaged"),
    (lambda: b'{"segments": ' + b"[" * 100_000, "SOURCE_DAMAGED", "recursion limit"),
    (pdf_whose_forms_multiply, "LIMIT_EXCEEDED", "more than 3 s"),
]


async def test_each_is_refused_before_any_model_call_and_the_old_content_stays(start, toys):
    api = await start(read_seconds=3, max_pages=10)
    await api.publish(pdf("old"))
    calls = toys.calls()
    for make, reason, cause in HOSTILE:
        error = (await api.ingest(make())).error

        assert (error.reason, cause in error.message) == (reason, True), error.message
    assert (toys.calls(), await api.topics()) == (calls, {"old"})


async def test_deeply_nested_markdown_is_only_text(api):
    await api.publish(b"> - " * 20_000 + b"needle")

    assert "needle" in (await api.unit()).pages[0].text


async def test_a_parser_cannot_take_more_than_its_memory():
    with pytest.raises(IngestError, match="limit of 4 GiB"):
        await anext(in_process("The file", Limits(), parsers.hoard))


async def test_a_link_cannot_expand_in_the_service_s_own_memory(start, site):
    api = await start(allowed_hosts=["127.0.0.1"])
    site.pages["/once"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(pdf("a")))
    site.pages["/twice"] = (200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(pdf("a"))))
    playlist = site.put("/list", "#EXTM3U\n" + "#EXTINF:0,\ra\r" * 100_001)

    await api.publish(site.link("/once"))
    assert "compression" in (await api.ingest(site.link("/twice"))).error.message
    assert "200,000 lines" in (await api.ingest(playlist)).error.message


async def test_a_tenant_that_calls_too_often_is_refused_alone_on_grpc_and_http(connect, artemis):
    api = await connect(max_calls_per_minute=2)
    await api.jobs(artemis.url)
    assert (await artemis.send("GET", "health/")).status_code == 200

    assert await refusal(api.jobs(artemis.url)) == ("RESOURCE_EXHAUSTED", "RATE_LIMITED")
    assert (await artemis.send("GET", "health/")).status_code == 429
    assert (await artemis.send("POST", "../../v1/embeddings", {"input": "a"})).status_code == 429
    assert not (await api.jobs(BASE_URL)).jobs
