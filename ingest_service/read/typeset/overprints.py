"""Characters that are drawn over each other: shadows, accents, slashes, and the pieces of tall brackets."""

import unicodedata
from dataclasses import replace

from ingest_service.read.document import latex
from ingest_service.read.typeset.runs import Run, formula_run

SHADOW_OFFSET = 0.13
SPACING_ACCENTS = dict(
    zip(
        "ˆ˜¯ˉ˙¨ˇ˘´`˚˝¸˛",
        "\u0302\u0303\u0304\u0304\u0307\u0308\u030c\u0306\u0301\u0300\u030a\u030b\u0327\u0328",
        strict=True,
    )
)
ACCENTS = SPACING_ACCENTS | {"^": "\u0302", "~": "\u0303"} | {accent: accent for accent in latex.ACCENTS}
NEGATION = "\u0338"
# TeX builds these signs from two that overlap.
COMPOSED = {
    "−→": "⟶",
    "←−": "⟵",
    "=⇒": "⟹",
    "⇐=": "⟸",
    "⇐⇒": "⟺",
    "←→": "↔",
    "↦→": "↦",
    "↦−": "↦",
    "∼=": "≅",
    "|=": "⊨",
    "▷◁": "⋈",
}
_PIECES = {
    "(": "⎛⎜⎝",
    ")": "⎞⎟⎠",
    "[": "⎡⎢⎣",
    "]": "⎤⎥⎦",
    "{": "⎧⎨⎩",
    "}": "⎫⎬⎭",
    "∫": "⌠⎮⌡",
    "|": "|∣⏐",
    "‖": "‖∥",
}
WHOLE_SIGNS = {piece: whole for whole, pieces in _PIECES.items() for piece in pieces} | {"⎪": "", "√": "√"}
SIGNS = frozenset([*ACCENTS, *WHOLE_SIGNS, NEGATION, "/", *"".join(COMPOSED)])


def without_shadows(runs: list[Run]) -> list[Run]:
    """Drop the runs that repeat an earlier one in almost the same place."""
    seen: dict[tuple[str, int], list[Run]] = {}
    kept = []
    for run in runs:
        reach = SHADOW_OFFSET * run.size
        sideways, row = min(reach, (run.right - run.left) / 2), int(run.baseline // (4 * run.size))
        twins = seen.setdefault((run.text, row), [])
        if not any(
            abs(it.left - run.left) <= sideways and abs(it.baseline - run.baseline) < reach for it in twins
        ):
            kept.append(run)
            for near in {int((run.baseline + way) // (4 * run.size)) for way in (-reach, reach)}:
                seen[run.text, near] = [*seen.get((run.text, near), [])[-100:], run]
    return kept


def composed(runs: list[Run]) -> list[Run]:
    """Make one run of each sign that was drawn in several parts."""
    result: list[Run] = []
    for run in runs:
        last = result[-1] if result else None
        if last and (last.text in SIGNS or run.text in SIGNS) and (both := _compose(last, run)):
            result[-1:] = both
        else:
            result.append(run)
    for run in result:
        run.text = WHOLE_SIGNS.get(run.text, run.text) if run.is_centred else run.text
    return _with_accents([run for run in result if run.text])


def _compose(first: Run, second: Run) -> list[Run]:
    size = first.size
    if (
        first.text in WHOLE_SIGNS
        and second.text in WHOLE_SIGNS
        and abs(first.left - second.left) < 0.1 * size
    ):
        if max(first.top, second.top) - min(first.bottom, second.bottom) > 0.15 * size:
            return []
        first.text = second.text if first.text == "⎪" else first.text
        first.centre_between(min(first.top, second.top), max(first.bottom, second.bottom))
        return [first]
    if abs(first.baseline - second.baseline) > 0.4 * size or second.right < first.left:
        return []
    overlap = first.right - second.left
    if (whole := COMPOSED.get(first.text + second.text)) and overlap > (
        -0.05 if whole == "↦" else 0.1
    ) * size:
        return [replace(first, text=whole, right=second.right, baseline=second.baseline)]
    for slash, sign in ((first, second), (second, first)):
        is_over = sign.left - 0.3 * size < slash.middle < sign.right
        if (slash.text == NEGATION or (slash.text == "/" and overlap > 0.25 * size)) and is_over:
            negated = unicodedata.normalize("NFC", sign.text[0] + NEGATION)
            if len(negated) == 1:
                font = sign.font._replace(is_math=True)
                return [
                    replace(sign, text=negated + sign.text[1:], font=font, follows_space=first.follows_space)
                ]
            if slash.text == NEGATION:
                return [formula_run(latex.joined(["\\not", latex.latex_of([sign])]), [first, second], sign)]
    return []


def _with_accents(runs: list[Run]) -> list[Run]:
    """TeX draws an accent before its letter, and most other programs after it."""
    result: list[Run] = []
    pending = runs[::-1]
    while pending:
        accent = pending.pop()
        if accent.text not in ACCENTS or accent.is_latex:
            result.append(accent)
        elif pending and _is_under(pending[-1], accent):
            bases = [pending.pop()]
            while pending and _is_under(pending[-1], accent) and pending[-1].middle < accent.right:
                bases.append(pending.pop())
            pending += _accented(bases, accent)[::-1]
        elif result and _is_under(result[-1], accent):
            result[-1:] = _accented(result[-1:], accent)
        else:
            result.append(accent)
    return result


def _is_under(run: Run, accent: Run) -> bool:
    slant = 0.2 * run.size * (run.font.is_math or run.font.is_italic)
    overlap = min(run.right + slant, accent.right) - max(run.left, accent.left)
    narrower = min(run.right - run.left, accent.right - accent.left)
    return overlap >= 0.4 * narrower and abs(run.baseline - accent.baseline) < 0.8 * run.size


def _accented(bases: list[Run], accent: Run) -> list[Run]:
    mark, base = ACCENTS[accent.text], bases[0]
    is_greek = len(base.text) == 1 and "Α" <= base.text <= "ω"
    is_math = base.font.is_math or accent.font.is_math or base.font[:2] != accent.font[:2] or is_greek
    is_wide = accent.right - accent.left > 0.8 * accent.size and (len(bases) > 1 or len(base.text) > 1)
    if is_math and mark in latex.ACCENTS and (is_wide or base.is_latex):
        return [formula_run(latex.accented(latex.latex_of(bases), mark, is_wide), bases, base)]
    # A run does not keep its letters' places, but the one with the accent is at either end of it.
    at = 0 if accent.middle - base.left <= base.right - accent.middle else len(base.text) - 1
    letter = base.text[at].replace("ı", "i")
    if not is_math or mark not in latex.ACCENTS:
        text = base.text[:at] + unicodedata.normalize("NFC", letter + mark) + base.text[at + 1 :]
        return [
            replace(base, text=text, follows_space=base.follows_space or accent.follows_space),
            *bases[1:],
        ]
    cut = base.left + (base.right - base.left) * max(at, 1) / len(base.text)
    head = replace(base, text=base.text[: max(at, 1)], right=cut)
    tail = replace(base, text=base.text[max(at, 1) :], left=cut, follows_space=False)
    own = tail if at else head
    made = formula_run(latex.accented(latex.latex_of([own]), mark), [own], base)
    return [run for run in ([head, made] if at else [made, tail]) if run.text] + bases[1:]
