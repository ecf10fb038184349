"""Cuts Markdown into pieces of a limited weight, each of which can be read alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ingest_service.read.document.markdown import CODE_OR_FORMULA

DENSE = re.compile(r"[\x21-\x40\x5b-\x60\x7b-\x7e]")
FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,})")
TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")
WORD = re.compile(rf"(?:{CODE_OR_FORMULA.pattern}|\S)+")
# A formula, a row or a line of code may exceed the limit so many times. Beyond that it is data, and is cut.
OVERSIZE = 4


class _Unit(NamedTuple):
    """A line that is not cut, and what a piece needs before and after such lines."""

    text: str
    opening: str = ""
    closing: str = ""
    block: int = 0


def weight(text: str) -> int:
    """Estimate tokens by UTF-8 bytes. Digits and symbols count double, as each can be a token."""
    return len(text.encode()) + len(DENSE.findall(text))


def packed(text: str, limit: int) -> Iterator[str]:
    """Cut between lines, or else between words. A cut table repeats its header, and cut code its fence."""
    if weight(text) <= limit:
        yield from filter(None, [text.strip("\n")])
        return
    lines: list[str] = []
    size, last = 0, _Unit("")
    for unit in _units(text.split("\n"), limit):
        frame = weight(unit.opening) + weight(unit.closing) + 2 * bool(unit.opening)
        is_new = unit.block != last.block
        if is_new or (lines and size + weight(unit.text) > limit):
            lines += filter(None, [last.closing])
        if lines and size + weight(unit.text) + is_new * frame > limit:
            yield from filter(None, ["\n".join(lines).strip("\n")])
            lines, size, is_new = [], 0, True
        if is_new:
            lines += filter(None, [unit.opening])
            size += frame
        lines.append(unit.text)
        size, last = size + weight(unit.text) + 1, unit
    yield from filter(None, ["\n".join([*lines, last.closing]).strip("\n")])


def _units(lines: list[str], limit: int) -> Iterator[_Unit]:
    at = 0
    while at < len(lines):
        line, start = lines[at], at + 1
        opening = closing = ""
        if fence := FENCE.match(line):
            end = next(
                (it for it in range(start, len(lines)) if lines[it].strip().startswith(fence[1])), len(lines)
            )
            opening, closing, body, at = line, fence[0], lines[start:end], end + 1
        elif line.startswith("|") and start < len(lines) and TABLE_RULE.fullmatch(lines[start]):
            end = next((it for it in range(start, len(lines)) if not lines[it].startswith("|")), len(lines))
            opening, body, at = f"{line}\n{lines[start]}", lines[start + 1 : end], end
        elif line.startswith("$$") and line.count("$$") == 1:
            ends = (it for it in range(start, min(len(lines), start + 50)) if "$$" in lines[it])
            at = next(ends, start - 1) + 1
            body = ["\n".join(lines[start - 1 : at])]
        else:
            yield from map(_Unit, _wrapped(line, limit))
            at += 1
            continue
        if weight(opening) > OVERSIZE * limit or not body:
            opening, closing, body = "", "", lines[start - 1 : at]
        for text in body:
            for piece in [text] if weight(text) <= OVERSIZE * limit else _wrapped(text, limit):
                yield _Unit(piece, opening, closing, start)


def _wrapped(line: str, limit: int) -> Iterator[str]:
    if weight(line) <= limit:
        yield line
        return
    words: list[str] = []
    size = 0
    for word in (piece for found in WORD.findall(line) for piece in _broken(found, limit)):
        if words and size + weight(word) > limit:
            yield " ".join(words)
            words, size = [], 0
        words.append(word)
        size += weight(word) + 1
    yield " ".join(words)


def _broken(word: str, limit: int) -> Iterator[str]:
    """Cut a word that is too long, as a sentence in Chinese is, but not within its formulas."""
    if weight(word) <= limit:
        yield word
        return
    piece, size = "", 0
    for whole in re.findall(rf"{CODE_OR_FORMULA.pattern}|.", word, re.S):
        for part in [whole] if weight(whole) <= OVERSIZE * limit else whole:
            if piece and size + weight(part) > limit:
                yield piece
                piece, size = "", 0
            piece, size = piece + part, size + weight(part)
    yield piece
