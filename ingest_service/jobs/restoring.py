"""Puts an earlier version of a unit back, as a new job with that version's files."""

from ingest_service.catalog.versions import Versions, source_for
from ingest_service.domain.errors import IngestError, Reason, invalid
from ingest_service.domain.job import Job, Order, Urgency
from ingest_service.domain.unit import Metadata, UnitKey, no_content
from ingest_service.jobs.admission import Admission
from ingest_service.jobs.records import JobRecords
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.units import UnitRecord


class Restorer:
    def __init__(self, ledger: Ledger, admission: Admission, records: JobRecords, versions: Versions) -> None:
        self._ledger = ledger
        self._admission = admission
        self._records = records
        self._versions = versions

    async def restore(self, unit: UnitKey, job_id: str = "", password: str = "") -> Job:
        """Queue the files of this job, or else of the version before the last upload or delete."""
        if not (record := await self._ledger.read(units.find, unit)):
            raise no_content(unit)
        ticket = await self._admission.take_ticket()
        old = await self._records.get(unit.tenant, job_id) if job_id else await self._previous(record)
        if old.unit.key != unit.key:
            raise invalid(f"Job {old.id} was for another unit.")
        files = await self._versions.files_of(old) if await self._versions.is_kept(old) else []
        if len(files) < len(old.order.sources):
            message = f"The files of job {old.id} are no longer stored, or cannot be read. Upload them again."
            raise IngestError(Reason.SOURCE_NOT_FOUND, message)
        order = Order(
            old.unit,
            urgency=Urgency.FRESH,
            ticket=ticket,
            fingerprint=old.order.fingerprint,
            metadata=Metadata() if record.settings.metadata else old.order.metadata,
            version=old.order.version,
            language=old.order.language,
            is_local_only=old.order.is_local_only or record.is_local_only,
        )
        return await self._admission.admit(order, [source_for(file, password) for file in files])

    async def _previous(self, record: UnitRecord) -> Job:
        if record.owner and record.live_job:
            coming = await self._ledger.read(jobs.get, record.owner)
            if not coming.order.is_reread:  # the upload to undo has not replaced anything yet
                return await self._ledger.read(jobs.get, record.live_job)
        if earlier := await self._versions.earlier(record.unit):
            return earlier[0].job
        raise IngestError(
            Reason.SOURCE_NOT_FOUND, "No earlier version of this unit is still stored. Upload it again."
        )
