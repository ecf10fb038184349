"""Users' files by tenant and content hash, in a folder or on S3."""

import hashlib
import os
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Source
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger
from ingest_service.settings import MIB, Settings
from ingest_service.tasks import blocking

if TYPE_CHECKING:
    from obstore import GetOptions

FORMAT_FOLDER = "v1"
RETRY_SECONDS = 15  # for a store that does not answer


class Blobs:
    def __init__(self, settings: Settings, ledger: Ledger, scratch: Path) -> None:
        location = settings.blobs_url or str(settings.data / "blobs")
        self._ledger = ledger
        self._scratch = scratch
        self._max_mib = settings.max_source_mib
        self._folder = None if "://" in location else Path(location).resolve()
        with _store_errors():
            self._store = (
                LocalStore(self._folder, mkdir=True)
                if self._folder
                else from_url(location, retry_config={"retry_timeout": timedelta(seconds=RETRY_SECONDS)})
            )

    async def identity(self) -> str:
        """Return a random name, by which replicas can tell that they share this store."""
        with _store_errors():
            try:
                found = await obstore.get_async(self._store, "identity")
            except FileNotFoundError:
                with suppress(obstore.exceptions.AlreadyExistsError):
                    name = uuid.uuid4().hex.encode()
                    await obstore.put_async(self._store, "identity", name, mode="create")
                found = await obstore.get_async(self._store, "identity")
            return bytes(await found.bytes_async()).decode()

    async def put(self, tenant: str, pieces: AsyncIterable[bytes]) -> tuple[str, int]:
        """Store a file. Return its hash and size."""
        digest = hashlib.sha256()
        size = 0

        def append(file: IO[bytes], piece: bytes) -> None:
            digest.update(piece)
            file.write(piece)
            file.flush()

        with _store_errors(), NamedTemporaryFile(dir=self._scratch) as file:
            async for piece in pieces:
                size += len(piece)
                self.check_size(size)
                await blocking(append, file, piece)
            key = artifacts.key_for(tenant, digest.hexdigest())
            # A fresh name each time, so that removing an expired copy cannot hit this one.
            name = f"{FORMAT_FOLDER}/{uuid.uuid4().hex}"
            if await self._ledger.write(artifacts.begin_upload, key, name):
                await obstore.put_async(self._store, name, Path(file.name), max_concurrency=4)
                if self._folder:
                    await blocking(_flush_to_disk, self._folder / name)
                await self._ledger.write(artifacts.finish_upload, key, name)
        return digest.hexdigest(), size

    def check_size(self, size: int) -> None:
        if size > self._max_mib * MIB:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"The file is larger than the limit of {self._max_mib} MiB. Compress or split it, "
                "or raise LECTURE_INGEST_MAX_SOURCE_MIB.",
            )

    @asynccontextmanager
    async def local_file(self, tenant: str, source: Source) -> AsyncIterator[Path]:
        """Yield a path at which the stored file can be read for as long as the block lasts."""
        name = await self._ledger.read(artifacts.blob_name, artifacts.key_for(tenant, source.sha256))
        if name is None:
            raise missing(source.name)
        async with self._local(name) as path:
            yield path

    async def unnamed_hashes(self, tenant: str, job_id: str, named: Collection[str]) -> AsyncIterator[str]:
        """Yield the hashes of a job's files other than `named`: those that it fetched from links."""
        known = {artifacts.key_for(tenant, sha256) for sha256 in named}
        for key, name in await self._ledger.read(artifacts.blobs_of, job_id):
            if key not in known:
                async with self._local(name) as path:
                    with _store_errors():
                        sha256 = await blocking(_hash_of, path)
                yield sha256

    @asynccontextmanager
    async def _local(self, name: str) -> AsyncIterator[Path]:
        if self._folder:
            yield self._folder / name
            return
        with NamedTemporaryFile(dir=self._scratch) as file:
            with _store_errors():
                await self._download(name, file)
                file.flush()
            yield Path(file.name)

    async def _download(self, name: str, file: IO[bytes]) -> None:
        """Fetch an object, and resume after each timeout or break for as long as data keeps coming.

        The client allows one request 30 s, and itself resumes only within `RETRY_SECONDS` of its start.
        """
        while True:
            offset = file.tell()
            try:
                rest: GetOptions = {"range": {"offset": offset}} if offset else {}
                answer = await obstore.get_async(self._store, name, options=rest)
                async for piece in answer.stream(min_chunk_size=MIB):
                    await blocking(file.write, piece)
                return
            except (OSError, BaseError):
                if file.tell() == offset:
                    raise

    async def remove_abandoned(self) -> None:
        for name in await self._ledger.read(artifacts.abandoned_blobs):
            with _store_errors(), suppress(FileNotFoundError):
                await obstore.delete_async(self._store, name)
            await self._ledger.write(artifacts.forget_blob, name)


def missing(name: str) -> IngestError:
    return IngestError(Reason.SOURCE_NOT_FOUND, f"{name} is not stored for this base URL. Upload it again.")


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush_to_disk(path: Path) -> None:
    for entry in (path, path.parent):
        descriptor = os.open(entry, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _store_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        cause = str(error).partition("\n")[0]
        raise IngestError(
            Reason.BLOB_STORE_UNAVAILABLE,
            f"The file store failed ({cause}). Check its space and connection, then try again.",
        ) from error
