"""Summaries without a model: a choice of the text's own sentences."""

import math
import re
from collections import Counter
from collections.abc import Sequence

LONGEST_SENTENCE = 300
SENTENCE = re.compile(
    rf"\S.{{0,{LONGEST_SENTENCE}}}?(?:[.!?](?=\s|$)|\u3002|$)|\S.{{0,{LONGEST_SENTENCE}}}", re.M
)
# Longer words carry a lecture's subject, and their first letters survive inflection.
TERM = re.compile(r"([^\W\d_]{5,6})[^\W\d_]*")
CANDIDATES = 200
TOPIC_BONUS = 2


def terms_in(text: str) -> list[str]:
    return TERM.findall(text.lower())


def sentences(text: str) -> list[str]:
    return [found.strip() for found in SENTENCE.findall(text)]


def extract(parts: Sequence[str], characters: int, topic: str = "") -> list[str]:
    """Choose the parts that cover most of the recurring terms and of the topic's. Keep their order."""
    parts = list(dict.fromkeys(parts))
    if sum(len(part) + 1 for part in parts) <= characters:
        return parts
    terms = [set(terms_in(part)) for part in parts]
    counts = Counter(term for found in terms for term in found)
    topical = set(terms_in(topic))
    # What is in every other sentence is a function word, whatever the language.
    weights = {
        term: math.log1p(count) * math.log1p(len(parts) / count) * (TOPIC_BONUS if term in topical else 1)
        for term, count in counts.items()
    }

    def worth(position: int) -> tuple[float, int]:
        return math.fsum(weights[term] for term in terms[position]) / math.sqrt(
            len(parts[position]) + 40
        ), -position

    left, chosen = set(sorted(range(len(parts)), key=worth)[-CANDIDATES:]), []
    while left := {position for position in left if len(parts[position]) < characters}:
        left.remove(best := max(left, key=worth))
        chosen.append(best)
        characters -= len(parts[best]) + 1
        weights |= dict.fromkeys(terms[best], 0.0)
    return [parts[position] for position in sorted(chosen)]


def spread(parts: Sequence[str], characters: int) -> list[str]:
    """Choose parts evenly from first to last, so that an outline does not stop halfway."""
    per_character = characters / max(1, sum(len(part) + 1 for part in parts))
    chosen, allowance = [], 0.0
    for part in parts:
        allowance += per_character * (len(part) + 1)
        if allowance > 0 and len(part) < characters:
            chosen.append(part)
            allowance, characters = allowance - len(part) - 1, characters - len(part) - 1
    return chosen
