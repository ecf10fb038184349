"""One Weaviate collection, with its silent limits and failures turned into whole answers or errors."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, TypeVar

import grpc
import httpx
import numpy as np
from weaviate import WeaviateAsyncClient
from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter, MetadataQuery
from weaviate.exceptions import UnexpectedStatusCodeError, WeaviateBaseError

from ingest_service.domain.errors import IndexRateLimited, IngestError, Reason
from ingest_service.index.weaviate.objects import Object
from ingest_service.ledger.locks import Permit

T = TypeVar("T")

# Without a limit a query returns ten rows; above 10,000 it fails, and a delete stops short.
PAGE_ROWS = 2000
WRITE_ROWS = 500
READ_SECONDS = 8
WRITE_SECONDS = 30
RESEND_SECONDS = 1
INDEXING_POLLS = 10
QUERY_LIMIT = "429 Too many requests"


@asynccontextmanager
async def translated(reason: Reason = Reason.INDEX_UNAVAILABLE) -> AsyncIterator[None]:
    """Turn the client's errors into ours, and cut short its minute of retries on a server that is down."""
    try:
        async with asyncio.timeout(READ_SECONDS if reason is Reason.INDEX_UNAVAILABLE else WRITE_SECONDS):
            yield
    except TimeoutError:
        raise _failure(reason, "no answer in time") from None
    except (WeaviateBaseError, httpx.HTTPError, grpc.RpcError) as error:  # the client wraps only some
        failure = _failure(reason, str(error) or type(error).__name__)
        if _is_rate_limit(error):
            raise IndexRateLimited(reason, failure.message) from error
        raise failure from error


def _failure(reason: Reason, cause: str) -> IngestError:
    cause = " ".join(cause.split())[:300]
    return IngestError(reason, f"Weaviate failed ({cause}). Check it, then try again.")


def _is_rate_limit(error: BaseException | None) -> bool:
    """Look for a rate limit's status in an error, and in those that the client wrapped in it."""
    if isinstance(error, UnexpectedStatusCodeError):
        return error.status_code == HTTPStatus.TOO_MANY_REQUESTS
    if isinstance(error, grpc.aio.AioRpcError):
        # Weaviate's own limit on queries has no status code, only this fixed text.
        return error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED or QUERY_LIMIT in (error.details() or "")
    return error is not None and _is_rate_limit(error.__context__)


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Run calls side by side. If one fails, wait for the others: a write that is cut off may land late."""
    results = []
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


def equal_to(values: Mapping[str, int]) -> Any:
    return Filter.all_of([Filter.by_property(name).equal(value) for name, value in values.items()])


class Collection:
    def __init__(self, client: WeaviateAsyncClient, name: str, vector_name: str | None) -> None:
        # Queries default to one replica, which can miss a finished write.
        self.raw = client.collections.use(name).with_consistency_level(ConsistencyLevel.QUORUM)
        self._vector_name = vector_name

    async def all(self, matching: Any, properties: Sequence[str]) -> dict[str, Mapping[str, Any]]:
        """Return all matching rows by id. A cursor takes no filter, so each page excludes those before."""
        listed: list[str] = []
        found: dict[str, Mapping[str, Any]] = {}
        while True:
            filters = matching & Filter.by_id().contains_none(listed) if listed else matching
            ids = list(await self._page(filters, []))
            # An interrupted write can leave ghosts: listed, but neither readable nor deletable by id.
            found |= await self._page(Filter.by_id().contains_any(ids), properties) if ids else {}
            listed += ids
            if len(ids) < PAGE_ROWS:
                return found

    async def _page(self, filters: Any, properties: Sequence[str]) -> dict[str, Mapping[str, Any]]:
        async with translated():
            page = await self.raw.query.fetch_objects(
                filters=filters, limit=PAGE_ROWS, return_properties=list(properties)
            )
        return {str(row.uuid): row.properties for row in page.objects}

    async def get(self, id: str) -> Mapping[str, Any] | None:
        async with translated():
            found = await self.raw.query.fetch_object_by_id(id)
        return found.properties if found else None

    async def sample(self, text_properties: Sequence[str], limit: int) -> list[tuple[str, bytes]]:
        async with translated():
            page = await self.raw.query.fetch_objects(limit=limit, include_vector=True)
        return [
            (text, np.array(next(iter(row.vector.values())), np.float32).tobytes())
            for row in page.objects
            # Iris joins an FAQ's question and answer in this way.
            if (text := " : ".join(str(row.properties.get(name) or "") for name in text_properties))
            and row.vector
        ]

    async def insert(self, permit: Permit, objects: Sequence[Object]) -> None:
        for start in range(0, len(objects), WRITE_ROWS):
            await self._insert_batch(permit, objects[start : start + WRITE_ROWS])

    async def _insert_batch(self, permit: Permit, objects: Sequence[Object]) -> None:
        batch: list[Any] = [
            DataObject(
                {name: value for name, value in item.properties.items() if value is not None},
                uuid=item.id,
                vector=self._vector(item.vector),
            )
            for item in objects
        ]
        permit.check()
        sent_at = time.monotonic()
        async with translated(Reason.VECTOR_STORE_WRITE_FAILED):
            result = await self.raw.data.insert_many(batch)
        for rejection in result.errors.values():  # these raise nothing by themselves
            raise _failure(Reason.VECTOR_STORE_WRITE_FAILED, rejection.message)
        # After a broken call the client waits a second and sends the batch again. Rows that the
        # first call had stored are then skipped, even if their vectors were never indexed.
        if time.monotonic() - sent_at >= RESEND_SECONDS:
            await self._require_indexed(objects)

    async def _require_indexed(self, objects: Sequence[Object]) -> None:
        these = Filter.by_id().contains_any([item.id for item in objects])
        for _ in range(INDEXING_POLLS):  # a server may index asynchronously
            if len(await self.nearest(objects[0].vector, these, len(objects))) == len(objects):
                return
            await asyncio.sleep(0.3)
        raise _failure(Reason.VECTOR_STORE_WRITE_FAILED, "rows were stored without their vectors")

    async def patch(self, permit: Permit, id: str, properties: Mapping[str, Any]) -> None:
        permit.check()
        async with translated(Reason.VECTOR_STORE_WRITE_FAILED):
            await self.raw.data.update(id, dict(properties))

    async def delete(self, permit: Permit, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE_ROWS):
            doomed = Filter.by_id().contains_any(ids[start : start + PAGE_ROWS])
            permit.check()
            async with translated(Reason.VECTOR_STORE_WRITE_FAILED):
                result = await self.raw.data.delete_many(doomed)
            if result.failed:  # this raises nothing by itself either
                raise _failure(Reason.VECTOR_STORE_WRITE_FAILED, f"{result.failed} rows were not deleted")

    async def nearest(self, vector: bytes, filters: Any, limit: int) -> list[tuple[Any, float]]:
        async with translated():
            found = await self.raw.query.near_vector(
                np.frombuffer(vector, np.float32).tolist(),
                target_vector=self._vector_name,
                filters=filters,
                limit=limit,
                return_properties=["ingest_publication"],
                return_metadata=MetadataQuery(distance=True),
            )
        return [(row, 1 - (row.metadata.distance or 0)) for row in found.objects]

    def _vector(self, vector: bytes) -> Any:
        values = np.frombuffer(vector, np.float32).tolist()
        return {self._vector_name: values} if self._vector_name else values
