"""Users' files by tenant and content hash, in a folder or on S3."""

import hashlib
import logging
import os
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from ingest_service.domain.errors import IngestError, LedgerUnavailable, Reason
from ingest_service.domain.job import Source
from ingest_service.ledger import artifacts
from ingest_service.ledger.database import Ledger
from ingest_service.settings import MIB, Settings
from ingest_service.tasks import blocking

if TYPE_CHECKING:
    from obstore import GetOptions

logger = logging.getLogger(__name__)

FORMAT_FOLDER = "v1"
HASHED_AT_ONCE = 4 * MIB
RETRY_SECONDS = 15  # for a store that does not answer


class _Damaged(Exception):
    """A stored file is missing, or has another hash."""


class Blobs:
    def __init__(self, settings: Settings, ledger: Ledger, scratch: Path) -> None:
        location = settings.blobs_url or str(settings.data / "blobs")
        self._ledger = ledger
        self._scratch = scratch
        self._max_mib = settings.max_source_mib
        self._max_tenant_bytes = settings.max_tenant_bytes
        self._folder = None if "://" in location else Path(location).resolve()
        with _store_errors():
            self._store = (
                LocalStore(self._folder, mkdir=True)
                if self._folder
                else from_url(location, retry_config={"retry_timeout": timedelta(seconds=RETRY_SECONDS)})
            )

    async def identity(self) -> str:
        """Return a random name, by which replicas can tell that they share this store."""
        while (found := await self._identity_or_none()) is None:
            with _store_errors(), suppress(obstore.exceptions.AlreadyExistsError):
                await obstore.put_async(self._store, "identity", uuid.uuid4().hex.encode(), mode="create")
        return found

    async def _identity_or_none(self) -> str | None:
        with _store_errors(), suppress(FileNotFoundError):
            found = await obstore.get_async(self._store, "identity")
            return bytes(await found.bytes_async()).decode()
        return None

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
            sha256 = digest.hexdigest()
            key = artifacts.key_for(tenant, sha256)
            stored = await self._ledger.write(artifacts.renew_blob, key)
            if not (stored and await self._is_intact(stored, sha256)):
                await self._store_file(tenant, key, Path(file.name), size)
        return sha256, size

    async def _is_intact(self, name: str, sha256: str) -> bool:
        with suppress(_Damaged):
            async with self._verified(name, sha256):
                return True
        return False

    async def _store_file(self, tenant: str, key: str, path: Path, size: int) -> None:
        # A fresh name each time, so that removing an expired copy cannot hit this one.
        name = f"{FORMAT_FOLDER}/{uuid.uuid4().hex}"
        await self._ledger.write(artifacts.begin_upload, tenant, name, size, self._max_tenant_bytes)
        try:
            await obstore.put_async(self._store, name, path, max_concurrency=4)
            if self._folder:
                await blocking(_flush_to_disk, self._folder / name)
        except BaseException:
            with suppress(LedgerUnavailable):  # then it counts as the tenant's for a day
                await self._ledger.write(artifacts.abandon_blob, name)
            raise
        await self._ledger.write(artifacts.finish_upload, key, name)

    def check_size(self, size: int) -> None:
        if size > self._max_mib * MIB:
            raise IngestError(
                Reason.LIMIT_EXCEEDED,
                f"The file is larger than the limit of {self._max_mib} MiB. Compress or split it, "
                "or raise LECTURE_INGEST_MAX_SOURCE_MIB.",
            )

    @asynccontextmanager
    async def local_file(self, tenant: str, source: Source) -> AsyncIterator[Path]:
        """Yield a path at which the stored file can be read for as long as the block lasts.

        Its hash is checked first, so that a damaged copy is never read as the lecturer's words.
        """
        name = await self._name_of(tenant, source)
        try:
            async with self._verified(name, source.sha256) as path:
                yield path
        except _Damaged:
            message = f"The stored copy of {source.name} was damaged or lost. Upload it again."
            raise IngestError(Reason.SOURCE_NOT_FOUND, message) from None

    @asynccontextmanager
    async def _verified(self, name: str, sha256: str) -> AsyncIterator[Path]:
        """Yield a stored file. If it is not what it was, give it up, so that an upload can replace it."""
        async with AsyncExitStack() as stack:
            with _store_errors():
                try:
                    path = await stack.enter_async_context(self._local(name))
                    is_intact = await _hash_of(path) == sha256
                except FileNotFoundError:
                    is_intact = False
            if not is_intact:
                if await self._identity_or_none():  # or the whole store is away, as an unmounted disk is
                    logger.warning("The stored file %s is damaged or lost", name)
                    await self._ledger.write(artifacts.abandon_blob, name)
                raise _Damaged
            yield path

    async def size_of(self, tenant: str, source: Source) -> int:
        with _store_errors():
            return (await obstore.head_async(self._store, await self._name_of(tenant, source)))["size"]

    async def read(self, tenant: str, source: Source, start: int, end: int) -> AsyncIterator[bytes]:
        """Yield a range of a stored file, unchecked, with no copy on disk."""
        name = await self._name_of(tenant, source)
        for at in range(start, end, MIB):
            with _store_errors():
                piece = await obstore.get_range_async(self._store, name, start=at, end=min(at + MIB, end))
            yield bytes(piece)

    async def _name_of(self, tenant: str, source: Source) -> str:
        name = await self._ledger.read(artifacts.blob_name, artifacts.key_for(tenant, source.sha256))
        if name is None:
            raise missing(source.name)
        return name

    async def unnamed_hashes(self, tenant: str, job_id: str, named: Collection[str]) -> AsyncIterator[str]:
        """Yield the hashes of a job's files other than `named`: those that it fetched from links."""
        known = {artifacts.key_for(tenant, sha256) for sha256 in named}
        for key, name in await self._ledger.read(artifacts.blobs_of, job_id):
            if key not in known:
                with _store_errors():
                    async with self._local(name) as path:
                        sha256 = await _hash_of(path)
                yield sha256

    @asynccontextmanager
    async def _local(self, name: str) -> AsyncIterator[Path]:
        if self._folder:
            yield self._folder / name
            return
        with NamedTemporaryFile(dir=self._scratch) as file:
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

    async def measure_old_files(self) -> None:
        """Record the sizes that earlier releases did not, so that those files count for their tenants."""
        for name in await self._ledger.read(artifacts.unmeasured_blobs):
            size = 0
            with _store_errors(), suppress(FileNotFoundError):
                size = (await obstore.head_async(self._store, name))["size"]
            await self._ledger.write(artifacts.set_blob_size, name, size)

    async def remove_abandoned(self) -> None:
        for name in await self._ledger.read(artifacts.abandoned_blobs):
            with _store_errors(), suppress(FileNotFoundError):
                await obstore.delete_async(self._store, name)
            await self._ledger.write(artifacts.forget_blob, name)


def missing(name: str) -> IngestError:
    return IngestError(Reason.SOURCE_NOT_FOUND, f"{name} is not stored for this base URL. Upload it again.")


async def _hash_of(path: Path) -> str:
    """Hash a file piece by piece, so that a superseded job need not finish a large one."""
    digest = hashlib.sha256()
    with path.open("rb") as file:

        def add_piece() -> int:
            digest.update(piece := file.read(HASHED_AT_ONCE))
            return len(piece)

        while await blocking(add_piece) == HASHED_AT_ONCE:
            pass
    return digest.hexdigest()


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
