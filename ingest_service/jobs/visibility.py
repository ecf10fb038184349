"""Keeps a unit's hidden slides hidden through updates, uploads and deletes. The rules are in `Hiding`."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ingest_service.domain.fingerprints import fingerprints_of
from ingest_service.domain.hiding import Deck, Hiding, notes_on
from ingest_service.domain.job import Job, Order
from ingest_service.domain.lecture import Lecture
from ingest_service.domain.report import Report
from ingest_service.domain.unit import UnitKey, Visibility, VisibilityChange
from ingest_service.ledger import hidden_slides, jobs, secrets, units
from ingest_service.ledger.database import Ledger, Transaction
from ingest_service.ledger.hidden_slides import State
from ingest_service.ledger.locks import UnitLocks
from ingest_service.ledger.units import UnitRecord
from ingest_service.pipeline.decks import Decks
from ingest_service.tasks import blocking

T = TypeVar("T")

WITHOUT_PAGES = (
    "The unit has hidden slides, but its content has no pages. So a document is withheld as a whole, and "
    "speech unless its transcript names another slide."
)


@dataclass(frozen=True)
class Outcome:
    """A unit's new hiding, ready to be stored."""

    hiding: Hiding
    visibility: Visibility
    notes: list[str] = field(default_factory=list)  # for the caller
    spoken_of: dict[int, float] = field(default_factory=dict)  # the pages of the deck that an update meant


class _Changed(Exception):
    """The unit changed while its hiding was worked out."""


