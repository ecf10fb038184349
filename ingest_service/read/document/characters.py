"""Text as a reader would type it, from what fonts and exporters make of it."""

import re
import unicodedata

SOFT_HYPHEN = "\u00ad"
UNREADABLE = "[?]"  # stands where the page shows something that could not be read
NOT_TEXT = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\ud800-\uf8ff\ufeff\ufffd-\uffff]"
)
# Older LaTeX fonts draw an accent as a character of its own, before its letter.
ACCENTS = {
    "\u00a8": ("\u0308", "aeiouyAEIOU\u0131"),
    "\u00b4": ("\u0301", "aeiouAEIOU\u0131"),
    "\u02c6": ("\u0302", "aeiouAEIOU\u0131"),
    "\u02dc": ("\u0303", "aonAON"),
    "\u02c7": ("\u030c", "cenrszCENRSZ"),
    "\u02d8": ("\u0306", "agAG"),
    "\u02da": ("\u030a", "auAU"),
    "\u02dd": ("\u030b", "ouOU"),
    "\u00b8": ("\u0327", "csCS"),
}
SPLIT_ACCENT = re.compile("|".join(f"{accent} ?[{letters}]" for accent, (_, letters) in ACCENTS.items()))
_MATH_LETTER = "[\U0001d400-\U0001d7ff]"
# Ligatures, the letters of formulas, and Arabic in its printed forms.
STYLED = re.compile(f"[\ufb00-\ufdff\ufe70-\ufefc\u210e]|{_MATH_LETTER}")


def typed(text: str) -> str:
    """Drop control characters, and turn ligatures and styled letters into plain ones. Spaces stay."""
    text = STYLED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), NOT_TEXT.sub("", text))
    return unicodedata.normalize("NFC", text)


def clean(text: str) -> str:
    """Return the text as it would be typed, on one line and with single spaces."""
    return " ".join(typed(text).split())


def clean_typeset(text: str) -> str:
    """Clean a typeset line. A soft hyphen at its end stays, to show that the word goes on."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    text = SPLIT_ACCENT.sub(lambda found: found[0][-1].replace("\u0131", "i") + ACCENTS[found[0][0]][0], text)
    cleaned = clean(text)
    return cleaned + SOFT_HYPHEN if cleaned and text.rstrip().endswith(SOFT_HYPHEN) else cleaned
