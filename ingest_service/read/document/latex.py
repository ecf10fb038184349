"""Writes the pieces of a formula as LaTeX."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ingest_service.read.document.pieces import Piece

_COMMANDS = """
    ∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⋁bigvee ⋀bigwedge ⨁bigoplus ⨂bigotimes
    ∂partial ∇nabla ∞infty ∅emptyset ∀forall ∃exists ∄nexists ¬neg ℓell ℏhbar ℵaleph ℜRe ℑIm ⊤top ⊥perp
    ·cdot ⋅cdot ∙cdot •bullet ×times ÷div ±pm ∓mp ⋆star ∘circ ◦circ ⊕oplus ⊖ominus ⊗otimes ⊙odot †dagger
    ∪cup ∩cap ∧wedge ∨vee ∖setminus ⊔sqcup ⊓sqcap ⋈bowtie √surd ∠angle △triangle □square
    ≤leq ⩽leq ≥geq ⩾geq ≠neq ≈approx ∼sim ≃simeq ≅cong ≡equiv ∝propto ≪ll ≫gg ≺prec ≻succ ⪯preceq ⪰succeq
    ∈in ∉notin ∋ni ⊂subset ⊃supset ⊆subseteq ⊇supseteq ⊊subsetneq ⊈nsubseteq ⊉nsupseteq ⊑sqsubseteq
    ⊢vdash ⊨models ∤nmid ≰nleq ≱ngeq ≮nless ≯ngtr ≁nsim
    →to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ↑uparrow ↓downarrow
    ⟶longrightarrow ⟵longleftarrow ⟹implies ⟸impliedby ⟺iff ↪hookrightarrow ⇌rightleftharpoons
    ⟨langle ⟩rangle 〈langle 〉rangle ⌈lceil ⌉rceil ⌊lfloor ⌋rfloor …ldots ⋯cdots ⋮vdots ⋱ddots \\backslash
    αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda μmu µmu
    νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon ϕphi φvarphi χchi ψpsi ωomega
    ΓGamma ΔDelta ∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega \u2126Omega
"""
SYMBOLS = {
    **{entry[0]: f"\\{entry[1:]}" for entry in _COMMANDS.split()},
    **{character: f"\\{character}" for character in "{}%#&_$"},
    "−": "-",
    "–": "-",
    "∗": "*",
    "∣": "|",
    "‖": r"\|",
    "∥": r"\|",
    "′": "'",
    "″": "''",
    "≔": ":=",
    "∶": ":",
    "⁄": "/",
    "∕": "/",
    "~": r"\sim",
    "^": r"\wedge",
    "°": r"^{\circ}",
    "ı": "i",
    "ȷ": "j",
    **dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", ""),  # invisible operators
}
_FUNCTIONS = """
    sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth log ln lg exp lim liminf limsup
    max min sup inf arg det dim deg gcd ker hom Pr
"""
FUNCTIONS = frozenset(_FUNCTIONS.split())
BIG_OPERATORS = frozenset("∑∏∐∫∬∭∮⋃⋂⋁⋀⨁⨂⨀⨄⨆")
RELATIONS = frozenset("=<>≤⩽≥⩾≠≈∼≃≅≡∝≪≫≺≻⪯⪰∈∉∋⊂⊃⊆⊇⊊⊈⊉⊑⊢⊨≔→←↔⇒⇐⇔↦⟶⟵⟹⟸⟺")
# By the combining character.
ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "bar",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u030c": "check",
    "\u0306": "breve",
    "\u0301": "acute",
    "\u0300": "grave",
    "\u20d7": "vec",
    "\u20d1": "vec",
}
WIDE_ACCENTS = {"hat": "widehat", "tilde": "widetilde", "bar": "overline", "vec": "overrightarrow"}
# By the words in a styled letter's Unicode name.
ALPHABETS = {
    "DOUBLE-STRUCK CAPITAL": "mathbb",
    "DOUBLE-STRUCK DIGIT": "mathbb",
    "SCRIPT CAPITAL": "mathcal",
    "FRAKTUR": "mathfrak",
    "BOLD ITALIC": "boldsymbol",
    "BOLD": "mathbf",
}
MATRICES = {"()": "pmatrix", "[]": "bmatrix", "{}": "Bmatrix", "||": "vmatrix", "‖‖": "Vmatrix", "{": "cases"}
WORD_OR_CHARACTER = re.compile(r"[A-Za-zÀ-ÖØ-öø-ÿ]{2,}|\.\.\.|···|.", re.S)
EQUATION_NUMBER = re.compile(r"\([0-9.]+[a-z]?\)")
ENDS_IN_COMMAND = re.compile(r"\\[A-Za-z]+$")


def latex_of(pieces: Sequence[Piece], marks_bold: bool = True) -> str:
    """Write the pieces as one formula, without the dollars around it."""
    parts = []
    for piece in merged(pieces):
        parts += [" " * piece.is_spaced, piece.text if piece.is_latex else _characters(piece, marks_bold)]
        if piece.has_scripts:
            parts.append(
                scripts(latex_of(piece.subscript, marks_bold), latex_of(piece.superscript, marks_bold))
            )
    text = joined(parts).strip()
    text = re.sub(r"(?:\. ?){2}\.", r"\\ldots ", text)
    text = re.sub(r"(?:\\cdot ?){2}\\cdot\b", r"\\cdots", text)
    text = re.sub(r"\\mathrm\{([^{}]*)\}((?: \\mathrm\{[^{}]*\})+)", _as_phrase, text)
    return re.sub(r"(?<=[(\[]) | (?=[),\]]|\\\})", "", " ".join(text.split()))


def _as_phrase(words: re.Match[str]) -> str:
    return "\\text{" + words[1] + words[2].replace("\\mathrm{", "").replace("}", "") + "}"


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    """Copy the pieces, and join those that only kerning or the file's structure had parted."""
    result: list[Piece] = []
    for it in pieces:
        last = result[-1] if result else None
        is_whole = it.is_spaced or it.is_latex or not last or last.is_latex or last.has_scripts
        if last and not is_whole and (last.font, last.is_struck) == (it.font, it.is_struck):
            last.text, last.subscript, last.superscript = last.text + it.text, it.subscript, it.superscript
        else:
            result.append(
                Piece(it.text, it.font, it.is_spaced, it.is_struck, it.is_latex, it.subscript, it.superscript)
            )
    return result


