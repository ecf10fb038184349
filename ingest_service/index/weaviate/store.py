"""The index in Weaviate."""

import itertools
import os
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import weaviate
from weaviate.classes.init import AdditionalConfig, Auth, Proxies
from weaviate.classes.query import Filter
from weaviate.exceptions import UnexpectedStatusCodeError

from ingest_service.domain.errors import IngestError, Reason, refuse_newer
from ingest_service.domain.lecture import PassageKind
from ingest_service.domain.unit import UnitKey, is_tenant
from ingest_service.index.base import Index, Place, Publication, Query, Row, positions_of, row_id
from ingest_service.index.weaviate import objects, schema
from ingest_service.index.weaviate.collection import Collection, equal_to, together, translated
from ingest_service.index.weaviate.schema import CHUNKS, FACTS, FAQS, SPEECH, UNITS
from ingest_service.ledger.locks import Permit
from ingest_service.tasks import blocking

FORMAT = 1
LARGEST_ID = 2**53 - 1  # a batch carries its numbers as floats
COLLECTION_OF = {
    PassageKind.SLIDE: CHUNKS,
    PassageKind.DESCRIPTION: CHUNKS,
    PassageKind.SPEECH: SPEECH,
    PassageKind.FAQ: FAQS,
}


class WeaviateIndex(Index):
    def __init__(self, url: str, grpc_url: str, api_key: str | None = None) -> None:
        # Unless told to read the environment, the HTTP client trusts only the public authorities.
        has_own_authority = url.startswith("https://") and "SSL_CERT_FILE" in os.environ
        self._client = weaviate.use_async_with_custom(
            *_address(url),
            *_address(grpc_url),
            auth_credentials=Auth.api_key(api_key) if api_key else None,
            additional_config=AdditionalConfig(trust_env=has_own_authority, proxies=Proxies()),
            skip_init_checks=True,  # one of them asks PyPI for the client's latest version
        )
        self.collections: dict[str, Collection] = {}

    async def open(self) -> None:
        async with translated():
            await self._client.connect()
        for name in schema.PROPERTIES:
            async with translated(Reason.VECTOR_STORE_WRITE_FAILED):
                vector_name = await schema.ensure(self._client, name)
            self.collections[name] = Collection(self._client, name, vector_name)
        refuse_newer("Weaviate index", int(await self.fact("format", str(FORMAT)) or 0), FORMAT)

    async def close(self) -> None:
        await self._client.close()

    async def fact(self, name: str, default: str | None = None) -> str | None:
        facts, id = self.collections[FACTS], str(uuid.uuid5(uuid.NAMESPACE_OID, name))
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
        listings = await together(self.rows_in(name, unit, "ingest_publication") for name in names)
        return [
            Row(id, name, properties.get("ingest_publication"), is_unit_row=name == UNITS)
            for name, listing in zip(names, listings, strict=True)
            for id, properties in listing.items()
        ]

    def expected_ids(self, publication: Publication) -> set[str]:
        return {item.id for item in objects.content_objects(publication)}

    async def write(self, permit: Permit, publication: Publication) -> None:
        if max(objects.identity(publication.unit).values()) > LARGEST_ID:
            raise IngestError(Reason.LIMIT_EXCEEDED, f"Weaviate stores ids exactly only up to {LARGEST_ID}.")
        items = await blocking(lambda: list(objects.content_objects(publication)))
        await together(
            collection.insert(permit, [item for item in items if item.collection == name])
            for name, collection in self.collections.items()
        )

    async def delete(self, permit: Permit, rows: Sequence[Row]) -> None:
        await together(
            collection.delete(permit, [row.id for row in rows if row.table == name])
            for name, collection in self.collections.items()
        )

    async def nearest(self, query: Query) -> dict[Place, float]:
        readable = Filter.by_property("ingest_publication").contains_any(list(query.publications))
        kinds = query.filter.kinds or list(COLLECTION_OF)
        readable &= Filter.by_property("ingest_kind").contains_any([kind.value for kind in kinds])
        if query.filter.pages:
            readable &= Filter.by_property("ingest_page").contains_any(list(query.filter.pages))
        if hidden := [row_id(id, at) for id, positions in query.hidden.items() for at in positions]:
            readable &= Filter.by_id().contains_none(hidden)
        searches = [(readable, query.limit)]
        if also := [row_id(*place) for place in query.also if place[0] in query.publications]:
            searches.append((Filter.by_id().contains_any(also), len(also)))
        faq_or_not = {unit.is_faq for unit in query.publications.values()}
        names = {COLLECTION_OF[kind] for kind in kinds if (kind is PassageKind.FAQ) in faq_or_not}
        answers = await together(
            self.collections[name].nearest(query.vector, *search) for name in names for search in searches
        )
        cosines: dict[str, dict[str, float]] = defaultdict(dict)
        for row, cosine in itertools.chain(*answers):
            cosines[row.properties["ingest_publication"]][str(row.uuid)] = cosine
        return {
            (publication, position): own[id]
            for publication, own in cosines.items()
            for id, position in positions_of(publication, own).items()
        }

    async def rows_in(self, name: str, unit: UnitKey, *properties: str) -> dict[str, Mapping[str, Any]]:
        """Return the unit's rows in one collection, by id."""
        matching = equal_to(objects.identity(unit))  # a filter on `base_url` would match its words alone
        rows = await self.collections[name].all(matching, ["base_url", *properties])
        return {
            id: row
            for id, row in rows.items()
            # The oldest FAQ rows name no installation, and belong to whichever asks.
            if is_tenant(row.get("base_url"), unit.tenant) or (unit.is_faq and not row.get("base_url"))
        }


def _address(url: str) -> tuple[str, int, bool]:
    """Return a URL's host, its port, and whether it uses TLS."""
    parts = urlsplit(url)
    is_secure = parts.scheme == "https"
    return parts.hostname or url, parts.port or (443 if is_secure else 80), is_secure
