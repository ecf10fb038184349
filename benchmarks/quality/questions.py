"""Whether search finds the page that answers a question, and admits it when none does."""

import json
import random
import re
from collections import Counter, defaultdict

from benchmarks.measure import Stopwatch, spread
from ingest_service.index.base import Query
from ingest_service.ledger import live_units
from tests.support.api import BASE_URL, unit

TOP, RARE_WORDS = 5, 100


async def run(serve, _, options):
    decks = {deck.name: number for number, deck in enumerate(sorted(options.corpus.glob("decks/*.pdf")), 1)}
    seconds = defaultdict(list)
    async with serve() as api:
        for name, number in decks.items():
            deck, names = (
                (options.corpus / "decks" / name).read_bytes(),
                {"unit_name": name.removesuffix(".pdf")},
            )
            await api.publish(await api.upload(deck), unit=unit(number), metadata=names)

        async def search(text, **fields):
            with Stopwatch() as watch:
                hits = (await api.search(text, limit=TOP, **fields)).hits
            seconds[bool(fields)].append(watch.seconds)
            return [(hit.unit_id, hit.page_number) for hit in hits], max([0, *(hit.score for hit in hits)])

        ways = {
            "Vectors alone": lambda text: _by_vectors(api.service, text),
            "With keywords": lambda text: search(text, skip_reranking=True),
            "Reranked": search,
        }
        for file in sorted(options.corpus.glob("*questions.jsonl")):
            questions = [json.loads(line) for line in file.read_text().splitlines()]
            print(file.name)
            for name, way in ways.items():
                print(f"  {name}: {await _figures(questions, decks, way)}")
        spread("A question without the reranker", seconds[True]), spread("With it", seconds[False])
        rare = await _rare_words(api, decks.values())
        first = [(await search(word))[0][:1] == [place] for word, place in rare]
        print(f"A rare word's only page is first: {sum(first)} of {len(rare)}")


async def _figures(questions, decks, search):
    right, asked = Counter(), Counter()
    for question in questions:
        places, best = await search(question["question"])
        found = [
            (unit, page) in {(decks.get(question["deck"]), it) for it in question["pages"]}
            for unit, page in places
        ]
        outcomes = {"first": any(found[:1]), f"top {TOP}": any(found)} if question["deck"] else {}
        if best is not None:
            name = "answerable and claimed" if question["deck"] else f"{question['kind']} and admitted"
            outcomes[name] = (best >= 0.5) == bool(question["deck"])
        right.update(outcomes)
        asked.update(outcomes.keys())
    return ", ".join(f"{name} {right[name]} of {count}" for name, count in asked.items())


async def _by_vectors(service, text):
    """As a program does that ranks the index's rows itself."""
    found = await service.ledger.read(live_units.in_courses, BASE_URL, ())
    units = {live.publication: live.unit for course in found for live in course}
    cosines = await service.index.nearest(Query((await service.embedder.embed_query(text)).values, units, 50))
    lectures, slides = await service.ledger.read(live_units.lectures, {id for id, _ in cosines}), {}
    for id, position in sorted(cosines, key=cosines.get, reverse=True):
        passage = lectures[id][0].passages[position]
        slides.setdefault((id, passage.first_step or passage.page), (units[id].unit_id, passage.page))
    return list(slides.values())[:TOP], None


async def _rare_words(api, numbers):
    """Long words that stand on one page, and whose first six letters no other word has."""
    places = defaultdict(set)
    for number in numbers:
        for page in (await api.unit(unit(number))).pages:
            for word in re.findall(r"(?<![\\\w])[^\W\d_]{8,}", page.text.lower()):
                places[word].add((number, page.page_number))
    stems = Counter(word[:6] for word in places)
    rare = sorted((word, *own) for word, own in places.items() if len(own) == 1 == stems[word[:6]])
    return random.Random(2).sample(rare, min(RARE_WORDS, len(rare)))
