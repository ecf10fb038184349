"""The language of a text as a whole."""

import re
from collections import Counter
from collections.abc import Iterable

import py3langid

PROSE_WORD = re.compile(r"(?<![\w.<(\[/\\])[^\W\d_]{2,}(?![\w(\[])")
SAMPLE_CHARACTERS = 1500
# No page outvotes the others, however long its code listing or its bibliography.
LARGEST_VOTE = 300


def language_of(parts: Iterable[str]) -> str:
    """An ISO 639-1 code, or "" if there are no words."""
    votes: Counter[str] = Counter()
    for part in dict.fromkeys(parts):
        if prose := " ".join(PROSE_WORD.findall(part[:SAMPLE_CHARACTERS])):
            votes[py3langid.classify(prose)[0]] += min(len(prose), LARGEST_VOTE)
    return max(sorted(votes), key=votes.__getitem__, default="")
