"""Decides whether a request becomes its unit's owner."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ingest_service import blobs
from ingest_service.blobs import Blobs
from ingest_service.domain import paging
from ingest_service.domain.errors import IngestError, Reason, blamed_on, invalid
from ingest_service.domain.events import UploadAccepted
from ingest_service.domain.job import Job, Order, Replaced, Source, State, Urgency
from ingest_service.domain.report import Size
from ingest_service.domain.unit import Scope, UnitKey, no_content
from ingest_service.jobs.queue import Queue
from ingest_service.jobs.visibility import HiddenSlides
from ingest_service.ledger import artifacts, jobs, replicas, tickets, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.locks import UnitLocks
from ingest_service.ledger.units import UnitRecord
from ingest_service.observe import traces
from ingest_service.read.kinds import check_kinds, size_of
from ingest_service.read.links.addresses import parse_link, refuse_if_private
from ingest_service.read.sources import Reader
from ingest_service.settings import Settings
from ingest_service.tasks import KeyedLocks

OnCreated = Callable[[Transaction, Job], None]

RECENT_JOBS = 100
BAD_FILE = {
    Reason.SOURCE_EMPTY,
    Reason.SOURCE_UNSUPPORTED,
    Reason.SOURCE_FORBIDDEN,
    Reason.SOURCE_DAMAGED,
    Reason.NO_AUDIO_TRACK,
    Reason.NO_INGESTIBLE_CONTENT,
    Reason.PDF_DAMAGED,
    Reason.PDF_PASSWORD_REQUIRED,
    Reason.LIMIT_EXCEEDED,
}


@dataclass(frozen=True)
class Inline:
    """A source whose bytes came with the request."""

    source: Source  # without its hash
    content: bytes

    async def pieces(self) -> AsyncIterator[bytes]:
        yield self.content


class Admission:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        locks: UnitLocks,
        queue: Queue,
        blobs: Blobs,
        reader: Reader,
        hidden: HiddenSlides,
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._locks = locks
        self._queue = queue
        self._blobs = blobs
        self._reader = reader
        self._hidden = hidden
        # Checking a large file takes a while, and a later, smaller request must not overtake it.
        self.arrivals = KeyedLocks()

    async def take_ticket(self) -> int:
        """Give an upload that begins now its place in the order. Its job loses to any that begins later."""
        return await self._ledger.write(tickets.take)

    async def admit(
        self, order: Order, sources: Sequence[Source | Inline], on_created: OnCreated = lambda tx, job: None
    ) -> Job:
        """Accept a job and supersede the unit's previous one.

        A repeated request id returns the earlier job. A bad file, or an upload that was overtaken, gives
        a job that has ended. None of these supersedes anything.
        `on_created` runs in the transaction that creates a job.
        """
        async with self.arrivals[order.unit.key]:
            if order.request_id and (earlier := await self._ledger.read(_repeated, order)):
                return earlier
            stored = [await self._stored(order, source) for source in sources]
            order = replace(order, sources=stored, trace=traces.traceparent())
            try:
                size = await self._check_files(order)
            except IngestError as error:
                if error.reason not in BAD_FILE:
                    raise
                return await self._ledger.write(_record_bad_file, order, error, on_created)
            return await self._hidden.accepting(order, partial(self._accept, order, size, on_created))

    async def reread(self, unit: UnitKey, password: str = "") -> Job:
        """Queue a job that reads the unit's stored deck again. An unfinished job is returned instead."""
        async with self.arrivals[unit.key]:
            return await self._locks.transact(
                unit, partial(self._accept_reread, password, traces.traceparent())
            )

    async def _stored(self, order: Order, source: Source | Inline) -> Source:
        if isinstance(source, Inline):
            sha256, _ = await self._blobs.put(order.unit.tenant, source.pieces())
            return replace(source.source, sha256=sha256)
        if source.url:
            with blamed_on(source.name):
                parse_link(source.url)
        return source

    async def _check_files(self, order: Order) -> Size:
        """Open the stored files, see where the links point, and estimate the work."""
        tenant, probes = order.unit.tenant, []
        for source in (source for source in order.sources if source.url):
            with blamed_on(source.name):
                await refuse_if_private(parse_link(source.url), self._settings.allowed_hosts)
        for source in (source for source in order.sources if source.sha256):
            if not (probe := self._reader.known(tenant, source)):
                async with self._blobs.local_file(tenant, source) as path:
                    probe = (await self._reader.open(tenant, source, path)).probe
            probes.append((source, probe))
        links = len(order.sources) - len(probes)
        check_kinds(probes, is_all=not links)
        return size_of([probe for _, probe in probes], links)

    def _accept(
        self, order: Order, size: Size, on_created: OnCreated, tx: Transaction, record: UnitRecord
    ) -> Job:
        tx.serialise("admission")
        if earlier := _repeated(tx, order):
            return earlier
        if order.revision is not None and record.revision is not None and order.revision < record.revision:
            raise IngestError(
                Reason.STALE_REVISION,
                f"Revision {order.revision} is older than revision {record.revision}, which this unit "
                "has already accepted. Send the newer content, or a higher revision.",
            )
        if order.needs_unused_unit and (record.owner or record.is_published):
            raise IngestError(
                Reason.UNIT_IN_USE, "The unit has content or an unfinished job. Choose another."
            )
        if order.ticket > tickets.last(tx):
            raise invalid("This ticket was not given out by UploadSource. Upload the file again.")
        is_higher_revision = (
            None not in (order.revision, record.revision) and order.revision != record.revision
        )
        if 0 < order.ticket < record.ticket and not is_higher_revision:
            return _record_overtaken(tx, order, record, on_created)
        self._check_room(tx, record, order, size)
        tx.emit(UploadAccepted(order.unit))
        order = replace(order, ticket=order.ticket or tickets.take(tx), replaces=_replaced(tx, record))
        job = _create(tx, order, size, on_created)
        jobs.add_history(tx, job.id, f"accepted, superseding {record.owner}" if record.owner else "accepted")
        if record.owner:
            jobs.end(tx, record.owner, State.SUPERSEDED, superseded_by=job.id)
        revision = record.revision if order.revision is None else order.revision
        units.change(tx, order.unit, owner=job.id, owner_metadata=order.metadata, revision=revision)
        units.change(tx, order.unit, ticket=max(order.ticket, record.ticket))
        self._queue.add(tx, order.unit, order.urgency)
        return job

    def _accept_reread(self, password: str, trace: str, tx: Transaction, record: UnitRecord) -> Job:
        tx.serialise("admission")
        if record.owner:  # its content is newer, or it is a reread already
            return jobs.get(tx, record.owner)
        if not record.live_job:
            raise no_content(record.unit)
        live = jobs.get(tx, record.live_job)
        order = Order(
            record.unit,
            [replace(source, password=password) for source in live.order.sources],
            Urgency.BACKLOG,
            fingerprint=live.order.fingerprint,
            version=live.order.version,
            language=live.order.language,
            is_local_only=record.is_local_only,
            is_reread=True,
            trace=trace,
        )
        self._check_room(tx, record, order, size := Size(live.report.size.pages))
        job = jobs.create(tx, order, size)
        artifacts.inherit(tx, job.id, live.id)  # or the recording would expire with the job that brought it
        jobs.add_history(tx, job.id, f"accepted, to read the files of {live.id} again")
        units.change(tx, order.unit, owner=job.id)
        self._queue.add(tx, order.unit, order.urgency)
        return job

    def _check_room(self, tx: Transaction, record: UnitRecord, order: Order, size: Size) -> None:
        """Refuse the job if it needs a slot or a place in the queue, and there is none."""
        # A refusal would let older content be published. The new job takes the old one's slot or place.
        if record.owner or any(job.unit.key == order.unit.key for job in jobs.in_slots(tx)):
            return
        if order.urgency is not Urgency.NOW:
            if jobs.is_queue_full(tx, order.unit.tenant, self._settings.max_queued):
                raise IngestError(
                    Reason.QUEUE_FULL,
                    f"{self._settings.max_queued} jobs are waiting already. Try again later.",
                )
            return
        if replicas.free_slots(tx, self._settings.dead_seconds):
            return
        if size.is_long or len(replicas.with_free_extra_slot(tx)) <= jobs.count_promised_short(tx):
            slots = sum(replicas.alive(tx, self._settings.dead_seconds).values())
            busy = f"All {slots} slots are busy" if slots else "No worker is running"
            raise IngestError(
                Reason.AT_CAPACITY,
                f"{busy}. Try again shortly, or queue the job with SubmitLecture (--detach).",
            )


