"""Gathers a page's glyphs into runs."""

import cmath
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from ingest_service.read.document import latex
from ingest_service.read.document.layout import Box
from ingest_service.read.formats.pdf.encodings import UNKNOWN
from ingest_service.read.formats.pdf.fonts import Character, PageFont
from ingest_service.read.formats.pdf.trace import Span
from ingest_service.read.typeset import lists, overprints
from ingest_service.read.typeset.lines import LETTER_SPACING, RIGHT_TO_LEFT
from ingest_service.read.typeset.runs import ASCENT, DESCENT, Run

KERNING = 0.2  # a glyph that goes further back is drawn over the one before
TALL = 1.12
STRETCHED = frozenset([*"()[]{}⟨⟩⌈⌉⌊⌋/", *overprints.WHOLE_SIGNS, *latex.BIG_OPERATORS])
DEGREES_APART = 3  # the lines of a skewed scan differ a little


class Glyphs:
    """The runs of a page, by the angle of their lines. Each is turned so that its line runs along x."""

    def __init__(self, spans: list[Span], page: Box) -> None:
        self.runs: dict[int, list[Run]] = defaultdict(list)
        self.garbled: list[Box] = []
        self._is_spaced = False
        stretched: set[Run] = set()
        by_font = defaultdict(list)
        spans = [span for span in spans if span.traced["chars"] and span.traced["size"] > 0]
        for span in spans:
            by_font[id(span.font)].append(span)
        fonts = {key: PageFont(own[0].font, [it.traced for it in own]) for key, own in by_font.items()}
        for span in spans:
            font = fonts[id(span.font)]
            if not (characters := _shown(span, page)):
                continue
            if font.is_garbled:
                self.garbled.append(Box(*span.traced["bbox"]))
                continue
            x, y = span.traced["dir"]
            angle = round(math.degrees(math.atan2(y, x))) + 90 * span.traced["wmode"]
            angle = next((it for it in self.runs if abs(it - angle) <= DEGREES_APART), angle)
            size = (span.height or span.traced["size"]) * font.scale
            count = len(self.runs[angle])
            upright = list(_turned(span, characters, angle)) if angle else characters
            self._gather(self.runs[angle], upright, font, size, span.traced["seqno"])
            if font.style.is_math and span.height and not 0.9 < span.height / span.traced["size"] < 1.1:
                stretched.update(_as_stretched(self.runs[angle][count:], font, span))
        for runs in self.runs.values() if stretched else ():
            _size_like_contents(runs, stretched)

    def _gather(
        self, runs: list[Run], characters: list[Character], font: PageFont, size: float, order: int
    ) -> None:
        ahead, back, is_plain = LETTER_SPACING[0] * size, -KERNING * size, font.is_plain
        run: Run | None = None  # that the next letter may join
        for code, glyph, (x, y), box in characters:
            if (is_plain and 32 < code < 127 and code != 96) or glyph < 0:
                text, stands_alone = chr(code), False
            else:
                text = " " if code == 32 and is_plain else font.character(code, glyph)
                if text.isspace():
                    run, self._is_spaced = None, True
                    continue
                stands_alone = font.style.is_math or _stands_alone(text)
            if glyph < 0:  # a further character of the glyph before; Office doubles each letter of a formula
                if runs and not (font.style.is_math and code > 0x2000):
                    runs[-1].text += text
            elif run and not stands_alone and back < x - run.right < ahead and abs(y - run.baseline) < ahead:
                run.text += text
                run.right = box[2]
            elif runs and text and not font.style.is_math and unicodedata.category(text[0])[0] == "M":
                runs[-1].text += text
            elif text:
                run = Run(text, font.style, left=x, right=box[2], baseline=y, size=size, order=order)
                run.top, run.bottom, run.follows_space = (
                    y - ASCENT * size,
                    y + DESCENT * size,
                    self._is_spaced,
                )
                runs.append(run)
                self._is_spaced = False
                if stands_alone:
                    _measure(run, font, glyph)
                    run = None


