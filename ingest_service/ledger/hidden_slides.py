"""Reads and writes a unit's `Hiding`, which is spread over its settings, its content and a row here."""

from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from ingest_service.domain.fingerprints import fingerprints_of
from ingest_service.domain.hiding import Deck, Hiding, Remembered
from ingest_service.domain.unit import UnitKey, Visibility
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.tables import hidden_slides
from ingest_service.tasks import blocking


@dataclass(frozen=True)
class State:
    """All that a unit's hiding depends on. While two states are equal, so are their hidings."""

    live_job: str | None = None
    owner: str | None = None
    is_published: bool = False
    visibility: Visibility = field(default_factory=Visibility)
    other_decks: list[Remembered] = field(default_factory=list)
    foreign_deck: Deck = field(default_factory=Deck)

    @property
    def hides_nothing(self) -> bool:
        return not (self.other_decks or any(self.visibility.slides.values()))


def state_of(tx: Transaction, unit: UnitKey) -> State:
    if not (record := units.find(tx, unit)):
        return State()
    query = sa.select(hidden_slides.c.other_decks, hidden_slides.c.foreign_deck)
    stored = tx.execute(query.where(hidden_slides.c.unit_key == unit.key)).first() or ()
    return State(record.live_job, record.owner, record.is_published, record.settings.times, *stored)


async def load(ledger: Ledger, unit: UnitKey, state: State) -> Hiding:
    """Complete a state with the live deck's fingerprints. They take too long to make in a transaction."""
    deck = state.foreign_deck
    if state.live_job and (live := await ledger.read(units.live_lecture, unit)):
        job = await ledger.read(jobs.find, id=state.live_job)
        file = job.report.deck if job else None
        deck = Deck(file.sha256 if file else "", await blocking(fingerprints_of, live[1]))
    return Hiding(deck, state.visibility.slides, state.other_decks)


def save(tx: Transaction, unit: UnitKey, hiding: Hiding, visibility: Visibility, is_foreign: bool) -> None:
    """Store a hiding with the visibility that follows from it. `is_foreign` is about its live deck."""
    tx.execute(sa.delete(hidden_slides).where(hidden_slides.c.unit_key == unit.key))
    if hiding.others or is_foreign:
        row = {"other_decks": hiding.others, "foreign_deck": hiding.live if is_foreign else Deck()}
        tx.execute(sa.insert(hidden_slides), {"unit_key": unit.key, **row})
    settings = units.for_update(tx, unit).settings
    if visibility != settings.times:
        units.update_settings(tx, unit, replace(settings, visibility=visibility))