def joined(parts: Iterable[str]) -> str:
    """Concatenate LaTeX, with a space wherever a letter would run into a command."""
    result: list[str] = []
    for part in filter(None, parts):
        if result and part[0].isalpha() and ENDS_IN_COMMAND.search(result[-1][-24:]):
            result.append(" ")
        result.append(part)
    return "".join(result)


def _characters(piece: Piece, marks_bold: bool) -> str:
    font, parts = piece.font, []
    for token in WORD_OR_CHARACTER.findall(piece.text):
        if token in FUNCTIONS:
            parts.append(f"\\{token}")
        elif marks_bold and font.is_bold and token.isalpha() and token.isascii():
            parts.append(f"\\{'boldsymbol' if font.is_italic else 'mathbf'}{{{token}}}")
        elif len(token) > 1 and token.isalpha():
            parts.append(token if font.is_italic else f"\\mathrm{{{token}}}")
        else:
            parts += map(symbol, token)
    return joined(parts)


@lru_cache(4096)
def symbol(character: str) -> str:
    """Write one character."""
    if character in SYMBOLS or character.isascii():
        return SYMBOLS.get(character, character)
    form, _, code = unicodedata.decomposition(character).partition(" ")
    if form == "<font>":
        letter, name = symbol(chr(int(code, 16))), unicodedata.name(character)
        alphabet = next((command for words, command in ALPHABETS.items() if words in name), "")
        return f"\\{alphabet}{{{letter}}}" if alphabet else letter
    if code == "0338":
        return joined(["\\not", symbol(chr(int(form, 16)))])
    return character


def scripts(lower: str, upper: str) -> str:
    """Write a subscript and a superscript, either of which may be empty."""
    if upper and not upper.strip("' "):
        return upper.replace(" ", "") + scripts(lower, "")
    return "".join(f"{mark}{{{text}}}" for mark, text in (("_", lower), ("^", upper)) if text)


def fraction(numerator: str, denominator: str) -> str:
    return f"\\frac{{{numerator}}}{{{denominator}}}"


def root(radicand: str, degree: str = "") -> str:
    return f"\\sqrt[{degree}]{{{radicand}}}" if degree else f"\\sqrt{{{radicand}}}"


def accented(base: str, accent: str, is_wide: bool = False) -> str:
    """Put the combining character `accent` over a formula."""
    if accent not in ACCENTS:
        return f"\\overset{{{symbol(accent)}}}{{{base}}}"
    command = ACCENTS[accent]
    return f"\\{WIDE_ACCENTS.get(command, command) if is_wide else command}{{{base}}}"


def matrix(rows: Sequence[Sequence[str]], opening: str = "", closing: str = "") -> str:
    """Write rows of cells between two delimiters."""
    if opening + closing == "()" and [len(row) for row in rows] == [1, 1]:
        return f"\\binom{{{rows[0][0]}}}{{{rows[1][0]}}}"  # which is also how a pair is set as a vector
    name = MATRICES.get(opening + closing, "matrix")
    body = " \\\\ ".join(" & ".join(row) for row in rows)
    text = f"\\begin{{{name}}} {body} \\end{{{name}}}"
    return joined([*map(symbol, opening), text, *map(symbol, closing)]) if name == "matrix" else text
