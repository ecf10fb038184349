"""Characters for the glyphs that a PDF's own map omits or gets wrong."""

import re
import unicodedata

from pymupdf import mupdf

UNKNOWN = "\ufffd"
# TeX names each size of a sign apart, and OpenType fonts add a suffix.
SIZE_SUFFIX = re.compile(r"(?:[bB]igg?|display|text|wide[rst]*|[0-9]|\..*)$")
_TEX_NAMES = """
    summation:∑ product:∏ coproduct:∐ integral:∫ contintegral:∮ union:⋃ intersection:⋂ logicaland:⋀
    logicalor:⋁ circleplus:⨁ circlemultiply:⨂ circledot:⨀ unionmulti:⨄ unionsq:⨆ radical:√ hat:ˆ tilde:˜
    angbracketleft:⟨ angbracketright:⟩ floorleft:⌊ floorright:⌋ ceilingleft:⌈ ceilingright:⌉
    parenlefttp:⎛ parenleftex:⎜ parenleftbt:⎝ parenrighttp:⎞ parenrightex:⎟ parenrightbt:⎠
    bracketlefttp:⎡ bracketleftex:⎢ bracketleftbt:⎣ bracketrighttp:⎤ bracketrightex:⎥ bracketrightbt:⎦
    bracelefttp:⎧ braceleftmid:⎨ braceleftbt:⎩ bracerighttp:⎫ bracerightmid:⎬ bracerightbt:⎭ braceex:⎪
    vextendsingle:| vextenddouble:‖ radicalbt:√ radicalvertex:√ radicaltp:√ bracehtipdownleft:
    bracehtipdownright: bracehtipupleft: bracehtipupright: arrowhookleft: arrowhookright:
"""
TEX_NAMES = dict(entry.split(":") for entry in _TEX_NAMES.split())
# Names that Adobe's list lacks, or that mean something else there.
MATH_NAMES = {"mapsto": "↦", "negationslash": "\u0338", "vector": "\u20d7", "bardbl": "‖", "epsilon1": "ϵ"}
MATH_NAMES |= {"nequal": "≠", "nelement": "∉", "notsubseteql": "⊈", "notsuperseteql": "⊉"}


def by_name(name: str) -> str:
    """Return the character of a glyph's name, or UNKNOWN."""
    if name in MATH_NAMES:
        return MATH_NAMES[name]
    base = SIZE_SUFFIX.sub("", name)
    if base in TEX_NAMES and (base != name or name not in ("union", "intersection")):
        return TEX_NAMES[base]
    codes = (mupdf.fz_unicode_from_glyph_name_strict(it) for it in (name, base) if len(it) > 1 or it == name)
    found = re.fullmatch(r"u(?:ni)?([0-9A-F]{4,5})", name.partition(".")[0])
    code = int(found[1], 16) if found else next(filter(None, codes), 0)
    return chr(code) if code and unicodedata.category(chr(code))[0] != "C" else UNKNOWN


def _alphabet(first_glyph: int, first_character: int, count: int = 52) -> dict[int, str]:
    letters = (chr(first_character + at) for at in range(count))
    return dict(enumerate((it.replace("\U0001d455", "ℎ") for it in letters), first_glyph))


_BOLD, _ITALIC, _BOLD_ITALIC = 0x1D400, 0x1D434, 0x1D468
_GREEK, _BOLD_GREEK, _BOLD_DIGITS = 0x1D6E2, 0x1D71C, 0x1D7CE
# Office's exports give the larger signs of Cambria Math no character, and many of its letters a wrong one.
# They keep the font's own glyph numbers, though.
CAMBRIA_MATH = {
    **_alphabet(0x6EF, _BOLD),
    **_alphabet(0x723, _ITALIC),
    **_alphabet(0xBBA, _ITALIC),  # as scripts
    **_alphabet(0xBEE, _GREEK, 58),
    **_alphabet(0xCB2, _ITALIC),  # as scripts of scripts
    **_alphabet(0x86D, _BOLD_ITALIC),
    **_alphabet(0x7BF, _GREEK, 58),
    **_alphabet(0x8A1, _BOLD_GREEK, 58),
    **_alphabet(0xAD9, _BOLD_DIGITS, 10),
    **dict(enumerate("0123456789", 0x372)),
    0x3A8: "%",
    0x1E1: ",",
    0x1E4: ".",
    0x1EF: "’",
    0x209: "⋅",
    0x522: "′",
    0x11F1: "′",
    0xD45: "+",
    0xD46: "−",
    0xD4C: "=",
}
CAMBRIA_MATH_SIGNS = {
    **dict(enumerate("{{{{}}}}[[[[]]]](((())))", 0xD5B)),
    **dict(enumerate("(){}[]()[]{}()[]{}", 0x123A)),
    **dict.fromkeys(range(0xDA5, 0xDAA), "√"),
    **dict.fromkeys(range(0xDDC, 0xDE4), "\u0302"),
    **dict.fromkeys(range(0xDE4, 0xDEC), "\u0303"),
    0xE2B: "|",
    0x125A: "|",
    0xDCD: "∑",
    0xDD1: "∏",
    0xDB1: "∫",
    0xDB5: "∬",
    0x1229: "⋂",
    0x122B: "⋃",
    0x1218: "\u0302",
    0x4A7: "\u0304",
    0xD24: "\u0304",
    0xD25: "\u0304",
    0x526: "\u20d7",
}

# A bitmap font of TeX's has only the codes of its encoding, which for text is T1 or the older OT1.
TEX_TEXT = {
    **dict(enumerate(["ff", "fi", "fl", "ffi", "ffl", "“", "”", "„", "«", "»", "–", "—"], 11)),
    **dict(enumerate(["ı", "ȷ", "ff", "fi", "fl", "ffi", "ffl"], 25)),
    **dict(enumerate("ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£", 128)),
    215: "Œ",
    223: "SS",
    247: "œ",
    255: "ß",
    39: "’",
    96: "‘",
    127: "-",
}
