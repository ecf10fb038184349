"""What a font on a page is for, and which characters its glyphs are."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median
from typing import Any

from pymupdf import mupdf

from ingest_service.read.document import symbol_fonts
from ingest_service.read.document.layout import Box
from ingest_service.read.document.pieces import MONOSPACED_NAME, Font
from ingest_service.read.formats.pdf import encodings
from ingest_service.read.formats.pdf.encodings import UNKNOWN

Character = tuple[
    int, int, tuple[float, float], tuple[float, float, float, float]
]  # code, glyph, origin, box

MATH = re.compile(
    r"math(?!jax_(?:sans|type))|^(?:cm|cs|eu|lm|hf)(?:mib?|b?sy|ex|brmi|brsy|ssmi)[0-9]|^(?:ms[ab]m|eu[frs][mb]|rsfs|bbm|dsrom|stmary|esint)"
    r"|^r?(?:[tp]x|n[tp]x|newtx|newpx|zpl)b?(?:mi|sy|ex)|^stix(?!twotext)|^(?:open|mn|standard)?symbol|^mt(?:mi|sy|ex)|katex_(?!type)",
    re.I,
)
MATH_ITALIC = re.compile(r"mi[0-9b]*$|mathitalic|^eur[mb]", re.I)
EXTENSION = re.compile(r"ex[0-9a-z]{0,2}$|extension", re.I)
ITALIC = re.compile(r"ital|obli|slant|^(?:cm|sf)(?:ti|ssi|si|sl|bxti)[0-9]", re.I)
BOLD = re.compile(r"bold|^(?:cm|sf)(?:bx|ssbx|sx|mib|bsy)", re.I)
# These fonts give their letters the codes of the plain ones.
ALPHABETS = {
    "DOUBLE-STRUCK": re.compile(r"^(?:msbm|bbm|dsrom)|^r?n?[tp]xsyb|katex_ams", re.I),
    "SCRIPT": re.compile(r"^(?:cmb?sy|cmbrsy|rsfs|eus[mb])|mathsymbols|^n?[tp]xsys?$|caligraphic", re.I),
    "FRAKTUR": re.compile(r"^euf[mb]", re.I),
}
NARROW_LETTERS = frozenset(b"fijlrt")
FEWEST_TO_JUDGE = 12  # characters


@lru_cache(256)
def _style(name: str, flags: int) -> Font:
    is_math = bool(MATH.search(name))
    is_italic = bool(ITALIC.search(name) or (MATH_ITALIC.search(name) if is_math else flags & 2))
    return Font(is_italic, bool(BOLD.search(name) or flags & 16), bool(MONOSPACED_NAME.search(name)), is_math)


class PageFont:
    """A font, judged by what one page sets in it."""

    def __init__(self, font: Any, spans: Sequence[dict[str, Any]]) -> None:
        self._font = font
        self._spans = spans
        self._known: dict[tuple[int, int], str] = {}
        self._inks: dict[int, Box | None] = {}
        self.name = re.sub(r"^[A-Z]{6}\+", "", mupdf.fz_font_name(font))
        self.style = _style(self.name, spans[0]["flags"])
        self._is_type3 = bool(mupdf.ll_fz_font_t3_procs(font.m_internal))
        self.scale = self._scale() if self._is_type3 else 1.0
        if not self.style.is_monospaced and not self.style.is_math and self._has_fixed_pitch():
            self.style = self.style._replace(is_monospaced=True)
        self.is_dingbats = symbol_fonts.is_dingbat_font(self.name)
        # Whether its codes below 127 can be taken as they are.
        self.is_plain = not (self.style.is_math or self.is_dingbats or self._is_bitmap)

    @cached_property
    def _characters(self) -> list[Character]:
        return [character for span in self._spans for character in span["chars"]]

    @cached_property
    def _text(self) -> str:
        return "".join([chr(character[0]) for character in self._characters])

    def _scale(self) -> float:
        """Return what to multiply sizes by: a Type 3 font may draw its glyphs at any scale."""
        width = median((box[2] - box[0]) / (it["size"] or 1) for it in self._spans for *_, box in it["chars"])
        return 2 * width if width > 1.5 or 0 < width < 0.1 else 1.0

    def _has_fixed_pitch(self) -> bool:
        """Tell by a narrow letter that is as wide as the others. A font's flag for it is often wrong."""
        if self._spans[0]["type"] == 3:  # a scanner's invisible font
            return False
        for span in self._spans:
            narrow = (it[3] for it in span["chars"] if it[0] in NARROW_LETTERS and it[1] >= 0)
            if span["dir"][0] == 1 and (box := next(narrow, None)):
                width = (box[2] - box[0]) / (span["size"] * self.scale)
                return 0.48 < width < 0.65 and self._widths_agree()
        return bool(self._spans[0]["flags"] & 8) and self._text.isascii()

    def _widths_agree(self) -> bool:
        spans = (span for span in self._spans if span["dir"][0] == 1)
        widths = {
            it[0]: (it[3][2] - it[3][0]) / span["size"]
            for span in spans
            for it in span["chars"]
            if 96 < it[0] < 123 and it[1] >= 0
        }
        return len(widths) > 1 and max(widths.values()) < 1.02 * min(widths.values())

    @cached_property
    def _is_bitmap(self) -> bool:
        """Tell whether it is one of TeX's bitmap fonts, whose codes were taken for characters."""
        if not self._is_type3 or any(
            code != glyph and code != 0xFFFD for code, glyph, *_ in self._characters
        ):
            return False
        return self.scale != 1 or bool(re.fullmatch(r"[FRT][0-9]+", self.name))

    @cached_property
    def _has_words(self) -> bool:
        return bool(re.search("[A-Za-z]{3}|^[0-9./()]+$", self._text))

    @cached_property
    def is_garbled(self) -> bool:
        """Tell whether the font's map to characters is missing or wrong as a whole."""
        if not self.is_plain or len(text := self._text) < 4:
            return False
        if lost := len(re.findall("[\ufffd\ue000-\uf8ff]", text)):
            lost = sum(self.character(code, glyph) == UNKNOWN for code, glyph, *_ in self._characters)
        if 2 * lost > len(text):
            return True
        # Glyph numbers in place of characters: the space, and most signs, become control characters.
        is_numbers = not self._is_type3 and all(
            code in (glyph, 0xFFFD) for code, glyph, *_ in self._characters
        )
        if is_numbers and (UNKNOWN in text or re.search(r"[A-Z][\[\\\]][A-Z]|[0-9$%&][A-Z]{4}", text)):
            return True
        signs = len(re.findall(r"[!\"#$%&'*+]", text))  # a subset's glyphs, numbered from 33 as they appear
        return len(text) >= FEWEST_TO_JUDGE and 3 * signs > len(text) and set('!"#$%') <= set(text)

    def character(self, code: int, glyph: int) -> str:
        """Return what a glyph shows: a space if it is blank, and UNKNOWN if nothing tells."""
        if (code, glyph) not in self._known:
            found = self._character(code, glyph)
            self._known[code, glyph] = " " if found == UNKNOWN and not self.ink(glyph) else found
        return self._known[code, glyph]

    def _character(self, code: int, glyph: int) -> str:
        name, given = self.name, chr(code)
        is_private = 0xE000 <= code <= 0xF8FF
        if self._is_bitmap:
            if self._has_words:
                return encodings.TEX_TEXT.get(glyph, chr(glyph) if glyph >= 32 else UNKNOWN)
            return "•" if glyph == 136 else UNKNOWN
        if name.replace(" ", "").startswith("CambriaMath"):
            if glyph in encodings.CAMBRIA_MATH:
                return encodings.CAMBRIA_MATH[glyph]
            if code in (0xFFFD, glyph) and glyph in encodings.CAMBRIA_MATH_SIGNS:
                return encodings.CAMBRIA_MATH_SIGNS[glyph]
            if code > 0xFFFF and glyph > 0xFF and self._is_shared(code, glyph):
                return UNKNOWN
        if 0xF020 <= code <= 0xF0FF and (self.is_dingbats or symbol_fonts.is_symbol_font(name)):
            return symbol_fonts.character_in(name, code)
        if self.is_dingbats:
            is_sign = 0x2190 <= code < 0x2C00 or given == " "
            return given if is_sign else symbol_fonts.character_in(name, code if code < 0xFF else 0xFF)
        is_lost = (
            is_private or code == 0xFFFD or (unicodedata.category(given) == "Cc" and not given.isspace())
        )
        if is_lost or self.style.is_math:
            glyph_name = mupdf.fz_get_glyph_name2(self._font, glyph)
            is_misnamed = glyph_name in encodings.MATH_NAMES or EXTENSION.search(name)
            if (is_lost or is_misnamed) and (named := encodings.by_name(glyph_name)) != UNKNOWN:
                return named
        if is_lost:
            return UNKNOWN
        return self._styled(given) if self.style.is_math and given.isascii() and given.isalnum() else given

    def _is_shared(self, code: int, glyph: int) -> bool:
        """Tell whether Office gave this glyph the character of the letter before it."""
        pairs = pairwise(it[:2] for it in self._characters if it[1] >= 0)
        return any(this == (code, glyph) and last[0] == code and last[1] != glyph for last, this in pairs)

    def _styled(self, letter: str) -> str:
        alphabet = next((words for words, fonts in ALPHABETS.items() if fonts.search(self.name)), "")
        if alphabet and letter.isupper():
            for prefix in ("MATHEMATICAL ", ""):  # the commonest have older names
                try:
                    return unicodedata.lookup(f"{prefix}{alphabet} CAPITAL {letter}")
                except KeyError:
                    continue
        return letter

    def ink(self, glyph: int) -> Box | None:
        """Return the box of a glyph's outline, in ems from its origin, or None if it is blank."""
        if glyph not in self._inks:
            if self._is_type3:
                box = mupdf.fz_bound_glyph(self._font, glyph, mupdf.FzMatrix())
            else:
                path = mupdf.fz_outline_glyph(self._font, glyph, mupdf.FzMatrix())
                box = path.m_internal and mupdf.ll_fz_bound_path(path.m_internal, None, mupdf.fz_identity)
            self._inks[glyph] = Box(box.x0, -box.y1, box.x1, -box.y0) if box and box.x1 > box.x0 else None
        return self._inks[glyph]
