"""Finds the printed slide numbers: the numbers in a margin that keep their place and count up."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ingest_service.read.document.layout import FOOTER, Box, PageLayout

_WORD = r"(?:(?:slide|page|folie|seite|nr\.|no\.|p\.|s\.|#):?\s*)?"
_CHAPTER = r"(?:[0-9]{1,2}\s?[-.\u2013]\s?)??"  # "3-12" is the twelfth slide of chapter 3
_TOTAL = r"(?:\s*(?:/|\||of|von)\s*[0-9]{1,4}|\s*\([0-9]{1,4}\))?"
_NUMBER = rf"{_WORD}{_CHAPTER}(?P<number>[0-9]{{1,4}}){_TOTAL}"
_DASH = "\\-\u2013\u2014|\u00b7\u2022"
FORMS = {
    "alone": re.compile(rf"^[(\[{_DASH}]?\s*{_NUMBER}\s*[)\].{_DASH}]?$", re.IGNORECASE),
    "last": re.compile(rf"[\s{_DASH}]{{1,3}}{_NUMBER}$", re.IGNORECASE),
    "first": re.compile(rf"^{_NUMBER}[\s{_DASH}]+", re.IGNORECASE),
}
SIDE = 0.08
WIDE_FOOTER = 0.78  # of a printed article
SAME_HEIGHT, SAME_SIDE = 0.02, 0.06
PLACES_TRIED = 30
LONGEST_SKIP = 5


@dataclass(frozen=True)
class PrintedNumber:
    value: int
    page: int  # its position in the list of pages
    line: str
    box: Box
    form: str
    rest: str  # the line without the number


def printed_numbers(pages: Sequence[PageLayout]) -> dict[int, PrintedNumber]:
    """By position in `pages`. Pages that show no number are left out."""
    candidates = list(_candidates(pages))
    places = Counter(_place(candidate) for candidate in candidates)
    series = (_at(place, candidates) for place, _ in places.most_common(PLACES_TRIED))
    best = max(series, key=_evidence, default={})
    form = next((candidate.form for candidate in best.values()), None)
    slides = len(pages) - sum(a.value == b.value for a, b in pairwise(best.values()))  # overlays count once
    needed = max(1, slides // 10) if form == "alone" else max(2, slides // 4)
    if _evidence(best) < needed:
        best = {}
    # Some slide layouts put the number elsewhere. Take those that fit the sequence.
    strays = {
        candidate.page: candidate
        for candidate in candidates
        if candidate.form == "alone" and candidate.page not in best and _fits(candidate, best, len(pages))
    }
    return best | strays


def _candidates(pages: Sequence[PageLayout]) -> Iterator[PrintedNumber]:
    for position, page in enumerate(pages):
        lowest = max((line.box.top for line in page.lines), default=0)
        for line, box, _ in page.lines:
            text = line.strip("`$ ")  # a number may be set in the font of code or of formulas
            is_under_all = box.top == lowest > WIDE_FOOTER
            if not (box.in_margin or is_under_all or box.right < SIDE or box.left > 1 - SIDE):
                continue
            for form, pattern in FORMS.items():
                if (found := pattern.search(text)) and (form == "alone" or box.is_small_print):
                    rest = text[: found.start()] + text[found.end() :]
                    yield PrintedNumber(int(found["number"]), position, line, box, form, rest)
                    if form == "alone":
                        break


def _place(candidate: PrintedNumber) -> tuple[str, float, float]:
    box = candidate.box
    return (
        candidate.form,
        round(box.left if candidate.form == "first" else box.right, 2),
        round(box.top, 2),
    )


def _at(place: tuple[str, float, float], candidates: list[PrintedNumber]) -> dict[int, PrintedNumber]:
    def distance(candidate: PrintedNumber) -> float:
        form, x, y = _place(candidate)
        # The end of a footer moves with its text.
        sideways = abs(x - place[1]) / SAME_SIDE if form == "alone" else 0
        return max(sideways, abs(y - place[2]) / SAME_HEIGHT) if form == place[0] else 2

    near = sorted((candidate for candidate in candidates if distance(candidate) <= 1), key=distance)
    return dict(sorted({candidate.page: candidate for candidate in reversed(near)}.items()))


def _evidence(series: dict[int, PrintedNumber]) -> float:
    """Steps up count for it, steps back against it, and a constant such as "Lecture 6" not at all."""
    steps = [(b.value - a.value, b.page - a.page) for a, b in pairwise(series.values())]
    rises = sum(0 < step <= pages + LONGEST_SKIP for step, pages in steps)
    return rises - sum(step < 0 for step, _ in steps) / 2


def _fits(stray: PrintedNumber, series: dict[int, PrintedNumber], page_count: int) -> bool:
    if not series:  # a page or two show no sequence
        return page_count <= 2 and stray.value == stray.page + 1 and stray.box.top > FOOTER
    nearest = min(series.values(), key=lambda known: abs(known.page - stray.page))
    return stray.box.in_margin and stray.value - stray.page == nearest.value - nearest.page
