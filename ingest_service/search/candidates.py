"""Finds the best passages in exactly one version of each unit, and none that is hidden."""

import time
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field

from cachetools import LRUCache

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import Lecture, Passage
from ingest_service.domain.unit import UnitKey
from ingest_service.embedder import QueryVector
from ingest_service.index.base import Filter, Index, Place, Query
from ingest_service.ledger import live_units
from ingest_service.ledger.database import Ledger
from ingest_service.ledger.live_units import LiveUnit
from ingest_service.search import ranking
from ingest_service.search.blocks import Block
from ingest_service.search.keywords import KeywordIndex, Keywords
from ingest_service.search.ranking import Candidate
from ingest_service.tasks import blocking

CANDIDATES = 120  # of each kind. It is fixed, so that the order does not depend on the limit
TRIES = 50
REMEMBERED_PASSAGES = 50_000


@dataclass(frozen=True)
class Where:
    """Where to search. Each part, unless it is empty or 0, keeps only what it names."""

    tenant: str
    courses: Collection[int] = ()
    lecture_id: int = 0
    unit_ids: Collection[int] = ()
    filter: Filter = field(default_factory=Filter)

    def among(self, units: Mapping[str, LiveUnit]) -> dict[str, UnitKey]:
        """Return those of the courses' units that are to be searched, by publication."""
        found = {id: live.unit for id, live in units.items() if self.lecture_id in (0, live.unit.lecture_id)}
        if self.unit_ids:
            return {
                id: unit for id, unit in found.items() if not unit.is_faq and unit.unit_id in self.unit_ids
            }
        return found


@dataclass(frozen=True)
class Shortlist:
    candidates: list[Candidate]
    units: Mapping[str, LiveUnit]  # by publication
    lectures: Mapping[str, Lecture]
    rarities: Mapping[int, float]
    unknown_share: float

    def passage(self, candidate: Candidate) -> Passage:
        publication, position = candidate.place
        return self.lectures[publication].passages[position]

    def unit_name(self, candidate: Candidate) -> str:
        return self.units[candidate.place[0]].settings.names.unit_name


class Candidates:
    def __init__(self, ledger: Ledger, index: Index, cache_bytes: int) -> None:
        self._ledger = ledger
        self._index = index
        self._keywords = KeywordIndex(ledger, cache_bytes)
        self._lectures = LRUCache[str, Lecture](REMEMBERED_PASSAGES, _size)

    async def shortlist(self, where: Where, text: str, vector: QueryVector | None, count: int) -> Shortlist:
        """Return the best `count`. Units that are replaced or hidden meanwhile are searched again."""
        cosines: dict[Place, float] = {}
        keywords: Keywords | None = None
        released, done = await self._released(where), set[str]()
        for _ in range(TRIES):
            units = {live.publication: live for course in released for live in course}
            wanted, hidden = where.among(units), _hidden(units.values())
            blocks = [block for course in released for block in await self._keywords.blocks(course)]
            keywords, by_keyword = await blocking(
                _by_keyword, text, blocks, hidden, wanted.keys(), where.filter, keywords
            )
            pending = {id: unit for id, unit in wanted.items() if id not in done}
            if vector and pending:
                own = {id: positions for id, positions in hidden.items() if id in pending}
                query = Query(vector.values, pending, CANDIDATES, own, where.filter, by_keyword)
                cosines |= await self._index.nearest(query)
            best = _ranked(keywords, by_keyword, cosines, vector)[:count]
            lectures = await self._lectures_of({candidate.place[0] for candidate in best})
            # A publication that is still live had all its rows throughout.
            before, released = released, await self._released(where)
            changed = set() if released == before else _changed(units, released) & wanted.keys()
            is_whole = all(map(keywords.has, changed)) and all(it.place[0] in lectures for it in best)
            if is_whole and changed.isdisjoint(pending):
                return Shortlist(best, units, lectures, keywords.rarities, keywords.unknown_share)
            kept = {place: cosine for place, cosine in cosines.items() if place[0] not in changed}
            # If the changed units had crowded the others out, those are asked again too.
            done, cosines = wanted.keys() - changed if 2 * len(kept) >= len(cosines) else set(), kept
        raise IngestError(Reason.INDEX_UNAVAILABLE, "The units kept changing during the search. Try again.")

    async def _released(self, where: Where) -> list[Sequence[LiveUnit]]:
        """Return all released units by course: how rare a word is depends on no narrower scope."""
        courses, now = (
            await self._ledger.read(live_units.in_courses, where.tenant, where.courses),
            time.time(),
        )
        return [own for course in courses if (own := [live for live in course if live.release_at <= now])]

    async def _lectures_of(self, publications: Collection[str]) -> dict[str, Lecture]:
        lectures = {id: self._lectures[id] for id in publications if id in self._lectures}
        if missing := [id for id in publications if id not in lectures]:
            for id, (lecture, _) in (await self._ledger.read(live_units.lectures, missing)).items():
                lectures[id] = self._lectures[id] = lecture
        return lectures


def _size(lecture: Lecture) -> int:
    return min(len(lecture.passages), REMEMBERED_PASSAGES)


def _hidden(units: Collection[LiveUnit]) -> dict[str, list[int]]:
    now = time.time()
    return {
        live.publication: positions
        for live in units
        if live.concealed and (positions := [at for at, until in live.concealed.items() if until > now])
    }


def _changed(units: Mapping[str, LiveUnit], courses: Sequence[Sequence[LiveUnit]]) -> set[str]:
    """Return the publications that are no longer as they were."""
    now = {live.publication: live for course in courses for live in course}
    return {id for id, live in units.items() if now.get(id) is not live and now.get(id) != live}


def _by_keyword(
    text: str,
    blocks: list[Block],
    hidden: Mapping[str, list[int]],
    wanted: Set[str],
    filter: Filter,
    earlier: Keywords | None,
) -> tuple[Keywords, list[Place]]:
    keywords = Keywords(text, blocks, hidden, earlier)
    return keywords, keywords.best(wanted, filter, CANDIDATES)


def _ranked(
    keywords: Keywords, by_keyword: list[Place], cosines: Mapping[Place, float], vector: QueryVector | None
) -> list[Candidate]:
    background = vector.background if vector else 0
    least = min(cosines.values(), default=background)  # for a passage whose row is yet to be written
    candidates = []
    for place in {*by_keyword, *cosines}:
        if keywords.has(place[0]):
            score, slide = keywords.score_and_slide(place)
            evidence = ranking.evidence(cosines.get(place, least), background, score)
            candidates.append(Candidate(place, slide, evidence))
    return ranking.ordered(candidates)
