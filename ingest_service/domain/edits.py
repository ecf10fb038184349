"""Changes that have their place in the ledger's order, and have yet to reach the index."""

from dataclasses import dataclass, field

from ingest_service.domain.lecture import Faq
from ingest_service.domain.unit import Metadata, UnitKey


@dataclass(frozen=True)
class FaqWrite:
    unit: UnitKey
    faq: Faq
    names: Metadata
    fingerprint: str
    ticket: int = 0  # its place in the order of arrival, so that a slow write cannot undo a later one
    is_local_only: bool = False


@dataclass(frozen=True)
class PendingEdit:
    """A deletion or an FAQ write. Applying it twice does no harm."""

    deleted: list[UnitKey] = field(default_factory=list)
    faq: FaqWrite | None = None
