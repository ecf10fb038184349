"""Which slides are hidden, as decks come and go.

Callers name pages, but mean slides. So every statement is kept with the fingerprints of the deck that it
spoke of, and is carried from there to each later deck. Nothing here looks at the clock to decide, so a wrong
clock cannot make it forget.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ingest_service.domain.fingerprints import Comparison, Counterparts, Fingerprint
from ingest_service.domain.lecture import with_later_steps
from ingest_service.domain.unit import HiddenElsewhere, Visibility

Slides = dict[int, float]  # by page: hidden until then, or 0 if the caller has said that it is shown

MOST_NOTES = 20


@dataclass(frozen=True)
class Deck:
    id: str = ""  # its file's hash, or its job's id while that has only a link
    pages: list[Fingerprint] = field(default_factory=list)  # empty if it has none, or was not read


@dataclass(frozen=True)
class Remembered:
    """What was said of a deck that is not live: it was deleted or replaced, or is yet to be published."""

    deck: Deck
    slides: Slides
    were_missing: bool = False  # these slides were looked for in a later deck, and not found
    pages_named: int = 0  # a single update named all pages up to this one

    @property
    def hidden(self) -> Slides:
        """Return the hidden pages, with the overlay steps that follow them."""
        named = _hidden(self.slides)
        return named if self.were_missing else _with_later_steps(self.deck, named)


@dataclass(frozen=True)
class Move:
    """What became of a hidden page."""

    page: int
    until: float
    to: Counterparts


@dataclass(frozen=True)
class Hiding:
    live: Deck = field(default_factory=Deck)
    slides: Slides = field(default_factory=dict)  # of the live deck; without one, of the next
    others: list[Remembered] = field(default_factory=list)  # oldest first

    def updated(self, slides: Slides, has_content: bool) -> "Hiding":
        """Apply an update that arrives while no deck is on its way."""
        if self.live.pages:
            # A deck that was on its way never came. What it hid stays hidden, but it shows nothing.
            others = [replace(it, slides=_hidden(it.slides), pages_named=0) for it in self.others]
            gathered, _ = _carried(self.live, self.slides, others)
            missing = [] if _pages_named(slides) >= len(self.live.pages) else gathered.others
            return Hiding(self.live, gathered.slides | slides, missing)
        if has_content and self.others and not self.slides:  # a recording, whose deck was left out
            return self.updated_for(self.others[-1].deck, slides)
        return replace(self, slides=self.slides | slides)

    def updated_for(self, deck: Deck, slides: Slides) -> "Hiding":
        """Apply an update that speaks of a deck that is not live."""
        own, others, named = self.slides, self.others, _pages_named(slides)
        if not self.live.pages:  # this is the deck that earlier updates were waiting for
            own, slides = {}, own | slides
        if others and others[-1].deck.id == deck.id and not others[-1].were_missing:
            *others, last = others
            deck, slides = deck if deck.pages else last.deck, last.slides | slides
            named = max(named, last.pages_named)
        said = Remembered(deck, slides, pages_named=named)
        return Hiding(self.live, own, [*others, said] if slides else others)

    def without_deck(self) -> "Hiding":
        """Remember the live deck's hidden slides, since it is about to go."""
        if not self.live.pages:
            return self
        hidden = _hidden(self.slides)
        earlier, coming = ([it for it in self.others if it.were_missing is was] for was in (True, False))
        return Hiding(others=[*earlier, Remembered(self.live, hidden), *coming] if hidden else self.others)

    def replaced_by(self, deck: Deck, job_id: str) -> tuple["Hiding", list[Move]]:
        """Carry all that was said to the deck that a job publishes."""
        former = self.without_deck()
        if not deck.pages:
            return former, []
        others = [replace(it, deck=deck) if it.deck.id == job_id else it for it in former.others]
        return _carried(deck, {}, [*others, Remembered(deck, former.slides)])

    def visibility(self, release_at: float) -> Visibility:
        """Work out what readers must leave out of the live content."""
        withheld: Slides = {}
        elsewhere = []
        for other in self.others:
            pages, hidden = other.deck.pages, other.hidden
            for page, until in hidden.items():
                number = pages[page - 1].citation_number if page <= len(pages) else None
                elsewhere.append(HiddenElsewhere(page, number, until))
            if hidden and self.live.pages and not other.were_missing:
                every_page = dict.fromkeys(range(1, len(self.live.pages) + 1), max(hidden.values()))
                _hide(withheld, _hidden_by(_moves(other, self.live)) if pages else every_page)
        return Visibility(release_at, self.slides, withheld, elsewhere)


