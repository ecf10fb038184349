"""Downloads from S3 that take longer than one request may."""

import random
from contextlib import closing

import pytest

from ingest_service import blobs
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Source
from ingest_service.jobs.admission import Inline
from ingest_service.ledger import migrations
from ingest_service.ledger.database import Ledger
from ingest_service.settings import MIB, Settings
from tests.support.api import BASE_URL
from tests.support.proxy import proxy_to

CONTENT = random.Random(0).randbytes(4 * MIB)


@pytest.fixture
async def proxy(s3, monkeypatch):
    async with proxy_to(s3.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
async def download(proxy, tmp_path, monkeypatch):
    """Stores a file, and fetches it as if the time in which the client resumes had already passed."""
    settings = Settings(blobs_url="s3://lectures/files")
    with closing(Ledger(f"sqlite:///{tmp_path}/ledger.db")) as ledger:
        await ledger.write(migrations.migrate)
        pieces = Inline(Source("talk"), CONTENT).pieces()
        sha256, _ = await blobs.Blobs(settings, ledger, tmp_path).put(BASE_URL, pieces)
        monkeypatch.setattr(blobs, "RETRY_SECONDS", 0)
        monkeypatch.setenv("AWS_TIMEOUT", "2s")

        async def download():
            store = blobs.Blobs(settings, ledger, tmp_path)
            async with store.local_file(BASE_URL, Source("talk", sha256)) as path:
                return path.read_bytes()

        yield download


@pytest.mark.parametrize("stalls", [True, False], ids=["timeout", "break"])
async def test_a_download_resumes_for_as_long_as_it_advances(proxy, download, stalls):
    proxy.answer_bytes, proxy.stalls, proxy.connections = 5 * MIB // 2, stalls, 0

    assert await download() == CONTENT
    assert proxy.connections > 1


async def test_a_download_that_no_longer_advances_fails(proxy, download):
    proxy.answer_bytes = 1000

    with pytest.raises(IngestError) as raised:
        await download()
    assert raised.value.reason is Reason.BLOB_STORE_UNAVAILABLE
