"""The RPCs. Each checks its caller, converts, and calls the service."""

import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc.aio import AbortError

from ingest_service.api import requests, responses
from ingest_service.api.status import Context, abort
from ingest_service.blobs import Blobs
from ingest_service.catalog.pages import Pages
from ingest_service.catalog.units import UnitCatalog
from ingest_service.domain.errors import Failure, IngestError, Reason, internal
from ingest_service.domain.job import Job, State, Urgency
from ingest_service.jobs.admission import Admission
from ingest_service.jobs.edits import Edits
from ingest_service.jobs.records import JobRecords
from ingest_service.jobs.restoring import Restorer
from ingest_service.observe import metrics, traces
from ingest_service.search.searcher import Searcher
from ingest_service.security.access import Caller, RateLimiter, authorised
from ingest_service.settings import Credential
from ingest_service.uploads import steady
from lecture_ingest.v1 import ingest_pb2 as pb
from lecture_ingest.v1.ingest_pb2_grpc import IngestServiceServicer

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Servicer(IngestServiceServicer):
    credentials: Sequence[Credential]
    rates: RateLimiter
    upload_seconds: float
    admission: Admission
    blobs: Blobs
    records: JobRecords
    edits: Edits
    restorer: Restorer
    catalog: UnitCatalog
    pages: Pages
    searcher: Searcher

    async def IngestLecture(
        self, request: pb.IngestLectureRequest, context: Context
    ) -> AsyncIterator[pb.Job]:
        async with self._call("IngestLecture", context, request.unit.base_url) as tenant:
            job = await self._admit(request, Urgency.NOW)
            if job.ended_at is None:  # its id, before anything else can go wrong
                yield responses.job(job)
            async with aclosing(self.records.watch(tenant, job.id)) as changes:
                async for change in changes:
                    if change != job or change.is_over:
                        yield responses.job(job := change)
            await _abort_unless_succeeded(context, job)

    async def SubmitLecture(self, request: pb.SubmitLectureRequest, context: Context) -> pb.Job:
        async with self._call("SubmitLecture", context, request.lecture.unit.base_url):
            job = await self._admit(request.lecture, Urgency.BACKLOG if request.backlog else Urgency.FRESH)
            return responses.job(job)

    async def RereadUnit(self, request: pb.RereadUnitRequest, context: Context) -> pb.Job:
        async with self._call("RereadUnit", context, request.unit.base_url):
            password = requests.text("password", request.password, requests.MAX_PASSWORD)
            return responses.job(await self.admission.reread(requests.unit_key(request.unit), password))

    async def RestoreUnit(self, request: pb.RestoreUnitRequest, context: Context) -> pb.Job:
        async with self._call("RestoreUnit", context, request.unit.base_url):
            unit = requests.unit_key(request.unit)
            password = requests.text("password", request.password, requests.MAX_PASSWORD)
            return responses.job(await self.restorer.restore(unit, request.job_id, password))

    async def UploadSource(
        self, request_iterator: AsyncIterator[pb.UploadSourceRequest], context: Context
    ) -> pb.UploadSourceResponse:
        messages = steady(request_iterator, self.upload_seconds, lambda message: len(message.content))
        try:
            first = await anext(messages, pb.UploadSourceRequest())
        except IngestError as error:
            await abort(context, error.failure)

        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in messages:
                yield request.content

        async with self._call("UploadSource", context, first.base_url) as tenant:
            ticket = await self.admission.take_ticket()
            sha256, size = await self.blobs.put(tenant, pieces())
            return pb.UploadSourceResponse(sha256=sha256, size_bytes=size, ticket=ticket)

    async def GetJob(self, request: pb.GetJobRequest, context: Context) -> pb.Job:
        async with self._call("GetJob", context, request.base_url) as tenant:
            job = await self.records.get(tenant, request.id)
            return responses.job(job, await self.records.history(job))

    async def WatchJob(self, request: pb.WatchJobRequest, context: Context) -> AsyncIterator[pb.Job]:
        async with (
            self._call("WatchJob", context, request.base_url) as tenant,
            aclosing(self.records.watch(tenant, request.id)) as changes,
        ):
            async for job in changes:
                yield responses.job(job)

    async def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.ListJobsResponse:
        async with self._call("ListJobs", context, request.base_url):
            size = requests.count("page_size", request.page_size, default=50, most=500)
            found = await self.records.newest(requests.scope(request), request.page_token, size)
            return pb.ListJobsResponse(
                jobs=map(responses.job, found.entries), next_page_token=found.next_token
            )

    async def CancelJob(self, request: pb.CancelJobRequest, context: Context) -> pb.Job:
        async with self._call("CancelJob", context, request.base_url) as tenant:
            return responses.job(await self.records.cancel(tenant, request.id))

    async def GetUnit(self, request: pb.GetUnitRequest, context: Context) -> pb.Unit:
        async with self._reading_call("GetUnit", context, request.unit) as caller:
            unit = requests.unit_key(request.unit)
            if request.include_hidden:
                caller.require_writer()
            if caller.is_reader:
                record, lecture = await self.catalog.released(unit)
                readable = lecture.readable(record.settings.times, time.time())
                return responses.unit(responses.for_reader(record), readable)
            return responses.unit(*await self.catalog.get(unit, request.include_hidden))

    async def GetPage(self, request: pb.GetPageRequest, context: Context) -> pb.GetPageResponse:
        async with self._reading_call("GetPage", context, request.unit) as caller:
            unit = requests.unit_key(request.unit)
            view = await self.pages.get(unit, request.page_number, request.section, request.include_picture)
            return responses.page_view(view, request.include_neighbours, caller.is_reader)

    async def ListUnits(self, request: pb.ListUnitsRequest, context: Context) -> pb.ListUnitsResponse:
        async with self._reading_call("ListUnits", context, request) as caller:
            size = requests.count("page_size", request.page_size, default=50, most=500)
            scope, token = requests.scope(request), request.page_token
            if caller.is_reader:
                found = await self.catalog.released_page(scope, caller.courses, token, size)
                entries = [responses.entry(responses.for_reader(record)) for record in found.entries]
            else:
                found = await self.catalog.page(scope, token, size)
                entries = list(map(responses.entry, found.entries, await self.catalog.hashes(found.entries)))
            return pb.ListUnitsResponse(units=entries, next_page_token=found.next_token)

    async def DeleteUnit(self, request: pb.DeleteUnitRequest, context: Context) -> Empty:
        async with self._call("DeleteUnit", context, request.unit.base_url):
            await self.edits.delete(requests.unit_key(request.unit, any_lecture=True), request.purge)
            return Empty()

    async def UpdateUnitMetadata(
        self, request: pb.UpdateUnitMetadataRequest, context: Context
    ) -> pb.UnitSettings:
        async with self._call("UpdateUnitMetadata", context, request.unit.base_url):
            unit, names = requests.unit_key(request.unit), requests.metadata(request.metadata)
            record = await self.edits.rename(unit, names)
            return responses.settings(record, record.settings.times.pages)

    async def UpdateUnitVisibility(
        self, request: pb.UpdateUnitVisibilityRequest, context: Context
    ) -> pb.UnitSettings:
        async with self._call("UpdateUnitVisibility", context, request.unit.base_url):
            unit, change = requests.unit_key(request.unit), requests.visibility(request)
            record, outcome = await self.edits.change_visibility(unit, change)
            return responses.settings(record, outcome.spoken_of, outcome.notes)

    async def IngestFaq(self, request: pb.IngestFaqRequest, context: Context) -> Empty:
        async with self._call("IngestFaq", context, request.base_url):
            await self.edits.put_faq(requests.faq(request))
            return Empty()

    async def DeleteFaq(self, request: pb.DeleteFaqRequest, context: Context) -> Empty:
        async with self._call("DeleteFaq", context, request.base_url):
            await self.edits.delete(requests.faq_key(request))
            return Empty()

    async def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        async with self._reading_call("Search", context, request) as caller:
            found = await self.searcher.search(
                requests.where(request, caller.courses),
                requests.query(request),
                requests.count("limit", request.limit, default=10, most=100),
                requests.min_score(request),
                reranks=not request.skip_reranking,
            )
            return responses.search(found, caller.is_reader)

    async def _admit(self, request: pb.IngestLectureRequest, urgency: Urgency) -> Job:
        return await self.admission.admit(requests.order(request, urgency), requests.sources(request))

    @asynccontextmanager
    async def _call(self, method: str, context: Context, base_url: str) -> AsyncIterator[str]:
        """Admit only a caller who may write, and yield its tenant."""
        async with self._checked(method, context, base_url) as caller:
            caller.require_writer()
            yield caller.tenant

    @asynccontextmanager
    async def _reading_call(
        self, method: str, context: Context, place: pb.UnitKey | pb.SearchRequest | pb.ListUnitsRequest
    ) -> AsyncIterator[Caller]:
        """Admit a reader too. The block must keep from it what students may not see."""
        async with self._checked(method, context, place.base_url) as caller:
            caller.require_course(place.course_id)
            yield caller

    @asynccontextmanager
    async def _checked(self, method: str, context: Context, base_url: str) -> AsyncIterator[Caller]:
        """Check the caller's token and rate, and turn the block's errors into statuses."""
        headers = {name: value for name, value in context.invocation_metadata() or ()}  # noqa: C416
        try:
            with traces.call(method, str(headers.get(traces.HEADER, ""))):
                caller = authorised(self.credentials, str(headers.get("authorization", "")), base_url)
                await self.rates.count_call(caller.tenant)
                yield caller
        except IngestError as error:
            metrics.rejections.labels(error.reason).inc()
            await abort(context, error.failure)
        except AbortError:
            raise
        except Exception as error:
            logger.exception("A call failed")
            metrics.rejections.labels(Reason.INTERNAL).inc()
            await abort(context, internal(error))


async def _abort_unless_succeeded(context: Context, job: Job) -> None:
    if job.state is State.SUPERSEDED:
        message = f"Job {job.superseded_by} has newer content for this unit, and took its place."
        await abort(
            context,
            Failure(Reason.SUPERSEDED, message),
            job_id=job.id,
            superseded_by=job.superseded_by or "",
        )
    if job.state is State.CANCELLED:
        await abort(
            context,
            Failure(Reason.CANCELLED, "The job was cancelled, or its unit deleted."),
            job_id=job.id,
        )
    if job.failure:
        await abort(context, job.failure, job_id=job.id)
