"""The files that each version of a unit was made from, and the earlier versions that can be put back."""

from dataclasses import dataclass, replace

from ingest_service.blobs import Blobs
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.job import Job, Source
from ingest_service.domain.report import StoredFile
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import jobs, units, versions
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.read.probe import Kind, Probe
from ingest_service.read.sources import Reader
from ingest_service.read.stored import stored_files

JOBS_LOOKED_AT = 100


@dataclass(frozen=True)
class Version:
    job: Job
    kept_until: float


class Versions:
    def __init__(self, ledger: Ledger, blobs: Blobs, reader: Reader, grace_seconds: float) -> None:
        self._ledger = ledger
        self._blobs = blobs
        self._reader = reader
        self._grace_seconds = grace_seconds

    async def earlier(self, unit: UnitKey) -> list[Version]:
        """List the versions that differ from the live one and from each other, the latest first."""
        return await self._ledger.read(_earlier, unit, self._grace_seconds)

    async def units_with_earlier(self, tenant: str) -> set[str]:
        return await self._ledger.read(versions.units_with_any, tenant, self._grace_seconds)

    async def is_kept(self, job: Job) -> bool:
        return await self._ledger.read(versions.has_files, job.id, self._grace_seconds)

    async def files_of(self, job: Job) -> list[StoredFile]:
        """Return a job's files, without those that are lost, unreadable or yet to be fetched."""
        if job.report.files:
            return job.report.files
        # It has not run, is a reread, or is from before ledger format 4.
        sources = [source for source in job.order.sources if source.sha256]
        if links := [source for source in job.order.sources if not source.sha256]:
            # No record says which link a file came from.
            link = replace(links[0], with_notes=all(it.with_notes for it in links))
            fetched = self._blobs.unnamed_hashes(job.unit.tenant, job.id, [it.sha256 for it in sources])
            sources += [replace(link, sha256=sha256) async for sha256 in fetched]
        files = stored_files([found for source in sources if (found := await self._probed(job, source))])
        if job.is_over and len(files) == len(job.order.sources):  # opening a recording on S3 is slow
            report = replace(job.report, files=files)
            await self._ledger.write(lambda tx: jobs.change(tx, job.id, report=report))
        return files

    async def _probed(self, job: Job, source: Source) -> tuple[Source, Probe] | None:
        tenant = job.unit.tenant
        if known := self._reader.known(tenant, source):
            return source, known
        try:
            async with self._blobs.local_file(tenant, source) as path:
                return source, (await self._reader.open(tenant, source, path)).probe
        except IngestError as error:
            if error.reason is Reason.PDF_PASSWORD_REQUIRED:
                return source, Probe(Kind.DECK, 0, "pdf", is_locked=True)
            if error.reason in (Reason.BLOB_STORE_UNAVAILABLE, Reason.LEDGER_UNAVAILABLE):
                raise
            return None


def source_for(file: StoredFile, password: str = "") -> Source:
    """Return the source by which a new job takes over a stored file."""
    return Source(
        file.name, file.sha256, password=password, with_notes=file.with_notes, film_sha256=file.film_sha256
    )


def _earlier(tx: Transaction, unit: UnitKey, grace_seconds: float) -> list[Version]:
    live = units.live_job(tx, unit)
    seen, found = [_content_of(jobs.get(tx, live))] if live else [], []
    for job_id, kept_until in versions.released(tx, unit, grace_seconds, JOBS_LOOKED_AT):
        job = jobs.get(tx, job_id)
        if not job.report.unchanged and (content := _content_of(job)) not in seen:
            seen.append(content)
            found.append(Version(job, kept_until))
    return found


def _content_of(job: Job) -> set[tuple[str, bool]]:
    files: list[StoredFile] | list[Source] = job.report.files or job.order.sources
    return {(file.sha256 or job.id, file.with_notes) for file in files}
