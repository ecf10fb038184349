"""Chooses the index that the settings ask for."""

from dataclasses import dataclass

from ingest_service.artemis.inventory import EmbeddedInventory
from ingest_service.index.base import Index
from ingest_service.index.inventory import Inventory
from ingest_service.index.shared import NotShared, SharedIndex
from ingest_service.index.sqlite import SqliteIndex
from ingest_service.ledger.database import Ledger
from ingest_service.settings import MIB, Settings

INDEX_FOLDER = "index"


@dataclass(frozen=True)
class IndexStore:
    """One store, through each of its three interfaces."""

    index: Index
    shared: SharedIndex
    inventory: Inventory


def index_store(settings: Settings, ledger: Ledger) -> IndexStore:
    if not settings.weaviate_url:
        embedded = SqliteIndex(settings.data.resolve() / INDEX_FOLDER, settings.search_cache_mib * MIB)
        return IndexStore(embedded, NotShared(), EmbeddedInventory(ledger, embedded))
    # Weaviate's client is slow to import.
    from ingest_service.index.weaviate.inventory import WeaviateInventory
    from ingest_service.index.weaviate.iris import SharedWithIris
    from ingest_service.index.weaviate.store import WeaviateIndex

    key = settings.weaviate_api_key and settings.weaviate_api_key.get_secret_value()
    weaviate = WeaviateIndex(settings.weaviate_url, settings.weaviate_grpc_address, key or None)
    return IndexStore(weaviate, SharedWithIris(weaviate), WeaviateInventory(weaviate))
