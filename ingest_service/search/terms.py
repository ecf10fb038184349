"""Cuts text into the terms that keywords are matched by: runs of four characters.

They need no dictionary and no language, and most of them survive a typo, an ending or a compound.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ingest_service.read.document.latex import SYMBOLS

SPACE = ord(" ")
SEPARATOR = "\uffff"  # no character; it stands between texts that are folded together
MULTIPLIER = np.uint32(0x9E3779B1)

# Commands that only lay a formula out. Nobody types them into a search.
LAYOUT = re.compile(
    r"\\(?:math[a-z]+|text[a-z]*|boldsymbol|operatorname|[dt]?frac|left|right|[lc]?dots?|q?quad|mid"
    r"|(?:begin|end)\{[a-zA-Z*]+\})(?![a-zA-Z])"
)
GREEK = "\u0370-\u03ff"
NAMES = {sign: name[1:] for sign, name in SYMBOLS.items() if not sign.isascii() and name[1:].isalpha()}
NAMES = {sign: name for sign, name in NAMES.items() if name not in ("cdot", "bullet", "ldots", "to")}
NAMES |= {"√": "sqrt", "<=": "leq", ">=": "geq", "!=": "neq", "\\le": "leq", "\\ge": "geq", "\\ne": "neq"}
NAMES |= {"++": "plusplus"}
# A Greek letter beside another is part of a word.
SIGN = re.compile(
    rf"[{''.join(sign for sign in NAMES if len(sign) == 1)}]"
    rf"(?<![{GREEK}\u0300-\u036f][{GREEK}])(?![\u0300-\u036f]*[{GREEK}])"
    r"|[<>!]=|\+\+|\\[lgn]e(?![a-zA-Z])"
)
# With the soft hyphen, and the vowels that Hebrew and Arabic may or may not write.
ACCENTS = ((0x300, 0x36F), (0x591, 0x5BD), (0x64B, 0x65F), (0x3099, 0x309A), (0xAD, 0xAD))
UMLAUTS = {"ae": "a", "oe": "o", "ue": "u"}
# Chinese and Japanese have no spaces. Each of these is a word, and each pair of words has a term.
IDEOGRAPHS = ((0x3041, 0x30FA), (0x30FC, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
GAP, LETTER, DIGIT, IDEOGRAPH, ACCENT = range(5)


def words_of(texts: Sequence[str]) -> list[list[str]]:
    """Return each text's words, as they are matched.

    Case, accents and punctuation go, `ü` equals `ue`, and `μ`, `\\mu` and `mu` are the same word.
    """
    return [text.split() for text in _folded(texts).tobytes().decode("utf-32-le").split(SEPARATOR)][
        : len(texts)
    ]


def terms_of(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Return the hashes of all the texts' terms, and the position of the text that each is in."""
    codes = _folded(texts)
    owners = np.cumsum(codes == ord(SEPARATOR), dtype=np.int32)
    three = (codes[:-2] * MULTIPLIER + codes[1:-1]) * MULTIPLIER + codes[2:]
    four = three[:-1] * MULTIPLIER + codes[3:]
    is_inside = codes[:-3] != ord(SEPARATOR)
    is_inside &= owners[:-3] == owners[3:]
    is_letter = (codes[:-2] == SPACE) & (codes[2:] == SPACE) & (codes[1:-1] != ord(SEPARATOR))
    return (  # a one-letter word is a term too
        np.concatenate([four[is_inside], three[is_letter]]),
        np.concatenate([owners[:-3][is_inside], owners[:-2][is_letter]]),
    )


def _folded(texts: Sequence[str]) -> NDArray[np.uint32]:
    """Return the texts' words as code points, with one space before, between and after them."""
    text = SEPARATOR.join(text.replace(SEPARATOR, " ") for text in texts)
    text = unicodedata.normalize("NFKD", LAYOUT.sub(" ", text))
    text = SIGN.sub(lambda sign: f" {NAMES[sign[0]]} ", text).casefold()
    for spelling, letter in UMLAUTS.items():
        text = text.replace(spelling, letter)
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", "replace"), np.uint32)
    kinds = _kinds().take(codes)
    is_kept = kinds != ACCENT
    codes, kinds = np.where(kinds == GAP, np.uint32(SPACE), codes)[is_kept], kinds[is_kept]
    before, after = kinds[:-1], kinds[1:]
    needs_space = (before != GAP) & (after != GAP) & ((before != after) | (after == IDEOGRAPH))
    codes = np.insert(codes, np.flatnonzero(needs_space) + 1, SPACE)
    is_letter = codes != SPACE
    return codes[np.concatenate([[True], is_letter[1:] | is_letter[:-1]])]


@cache
def _kinds() -> NDArray[np.uint8]:
    by_category = {"L": LETTER, "M": LETTER, "N": DIGIT}
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    kinds[:0x20000] = [by_category.get(unicodedata.category(chr(code))[0], GAP) for code in range(0x20000)]
    for kind, ranges in ((IDEOGRAPH, IDEOGRAPHS), (ACCENT, ACCENTS)):
        for first, last in ranges:
            kinds[first : last + 1] = kind
    kinds[ord(SEPARATOR)] = IDEOGRAPH
    return kinds
