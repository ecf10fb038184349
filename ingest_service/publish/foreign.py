"""Takes over the names and visibility of a unit that another program wrote. Nobody will send them again."""

from dataclasses import replace

from ingest_service.domain.fingerprints import fingerprints_of
from ingest_service.domain.hiding import Deck, Hiding
from ingest_service.domain.unit import UnitSettings
from ingest_service.index.base import Row
from ingest_service.index.shared import SharedIndex
from ingest_service.ledger import hidden_slides, units
from ingest_service.ledger.database import Transaction
from ingest_service.ledger.locks import Permit
from ingest_service.ledger.units import UnitRecord
from ingest_service.tasks import blocking


async def import_foreign_unit(
    shared: SharedIndex, permit: Permit, record: UnitRecord, unit_row: Row
) -> UnitRecord:
    """Import the unit's settings, and fingerprint its pages so that its hidden slides can be followed."""
    unit, ours = permit.unit, record.settings
    state = await permit.fenced(hidden_slides.state_of, unit)
    if record.imported and state.foreign_deck.pages:
        return record
    theirs = UnitSettings() if record.imported else await shared.foreign_settings(unit_row)
    deck = Deck("", await blocking(fingerprints_of, await shared.foreign_pages(unit)))
    if record.managed and deck.pages:  # it was deleted before we ever saw it
        remembered = Hiding(deck, theirs.times.slides, state.other_decks).without_deck()
        hiding = replace(remembered, slides=ours.times.slides)
    else:
        hiding = Hiding(deck, theirs.times.slides | ours.times.slides, state.other_decks)
    visibility = await blocking(hiding.visibility, (ours.visibility or theirs.times).release_at)

    def commit(tx: Transaction) -> UnitRecord:
        units.change(
            tx, unit, imported=True, settings=replace(ours, metadata=ours.metadata or theirs.metadata)
        )
        if not record.publication:  # or our own deck is live, with a hiding of its own
            hidden_slides.save(tx, unit, hiding, visibility, is_foreign=not record.managed)
        return units.for_update(tx, unit)

    return await permit.fenced(commit)
