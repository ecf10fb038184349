"""A course, a 60-page deck, some speech, and what is known to be true of them."""

import json
from functools import cached_property

import pymupdf

from benchmarks.quality.speech import clips_in, joined
from ingest_service.demo import sample
from tests.support.media import RATE, pdf, recording, samples_of, scanned

PAGES = 60
PAUSES = [0.4, 0.7, 1, 2]  # a lecturer's, with little silence to skip
TALK = """Welcome to the lecture on database indexes. A tree stays flat because every node holds hundreds
of keys. So a lookup among a billion rows reads only four pages. Remember that each new index makes
writing slower."""


class Inputs:
    """From a corpus, or else generated, and then with less to say about quality."""

    def __init__(self, options, folder):
        corpus = self._corpus = options.corpus
        self._seed, self._minutes = options.seed, options.minutes
        self.folder = folder
        self.other_checkout = options.against and options.against.resolve()
        self.warm_up = scanned(pdf("warm", 1)), sample.TALK.read_bytes()
        self.deck, self.questions = self._deck() if corpus else (pdf("a", PAGES), [])
        files = sorted((corpus / "decks").glob("*.pdf")) if corpus else []
        self.decks = {file.stem: file.read_bytes() for file in files} or {"generated": scanned(self.deck)}
        self.all_questions = [
            question
            for file in (sorted(corpus.glob("*questions.jsonl")) if corpus else [])
            for question in map(json.loads, file.read_text().splitlines())
            if question.get("deck")
        ]

    def _deck(self):
        """The first deck by name that is long enough and has questions."""
        asked = [json.loads(line) for line in (self._corpus / "questions.jsonl").read_text().splitlines()]
        for name in sorted({question["deck"] for question in asked}):
            with pymupdf.open(self._corpus / "decks" / name) as deck:
                if len(deck) >= PAGES:
                    deck.select(range(PAGES))
                    own = [it for it in asked if it["deck"] == name and min(it["pages"]) <= PAGES]
                    return deck.tobytes(garbage=1), own
        raise SystemExit(f"No deck with questions has {PAGES} pages.")

    @cached_property
    def speech(self):
        """Its text and its samples, in the corpus's most common language."""
        clips = clips_in(self._corpus) if self._corpus else [("en", TALK, samples_of(sample.TALK))]
        languages = [clip[0] for clip in clips]
        clips = [clip for clip in clips if clip[0] == max(sorted(languages), key=languages.count)]
        chosen = []
        while sum(len(samples) for _, _, samples in chosen) < 60 * self._minutes * RATE:
            chosen.append(clips[len(chosen) % len(clips)])
        return joined(chosen, self._seed, PAUSES, quietest_db=12)

    @cached_property
    def recording(self):
        return recording(self.speech[1])

    def pictures(self, pixels, count):
        """JPEGs of the first pages that have figures."""
        with pymupdf.open(stream=self.deck) as deck:
            pages = [page for page in deck if has_figure(page)][:count]
            return [rendered(page, pixels) for page in pages]

    def texts(self):
        """The text layer of each page that has one, by its deck's file name and its number."""
        decks = self.decks if self._corpus else {"generated": self.deck}
        pages = ((name, page) for name, deck in decks.items() for page in pymupdf.open(stream=deck))
        return {(f"{name}.pdf", it.number + 1): text for name, it in pages if (text := it.get_text()[:1000])}


def has_figure(page):
    large = any(
        pymupdf.Rect(image["bbox"]).get_area() > 0.04 * page.rect.get_area()
        for image in page.get_image_info()
    )
    return large or len(page.get_cdrawings()) >= 8


def rendered(page, pixels):
    scale = pixels / max(page.rect.width, page.rect.height)
    return page.get_pixmap(matrix=pymupdf.Matrix(scale, scale)).pil_tobytes("JPEG", quality=90)
