"""The index in Weaviate."""

import asyncio
import uuid
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

import weaviate
from weaviate.classes.init import Auth
from weaviate.classes.query import Filter
from weaviate.exceptions import UnexpectedStatusCodeError

from ingest_service.domain.errors import IngestError, Reason, refuse_newer
from ingest_service.domain.holdings import FaqRow, Holdings
from ingest_service.domain.unit import Scope, UnitKey, UnitSettings, is_tenant
from ingest_service.index.base import Index, Match, Matches, Publication, Query, Row
from ingest_service.index.weaviate import census, objects, schema
from ingest_service.index.weaviate.collection import Collection, equal_to, translated
from ingest_service.index.weaviate.schema import CHUNKS, FACTS, FAQS, SEGMENTS, SPEECH, UNITS
from ingest_service.ledger.locks import Permit
from ingest_service.tasks import blocking

T = TypeVar("T")

FORMAT = 1
LARGEST_ID = 2**53 - 1  # a batch carries its numbers as floats
SEARCHED_TEXT = {
    CHUNKS: ["page_text_content"],
    SPEECH: ["segment_text"],
    FAQS: ["question_title", "question_answer"],
}


class WeaviateIndex(Index):
    def __init__(self, url: str, grpc_port: int, api_key: str | None = None) -> None:
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        self._client = weaviate.use_async_with_custom(
            http_host=parts.hostname or url,
            http_port=parts.port or (443 if secure else 80),
            http_secure=secure,
            grpc_host=parts.hostname or url,
            grpc_port=grpc_port,
            grpc_secure=secure,
            auth_credentials=Auth.api_key(api_key) if api_key else None,
            skip_init_checks=True,  # one of them asks PyPI for the client's latest version
        )
        self._collections: dict[str, Collection] = {}

    async def open(self) -> None:
        async with translated():
            await self._client.connect()
        for name in schema.PROPERTIES:
            async with translated(Reason.VECTOR_STORE_WRITE_FAILED):
                vector_name = await schema.ensure(self._client, name)
            self._collections[name] = Collection(self._client, name, vector_name)
        refuse_newer("Weaviate index", int(await self.fact("format", str(FORMAT)) or 0), FORMAT)

    async def close(self) -> None:
        await self._client.close()

    async def fact(self, name: str, default: str | None = None) -> str | None:
        facts, id = self._collections[FACTS], str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        found = await facts.get(id)
        if found is None and default is not None:
            async with translated():
                try:
                    await facts.raw.data.insert({"name": name, "value": default}, uuid=id)
                except UnexpectedStatusCodeError:
                    if not await facts.raw.data.exists(id):
                        raise
            found = await facts.get(id)
        return found["value"] if found else None

    async def rows(self, unit: UnitKey) -> list[Row]:
        names = (FAQS,) if unit.is_faq else schema.LECTURE_COLLECTIONS
        listings = await _together(self._own(name, unit, "ingest_publication") for name in names)
        return [
            Row(id, name, properties.get("ingest_publication"), is_gate=name == UNITS)
            for name, listing in zip(names, listings, strict=True)
            for id, properties in listing.items()
        ]

    def expected_ids(self, publication: Publication) -> set[str]:
        return {item.id for item in objects.content_objects(publication)}

    async def write(self, permit: Permit, publication: Publication) -> None:
        if max(objects.identity(publication.unit).values()) > LARGEST_ID:
            raise IngestError(Reason.LIMIT_EXCEEDED, f"Weaviate stores ids exactly only up to {LARGEST_ID}.")
        items = await blocking(lambda: list(objects.content_objects(publication)))
        await _together(
            collection.insert(permit, [item for item in items if item.collection == name])
            for name, collection in self._collections.items()
        )

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None:
        await _together(
            collection.delete(permit, [row.id for row in rows if row.table == name])
            for name, collection in self._collections.items()
        )

    async def search(self, query: Query) -> Matches:
        readable = Filter.by_property("ingest_publication").contains_any(list(query.publications))
        readable &= Filter.by_property("ingest_kind").not_equal(objects.UNSEARCHED)
        if query.hidden_rows:
            readable &= Filter.by_id().contains_none(list(query.hidden_rows))
        kinds = {unit.is_faq for unit in query.publications.values()}
        names = [name for name in SEARCHED_TEXT if (name == FAQS) in kinds]
        by_meaning = [
            self._collections[name].nearest(query.vector, readable, query.limit)
            for name in names
            if query.vector
        ]
        by_keyword = [
            self._collections[name].with_keywords(query.text, SEARCHED_TEXT[name], readable, query.limit)
            for name in names
        ]
        found = await _together(by_meaning + by_keyword)
        return Matches(_matches(found[: len(by_meaning)]), _matches(found[len(by_meaning) :]))

    async def open_gate(self, permit: Permit, publication: Publication) -> None:
        if not publication.unit.is_faq:
            gate = objects.unit_object(publication)
            if _differences(await self._collections[UNITS].get(gate.id) or {}, gate.properties):
                await self._collections[UNITS].insert(permit, [gate])

    async def close_gates(self, permit: Permit, gates: Sequence[Row]) -> None:
        for gate in gates:
            await self._collections[UNITS].patch(permit, gate.id, {"release_date": objects.NEVER})

    async def inherited_settings(self, gate: Row) -> UnitSettings:
        return objects.settings_in(await self._collections[UNITS].get(gate.id) or {})

    async def amend(self, permit: Permit, settings: UnitSettings) -> None:
        unit, wanted = permit.unit, objects.settings_properties(settings)
        gates = await self._own(UNITS, unit, *wanted)
        outdated = [
            (name, id, until)
            for name in (CHUNKS, SEGMENTS)
            for id, row in (await self._own(name, unit, "page_number", "hidden_until")).items()
            if row.get("hidden_until")
            != (until := objects.date(settings.times.slides.get(row["page_number"], 0)))
        ]
        if outdated:
            await self.close_gates(permit, [Row(id, UNITS, None) for id in gates])
        for name, id, until in outdated:
            await self._collections[name].patch(permit, id, {"hidden_until": until})
        for id, gate in gates.items():
            if outdated or _differences(gate, wanted):
                await self._collections[UNITS].patch(permit, id, wanted)

    async def inherited_lectures(self, scope: Scope) -> set[int]:
        matching = equal_to({"course_id": scope.course_id, "lecture_unit_id": scope.unit_id})
        return {
            row["lecture_id"]
            for name in schema.LECTURE_COLLECTIONS
            for row in (await self._collections[name].all(matching, ["base_url", "lecture_id"])).values()
            if is_tenant(row.get("base_url"), scope.tenant) and row.get("lecture_id") is not None
        }

    async def holdings(self, scope: Scope) -> dict[int, Holdings]:
        ids = {"course_id": scope.course_id, "lecture_id": scope.lecture_id, "lecture_unit_id": scope.unit_id}
        matching = equal_to({name: id for name, id in ids.items() if id})
        listings = await _together(
            self._collections[name].all(matching, properties)
            for name, properties in census.PROPERTIES.items()
        )
        return await blocking(
            census.holdings_in, scope.tenant, dict(zip(census.PROPERTIES, listings, strict=True))
        )

    async def faq_rows(self, tenant: str) -> list[FaqRow]:
        everything = Filter.by_property("course_id").not_equal(0)
        return census.faq_rows_in(
            tenant, await self._collections[FAQS].all(everything, census.FAQ_PROPERTIES)
        )

    async def inherited_vectors(self, limit: int) -> list[tuple[str, bytes]]:
        samples = await _together(
            self._collections[name].sample(SEARCHED_TEXT[name], limit) for name in SEARCHED_TEXT
        )
        return [pair for sample in samples for pair in sample]

    async def _own(self, name: str, unit: UnitKey, *properties: str) -> dict[str, Mapping[str, Any]]:
        """The unit's rows. A filter on `base_url` would match any URL with the same words."""
        matching = equal_to(objects.identity(unit))
        rows = await self._collections[name].all(matching, ["base_url", *properties])
        return {
            id: row
            for id, row in rows.items()
            # The oldest FAQ rows name no installation, and belong to whichever asks.
            if is_tenant(row.get("base_url"), unit.tenant) or (unit.is_faq and not row.get("base_url"))
        }


def _differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    return [name for name, value in wanted.items() if (stored.get(name) or None) != (value or None)]


def _matches(answers: Iterable[list[tuple[Any, float]]]) -> list[Match]:
    return [
        Match(
            str(row.uuid),
            row.properties["ingest_publication"],
            objects.passage_in(row.properties),
            score,
        )
        for answer in answers
        for row, score in answer
    ]


async def _together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Wait for every call even if one fails: a write that is cut off may still land, later."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    results = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