def _repeated(tx: Transaction, order: Order) -> Job | None:
    """Return the earlier job with the order's request id."""
    earlier = (
        jobs.find(tx, tenant=order.unit.tenant, request_id=order.request_id) if order.request_id else None
    )
    if earlier and earlier.unit.key != order.unit.key:
        raise IngestError(
            Reason.REQUEST_ID_REUSED, "This request_id was used for another unit. Send a new one."
        )
    return earlier


def _create(tx: Transaction, order: Order, size: Size, on_created: OnCreated) -> Job:
    job = jobs.create(tx, order, size)
    on_created(tx, job)
    for source in order.sources:
        for sha256 in filter(None, (source.sha256, source.film_sha256)):
            if not artifacts.use_blob(tx, job.id, artifacts.key_for(order.unit.tenant, sha256)):
                raise blobs.missing(source.name)
    return job


def _replaced(tx: Transaction, record: UnitRecord) -> list[Replaced]:
    """Describe the unit's live content and its unfinished upload."""
    found = [Replaced(record.live_job, record.source_names)] if record.live_job else []
    if record.owner and not (order := jobs.get(tx, record.owner).order).is_reread:
        found.append(Replaced(record.owner, [source.name for source in order.sources]))
    return found


def _record_overtaken(tx: Transaction, order: Order, record: UnitRecord, on_created: OnCreated) -> Job:
    """Record a job whose upload began before an upload or a delete that the unit has already accepted."""
    recent = jobs.newest(tx, Scope(order.unit.tenant, *order.unit.ids), paging.LARGEST, RECENT_JOBS)
    newer = next(
        (it.id for it in recent if it.order.ticket == record.ticket), record.owner or record.live_job
    )
    job = _create(tx, order, Size(), on_created)
    if newer:
        jobs.end(tx, job.id, State.SUPERSEDED, superseded_by=newer)
    else:
        jobs.end(tx, job.id, State.CANCELLED, why="because its unit was deleted during its upload")
    return jobs.get(tx, job.id)


def _record_bad_file(tx: Transaction, order: Order, error: IngestError, on_created: OnCreated) -> Job:
    units.for_update(tx, order.unit)
    tx.serialise("admission")
    if earlier := _repeated(tx, order):
        return earlier
    job = _create(tx, order, Size(), on_created)
    jobs.end(tx, job.id, State.FAILED, failure=error.failure)
    return jobs.get(tx, job.id)
