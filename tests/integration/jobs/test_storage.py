"""Stored files are what was uploaded, purged words are gone, and nobody can fill the disk."""

import asyncio
import random

import pytest

from ingest_service.ledger import artifacts, tables
from lecture_ingest.v1 import ingest_pb2 as pb
from tests.support.api import BASE_URL, UNIT, Job, key, refusal, unit
from tests.support.media import pdf, written
from tests.support.processes import until

OTHER = "https://other.example"
NOTICE = b"# Exam\n\nThe exam is on 12 March.\n"


def files_of(api):
    return list(api.service.settings.data.glob("blobs/v1/*"))


@pytest.mark.parametrize("damage", ["changed", "lost"])
async def test_a_damaged_file_is_never_read_and_the_good_one_repairs_it(api, damage):
    def spoil():
        for file in files_of(api):
            file.write_bytes(NOTICE.replace(b"12", b"13")) if damage == "changed" else file.unlink()

    await api.upload(NOTICE)
    spoil()
    await api.publish(NOTICE)
    spoil()
    reread = await api.stub.RereadUnit(pb.RereadUnitRequest(unit=key(UNIT)))

    assert "Upload it again" in (await api.ended(reread.id)).error.message
    await api.publish(NOTICE, force=True)
    assert "12 March" in (await api.unit()).pages[0].text
    await api.service.retention.sweep()
    assert [file.read_bytes() for file in files_of(api)] == [NOTICE]


async def test_a_damaged_object_on_s3_is_repaired_too(start, s3):
    api = await start(blobs_url="s3://lectures/files")
    source = await api.upload(NOTICE)
    (stored,) = s3.bucket.objects.filter(Prefix="files/v1")
    stored.put(Body=NOTICE.replace(b"12", b"13"))

    assert await refusal(api.start(source)) == ("NOT_FOUND", "SOURCE_NOT_FOUND")
    await api.publish(NOTICE)
    assert "12 March" in (await api.unit()).pages[0].text


async def test_purge_leaves_no_word_in_any_file(api):
    def files_with_the_word():
        files = (path for path in api.service.settings.data.rglob("*") if path.is_file())
        return [path.name for path in files if path.name != "reserve" and b"quokka" in path.read_bytes()]

    await api.publish(pdf("neighbour"), unit=unit(2))
    for version in (1, 2):
        await api.publish(written(*(f"Page {n}\nThe quokka {version} has {n} friends" for n in range(30))))
        await api.hide([version])
    await api.search("quokka")
    assert files_with_the_word()
    await api.delete(purge=True)

    assert files_with_the_word() == []


async def test_a_tenant_s_storage_is_bounded_and_a_purge_makes_room(stores, start):
    api = await start(**stores, max_tenant_gib=50_000 / 2**30)
    large = random.Random(0).randbytes(40_000)
    await api.publish(deck := written("Topic a", *(f"Topic {n}" for n in range(20))))

    assert await refusal(api.upload(large)) == ("FAILED_PRECONDITION", "STORAGE_FULL")
    await api.upload(large, OTHER)
    await api.publish(deck, force=True)
    await api.hide([2])
    sections = "".join(f"# H{n}\n\nword\n\n" for n in range(200)).encode()  # small, but not its vectors
    assert (await api.ingest(sections)).error.reason == "STORAGE_FULL"
    await api.delete(purge=True)
    await api.upload(large)


async def test_files_of_earlier_releases_are_measured(api):
    await api.upload(NOTICE)
    await api.service.ledger.write(lambda tx: tx.execute(tables.blobs.update().values(size=None)))
    await api.service.retention.sweep()

    await api.service.ledger.read(artifacts.require_room, BASE_URL, 0, len(NOTICE))
    with pytest.raises(Exception, match="Make room"):
        await api.service.ledger.read(artifacts.require_room, BASE_URL, 1, len(NOTICE))


@pytest.mark.parametrize("pieces", [0, 1], ids=["before its first piece", "after it"])
async def test_a_stalled_upload_is_ended_and_leaves_nothing(start, pieces):
    api = await start(upload_seconds=0.3)
    stream = api.stub.UploadSource()
    for _ in range(pieces):
        await stream.write(pb.UploadSourceRequest(base_url=BASE_URL, content=b"x"))

    assert await refusal(stream) == ("DEADLINE_EXCEEDED", "UPLOAD_STALLED")
    await until(lambda: not list(api.service.scratch.iterdir()))
    assert (await api.ingest(NOTICE)).state == Job.SUCCEEDED


@pytest.mark.parametrize("path", ["/console/files", "/api/v1/webhooks/lectures/ingest"])
async def test_a_stalled_http_body_is_answered_and_its_connection_closed(start, path):
    installation = {"base_url": BASE_URL, "secret": "secret", "pull": False}
    settings = {"console": True} if "console" in path else {"artemis": [installation]}
    api = await start(upload_seconds=0.3, http_port=0, **settings)
    host = api.http_address.removeprefix("http://")
    reader, writer = await asyncio.open_connection(*host.split(":"))
    headers = f"Host: {host}\r\nOrigin: http://{host}\r\nAuthorization: secret\r\nContent-Length: 999"
    writer.write(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\nsome".encode())

    assert (await asyncio.wait_for(reader.read(), 30)).startswith(b"HTTP/1.1 408")
    assert list(api.service.scratch.iterdir()) == []
    writer.close()