class HiddenSlides:
    def __init__(self, ledger: Ledger, locks: UnitLocks, decks: Decks) -> None:
        self._ledger = ledger
        self._locks = locks
        self._decks = decks

    async def update(self, unit: UnitKey, change: VisibilityChange) -> Outcome:
        """Record an update. It speaks of the deck that is on its way, if there is one."""
        outcomes = []

        async def plan(state: State) -> Outcome:
            hiding = await hidden_slides.load(self._ledger, unit, state)
            if change.shows_all:
                hiding = Hiding(hiding.live, dict.fromkeys(hiding.slides, 0))
            coming = await self._coming_deck(state, hiding, change)
            release_at = state.visibility.release_at if change.release_at is None else change.release_at
            outcomes.append(await blocking(_updated, hiding, coming, change, state.is_published, release_at))
            return outcomes[-1]

        def record_release(tx: Transaction, record: UnitRecord) -> None:
            if not record.settings.visibility:  # even "released" must override what a shared index says
                units.change(tx, unit, settings=replace(record.settings, visibility=Visibility()))
            units.check_soon(tx, unit)

        await self._transact(unit, plan, record_release)
        return outcomes[-1]

    async def accepting(self, order: Order, accept: Callable[[Transaction, UnitRecord], Job]) -> Job:
        """Run `accept` under the unit's lock. Updates that came before any content speak of this deck."""
        unit = order.unit

        async def plan(state: State) -> Outcome | None:
            if state.is_published or not (slides := state.visibility.slides):
                return None
            deck = await self._decks.among(unit.tenant, order.sources, with_pages=any(slides.values()))
            if not (deck and deck.id):
                return None
            return _outcome(Hiding(Deck(), slides, state.other_decks).updated_for(deck, {}), state)

        return await self._transact(unit, plan, accept, applies=lambda job: job.ended_at is None)

    async def deleting(self, unit: UnitKey, delete: Callable[[Transaction, UnitRecord], T]) -> T:
        """Run `delete` under the unit's lock, and remember the hidden slides for the next deck."""

        async def plan(state: State) -> Outcome | None:
            if not (state.is_published and (state.visibility.slides or state.foreign_deck.pages)):
                return None
            return _outcome((await hidden_slides.load(self._ledger, unit, state)).without_deck(), state)

        return await self._transact(unit, plan, delete)

    async def carried_to(self, job: Job, report: Report, lecture: Lecture | None) -> Outcome:
        """Carry the hiding to a job's content, or to the live one. The caller holds the unit's lock."""
        state = await self._ledger.read(hidden_slides.state_of, job.unit)
        if state.hides_nothing:
            return _outcome(Hiding(), state)
        hiding = await hidden_slides.load(self._ledger, job.unit, state)
        pages = await blocking(fingerprints_of, lecture) if lecture else hiding.live.pages
        deck = Deck(report.deck.sha256 if report.deck else "", pages)
        hiding, moves = await blocking(hiding.replaced_by, deck, job.id)
        outcome = _outcome(hiding, state)
        return replace(outcome, notes=notes_on(moves, time.time()) + _notes_without_pages(outcome))

    async def _coming_deck(self, state: State, hiding: Hiding, change: VisibilityChange) -> Deck | None:
        """Return the deck of the unit's unfinished job, unless it has none or that is the live one."""
        if not state.owner or not change.slides:
            return None
        job = await self._ledger.read(lambda tx: secrets.restore(tx, jobs.get(tx, state.owner or "")))
        if job.order.is_reread:
            return None
        sources = job.order.sources
        if fetched := job.report.deck:
            sources = [replace(it, sha256=fetched.sha256, url="") if it.url else it for it in sources]
        hides = any(change.slides.values()) or (not hiding.live.pages and any(hiding.slides.values()))
        deck = await self._decks.among(job.unit.tenant, sources, with_pages=hides)
        if deck and not deck.id:
            return Deck(job.id)
        return deck if deck and deck.id != hiding.live.id else None

    async def _transact(
        self,
        unit: UnitKey,
        plan: Callable[[State], Awaitable[Outcome | None]],
        change: Callable[[Transaction, UnitRecord], T],
        applies: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """Store what `plan` works out in one transaction with `change`. Start again if the unit changed."""

        async def attempt() -> T:
            state = await self._ledger.read(hidden_slides.state_of, unit)
            outcome = await plan(state)

            def commit(tx: Transaction, record: UnitRecord) -> T:
                if hidden_slides.state_of(tx, unit) != state:
                    raise _Changed
                result = change(tx, record)
                if outcome and applies(result):
                    is_foreign = not state.live_job and bool(outcome.hiding.live.pages)
                    hidden_slides.save(tx, unit, outcome.hiding, outcome.visibility, is_foreign)
                return result

            return await self._locks.transact(unit, commit)

        while True:
            with suppress(_Changed):
                return await attempt()


def _outcome(hiding: Hiding, state: State) -> Outcome:
    return Outcome(hiding, hiding.visibility(state.visibility.release_at))


def _updated(
    hiding: Hiding, coming: Deck | None, change: VisibilityChange, has_content: bool, release_at: float
) -> Outcome:
    if coming:
        hiding = hiding.updated_for(coming, change.slides)
    elif change.slides:
        hiding = hiding.updated(change.slides, has_content)
    outcome = Outcome(hiding, hiding.visibility(release_at), spoken_of=hiding.slides)
    if hiding.others and (coming or not (hiding.live.pages or hiding.slides)):
        outcome = replace(outcome, spoken_of=hiding.others[-1].slides)
    notes = _notes_without_pages(outcome) if has_content else []
    if coming and has_content:
        notes.append("These are pages of the upload under way. Nothing is unhidden until it succeeds.")
    count = len((coming or hiding.live).pages)
    if count and any(until and page > count for page, until in change.slides.items()):
        notes.append(f"The deck has only {count} pages. Later ones are hidden once a deck has them.")
    return replace(outcome, notes=notes)


def _notes_without_pages(outcome: Outcome) -> list[str]:
    times = [*outcome.visibility.slides.values(), *(it.until for it in outcome.visibility.elsewhere)]
    return [WITHOUT_PAGES] if not outcome.hiding.live.pages and max(times, default=0) > time.time() else []