@lru_cache(4096)
def _stands_alone(text: str) -> bool:
    is_sign = text in overprints.SIGNS or text in lists.BULLETS or text in latex.BIG_OPERATORS or text in "–—"
    return is_sign or text == UNKNOWN or bool(RIGHT_TO_LEFT.match(text))


def _measure(run: Run, font: PageFont, glyph: int) -> None:
    """Give a sign the extent of its outline, where the font's size says nothing about that."""
    is_accent = run.text in overprints.ACCENTS
    if not (is_accent or run.text in STRETCHED) or not (ink := font.ink(glyph)):
        return
    x, y, size = run.left, run.baseline, run.size
    if is_accent:
        run.left, run.right = x + ink.left * size, x + ink.right * size
    elif (
        ink.height > TALL
        or ink.top > -0.3
        or run.text in latex.BIG_OPERATORS
        or run.text not in "()[]{}⟨⟩⌈⌉⌊⌋/|∣‖∥"
    ):
        run.centre_between(y + ink.top * size, y + ink.bottom * size)


def _as_stretched(runs: list[Run], font: PageFont, span: Span) -> list[Run]:
    """Measure a sign that was scaled to fit what it encloses or covers, as LibreOffice does."""
    _, glyph, (x, y), _ = span.traced["chars"][0]
    if len(runs) != 1 or span.traced["dir"][0] != 1 or not (ink := font.ink(glyph)):
        return []
    if runs[0].text in overprints.ACCENTS:
        runs[0].left, runs[0].right = (x + edge * span.traced["size"] for edge in (ink.left, ink.right))
    elif runs[0].text in STRETCHED:
        runs[0].centre_between(y + ink.top * span.height, y + ink.bottom * span.height)
    return runs


def _size_like_contents(runs: list[Run], stretched: set[Run]) -> None:
    """Give each stretched sign the size of the text that it encloses."""
    opened: list[float] = []
    for at, run in enumerate(runs):
        if run not in stretched or not run.is_centred:
            continue
        if run.text in ")]}⟩⌉⌋" and opened:
            run.size = opened.pop()
        else:
            run.size = next(
                (it.size for it in runs[at + 1 : at + 9] if not it.is_centred and it not in stretched),
                run.size,
            )
            opened += [run.size] * (run.text in "([{⟨⌈⌊")
        run.centre_between(run.top, run.bottom)


def _shown(span: Span, page: Box) -> list[Character]:
    """Return the characters that lie on the page and within their clip."""
    clip, characters = span.clip, span.traced["chars"]
    left, top = max(page.left, clip.left), max(page.top, clip.top)
    right, bottom = min(page.right, clip.right), min(page.bottom, clip.bottom)
    x0, y0, x1, y1 = span.traced["bbox"]
    if left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
        return characters
    return [
        it
        for it in characters
        if it[3][2] >= left and it[3][0] < right and it[3][3] > top and it[3][1] < bottom
    ]


def _turned(span: Span, characters: list[Character], angle: int) -> Iterator[Character]:
    turn, size = cmath.rect(1, -math.radians(angle)), span.traced["size"]
    cosine, sine = abs(turn.real), abs(turn.imag)
    for code, glyph, origin, (left, top, right, bottom) in characters:
        if span.traced["wmode"]:
            advance = size
        else:  # the box is that of the turned glyph
            advance = (
                (right - left - size * sine) / cosine
                if cosine > sine
                else (bottom - top - size * cosine) / sine
            )
        point = complex(*origin) * turn
        yield code, glyph, (point.real, point.imag), (point.real, 0, point.real + advance, 0)


def turned(box: Box, angle: int) -> Box:
    """Return the box around one that is turned about the origin."""
    if not angle:
        return box
    turn = cmath.rect(1, math.radians(angle))
    corners = [complex(x, y) * turn for x in (box.left, box.right) for y in (box.top, box.bottom)]
    xs, ys = [it.real for it in corners], [it.imag for it in corners]
    return Box(min(xs), min(ys), max(xs), max(ys))