def notes_on(moves: Sequence[Move], now: float) -> list[str]:
    """Tell the uploader what became of the slides that are still hidden."""
    notes = list(dict.fromkeys(note for move in moves if move.until > now and (note := _note_on(move))))
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"There are {len(notes) - MOST_NOTES} more such changes to hidden slides."]
    return notes


def _note_on(move: Move) -> str:
    slide, pages = f"The hidden slide that was page {move.page}", sorted(move.to.pages)
    if not pages:
        return f"{slide} is not in this deck. If it comes back, it is hidden again."
    if move.to.is_found and len(pages) == 1:
        return "" if pages == [move.page] else f"{slide} is now page {pages[0]}, and stays hidden."
    named = f"pages {', '.join(map(str, pages))} are" if len(pages) > 1 else f"page {pages[0]} is"
    return f"{slide} cannot be told for certain, so {named} hidden. Check, and unhide what students may see."


def _carried(deck: Deck, slides: Slides, statements: Sequence[Remembered]) -> tuple[Hiding, list[Move]]:
    """Apply statements in order. One about this very deck overrides; the others can only hide more."""
    slides = dict(slides)
    missing: list[Remembered] = []
    moves: list[Move] = []
    for said in statements:
        if said.deck.id == deck.id != "" and not said.were_missing:
            slides |= said.slides
            moves = [it for it in moves if not (it.to.pages and it.to.pages <= said.slides.keys())]
            if said.pages_named >= len(deck.pages):
                missing, moves = [], []
            continue
        found = list(_moves(said, deck))
        _hide(slides, _hidden_by(found))
        # A page beyond the end of its deck can only have meant the next one.
        _hide(slides, {page: until for page, until in said.slides.items() if page > len(said.deck.pages)})
        moves += [move for move in found if move.to.pages or not said.were_missing]
        if lost := {move.page: move.until for move in found if not move.to.is_found}:
            missing.append(Remembered(said.deck, lost, were_missing=True))
    return Hiding(deck, slides, missing), moves


def _moves(said: Remembered, deck: Deck) -> Iterator[Move]:
    """Find each hidden page in another deck, and each later overlay step that is hidden with it."""
    hidden = {page: until for page, until in said.hidden.items() if page <= len(said.deck.pages)}
    if not hidden:
        return
    comparison = Comparison(said.deck.pages, deck.pages)
    followed: Slides = {}
    for page, until in sorted(hidden.items()):
        move = Move(page, until, comparison.counterparts(page, may_guess=not said.were_missing))
        is_named = said.slides.get(page) == until
        covered = {} if is_named else _with_later_steps(deck, followed)
        if is_named or any(covered.get(it, 0) < until for it in move.to.pages):
            _hide(followed, _hidden_by([move]))
            yield move


def _hidden_by(moves: Iterable[Move]) -> Slides:
    return {page: it.until for it in sorted(moves, key=lambda it: it.until) for page in it.to.pages}


def _hide(slides: Slides, more: Mapping[int, float]) -> None:
    slides |= {page: until for page, until in more.items() if until > slides.get(page, 0)}


def _hidden(slides: Slides) -> Slides:
    return {page: until for page, until in slides.items() if until}


def _with_later_steps(deck: Deck, slides: Slides) -> Slides:
    return slides | with_later_steps([page.slide for page in deck.pages], slides)


def _pages_named(slides: Slides) -> int:
    """Count the pages that an update names, from the first on and without a gap.

    A caller who names every page of a deck knows of no other hidden slide, so missing ones are forgotten.
    """
    return next(page for page in itertools.count(1) if page not in slides) - 1
