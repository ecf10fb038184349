"""A client in the words of the tests."""

import asyncio
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import grpc
from google.rpc import error_details_pb2, status_pb2

from inference_sidecar.connection import CHANNEL_OPTIONS
from ingest_service.domain.unit import UnitKey
from lecture_ingest.v1 import ingest_pb2 as pb
from lecture_ingest.v1.ingest_pb2_grpc import IngestServiceStub

BASE_URL = "https://lms.example"
UNIT = UnitKey(BASE_URL, 1, 1, 1)
FAR_FUTURE = 4_000_000_000
Job = pb.Job
in_reaper = ContextVar("in_reaper", default=False)


def unit(number, base_url=BASE_URL):
    return UnitKey(base_url, 1, 1, number)


def key(of):
    return pb.UnitKey(
        base_url=of.base_url, course_id=of.course_id, lecture_id=of.lecture_id, unit_id=of.unit_id
    )


def request(*files, unit=UNIT, **fields):
    sources = [pb.Source(content=file) if isinstance(file, bytes) else file for file in files]
    return pb.IngestLectureRequest(unit=key(unit), sources=sources, **fields)


def detail(error, kind=error_details_pb2.ErrorInfo):
    status = status_pb2.Status.FromString(error.trailing_metadata().get("grpc-status-details-bin", b""))
    found = kind()
    return found if any(item.Unpack(found) for item in status.details) else None


async def refusal(call):
    """The code and reason with which a call fails."""
    try:
        answer = await call
    except grpc.aio.AioRpcError as error:
        return error.code().name, detail(error).reason
    raise AssertionError(f"The call was not refused: {answer}")


@dataclass
class Call:
    """An IngestLecture call whose job has been accepted."""

    stream: object
    messages: list
    error: object = None

    @property
    def id(self):
        return self.messages[0].id

    async def finished(self):
        try:
            while (message := await self.stream.read()) is not grpc.aio.EOF:
                self.messages.append(message)
        except grpc.aio.AioRpcError as error:
            self.error = error
        return self.messages[-1]


class Api:
    def __init__(self, address):
        self.address = address
        self.channel = grpc.aio.insecure_channel(
            address, [*CHANNEL_OPTIONS, ("grpc.use_local_subchannel_pool", 1)]
        )
        self.stub = IngestServiceStub(self.channel)

    async def start(self, *files, **fields):
        stream = self.stub.IngestLecture(request(*files, **fields))
        return Call(stream, [await stream.read()])

    async def ingest(self, *files, **fields):
        return await (await self.start(*files, **fields)).finished()

    async def publish(self, *files, **fields):
        job = await self.ingest(*files, **fields)
        assert job.state == Job.SUCCEEDED, job
        return job

    async def submit(self, *files, backlog=False, **fields):
        return await self.stub.SubmitLecture(
            pb.SubmitLectureRequest(lecture=request(*files, **fields), backlog=backlog)
        )

    async def upload(self, content, base_url=BASE_URL):
        pieces = [content[start : start + 2**20] for start in range(0, len(content), 2**20)]
        answer = await self.stub.UploadSource(
            pb.UploadSourceRequest(base_url=base_url, content=p) for p in pieces
        )
        return pb.Source(sha256=answer.sha256)

    async def job(self, id, base_url=BASE_URL):
        return await self.stub.GetJob(pb.GetJobRequest(base_url=base_url, id=id))

    async def jobs(self, base_url=BASE_URL, **fields):
        return await self.stub.ListJobs(pb.ListJobsRequest(base_url=base_url, **fields))

    async def ended(self, id, base_url=BASE_URL):
        return [job async for job in self.stub.WatchJob(pb.WatchJobRequest(base_url=base_url, id=id))][-1]

    async def cancel(self, id, base_url=BASE_URL):
        return await self.stub.CancelJob(pb.CancelJobRequest(base_url=base_url, id=id))

    async def unit(self, unit=UNIT, include_hidden=False):
        return await self.stub.GetUnit(pb.GetUnitRequest(unit=key(unit), include_hidden=include_hidden))

    async def delete(self, unit=UNIT, purge=False):
        await self.stub.DeleteUnit(pb.DeleteUnitRequest(unit=key(unit), purge=purge))

    async def rename(self, unit=UNIT, **names):
        return await self.stub.UpdateUnitMetadata(
            pb.UpdateUnitMetadataRequest(unit=key(unit), metadata=names)
        )

    async def hide(self, pages=(), until=FAR_FUTURE, release_at=0, unit=UNIT):
        slides = [{"page_number": page, "hidden_until": {"seconds": until}} for page in pages]
        update = pb.UpdateUnitVisibilityRequest(
            unit=key(unit), release_time={"seconds": release_at}, slides=slides
        )
        return await self.stub.UpdateUnitVisibility(update)

    async def faq(self, question, answer="yes", faq_id=1, base_url=BASE_URL):
        place = {"base_url": base_url, "course_id": 1, "faq_id": faq_id}
        await self.stub.IngestFaq(pb.IngestFaqRequest(**place, question=question, answer=answer))

    async def delete_faq(self, faq_id=1, base_url=BASE_URL):
        await self.stub.DeleteFaq(pb.DeleteFaqRequest(base_url=base_url, course_id=1, faq_id=faq_id))

    async def search(self, query="Topic", base_url=BASE_URL, limit=100, **scope):
        return await self.stub.Search(pb.SearchRequest(base_url=base_url, query=query, limit=limit, **scope))

    async def topics(self, unit=UNIT):
        """The names of the decks that a search of the unit finds."""
        hits = (await self.search(base_url=unit.base_url, unit_id=unit.unit_id)).hits
        return {hit.text.split()[1] for hit in hits if hit.page_number}


@asynccontextmanager
async def connected(address):
    api = Api(address)
    async with api.channel:
        yield api


class Gate:
    """Stops an async method on its next call, before or after it runs, until the test opens it.

    The reaper's calls pass. It makes the same ones as a job, at a time that depends on the machine's load.
    """

    def __init__(self, owner, name, after=False):
        self.reached, self._open = asyncio.Event(), asyncio.Event()
        original = getattr(owner, name)

        async def gated(*arguments, **options):
            if in_reaper.get():
                return await original(*arguments, **options)
            setattr(owner, name, original)
            result = await original(*arguments, **options) if after else None
            self.reached.set()
            await self._open.wait()
            return result if after else await original(*arguments, **options)

        setattr(owner, name, gated)

    def open(self):
        self._open.set()
