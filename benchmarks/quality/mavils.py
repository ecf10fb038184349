"""Alignment by meaning, on the real transcripts and the human-labelled truth of MaViLS.

MaViLS is by Katharina Anderer, Andreas Reich and Matthias Wölfel (Interspeech 2024).
"""

import json
import re
from collections import defaultdict
from itertools import pairwise

import numpy as np
import openpyxl

from tests.support.api import unit
from tests.support.film import page_at

LAST_SENTENCE_SECONDS = 5


def lectures(folder):
    """Each deck with its sentences: start, end, text and true page (-1 while none is on screen)."""

    def words(path):
        return {word.rstrip("s") for word in re.findall("[a-z]{2,}", path.stem.lower())} - {"mit"}

    decks = sorted((folder / "data/lectures").glob("*.pdf"))
    for truth in sorted((folder / "data/ground_truth_files").glob("ground_truth_*.xlsx")):
        deck = max(decks, key=lambda deck: len(words(deck) & words(truth)) / len(words(deck) | words(truth)))
        if "control" in truth.stem or not words(deck) & words(truth):
            continue
        header, *rows = openpyxl.load_workbook(truth).active.values
        at = header.index("Slidenumber")
        rows = [row[at - 1 : at + 2] for row in rows if None not in row[at - 1 : at + 2]]
        rows = sorted((float(start), int(page), str(text)) for start, page, text in rows)
        last = (rows[-1][0] + LAST_SENTENCE_SECONDS,)
        yield deck, [(start, after[0], text, page) for (start, page, text), after in pairwise([*rows, last])]


async def run(api, folder, groups=("held out", "known")):
    """Score every other lecture as held out. The method's constants were chosen on the known ones alone."""
    totals = defaultdict(list)
    for number, (deck, sentences) in enumerate(lectures(folder), 1):
        if (group := "known" if number % 2 else "held out") not in groups:
            continue
        spoken = [{"start": start, "end": end, "text": text} for start, end, text, _ in sentences]
        await api.publish(deck.read_bytes(), json.dumps({"segments": spoken}).encode(), unit=unit(number))
        stored = (await api.unit(unit(number))).transcript
        visits = [(it.page_number, after.start_seconds - it.start_seconds) for it, after in pairwise(stored)]
        starts, _, _, truth = map(np.array, zip(*sentences, strict=True))
        found = page_at([*visits, (stored[-1].page_number, 1)], starts - stored[0].start_seconds + 0.01)
        found, truth = found[truth > 0], truth[truth > 0]
        right, wrong = np.mean(found == truth), np.mean((found != truth) & (found > 0))
        totals[group].append((right, wrong))
        print(f"  {deck.stem} ({group}): {right:.0%} right, {wrong:.0%} wrong")
    for group, shares in totals.items():
        right, wrong = np.mean(shares, axis=0)
        print(
            f"Audio only, mean of {len(shares)} {group} lectures, sentences with a slide on screen: "
            f"{right:.1%} right, {wrong:.1%} wrong, {1 - right - wrong:.1%} left unaligned"
        )
