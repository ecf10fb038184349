"""A small typesetter, which puts text, formulas and tables on a PDF page much as TeX would."""

from typing import NamedTuple

import pymupdf

SIZE, SCRIPT = 20, 0.7
FONTS = {name: pymupdf.Font(name) for name in ("helv", "tiit", "tiro", "cour", "symb")}


class Setting(NamedTuple):
    """Something set, with its origin on the left of its baseline."""

    width: float
    height: float
    depth: float
    marks: list  # (x, y, text, font, size), or (x, y, width) for a rule

    def moved(self, x, y):
        return [(left + x, top + y, *rest) for left, top, *rest in self.marks]


def text(characters, font="helv", size=SIZE):
    width = FONTS[font].text_length(characters, size)
    return Setting(width, 0.7 * size, 0.2 * size, [(0, 0, characters, font, size)])


def row(*parts, gap=0.0):
    marks, x = [], 0
    for part in parts:
        marks, x = marks + part.moved(x, 0), x + part.width + gap
    return Setting(x - gap, max(it.height for it in parts), max(it.depth for it in parts), marks)


def scripted(base, lower=None, upper=None, size=SIZE):
    marks, width, height, depth = base.marks, 0, base.height, base.depth
    if upper:
        shift = max(0.42 * size, upper.depth + 0.2 * size)
        marks, width, height = marks + upper.moved(base.width, -shift), upper.width, shift + upper.height
    if lower:
        shift = max(0.22 * size, lower.height - 0.3 * size)
        marks, width, depth = (
            marks + lower.moved(base.width, shift),
            max(width, lower.width),
            shift + lower.depth,
        )
    return Setting(base.width + width + 0.05 * size, height, depth, marks)


def fraction(upper, lower, size=SIZE):
    width, axis, gap, side = max(upper.width, lower.width), 0.25 * size, 0.15 * size, 0.12 * size
    over, under = axis + gap + upper.depth, gap + lower.height - axis
    marks = [*upper.moved(side + (width - upper.width) / 2, -over), (side, -axis, width)]
    marks += lower.moved(side + (width - lower.width) / 2, under)
    return Setting(width + 2 * side, over + upper.height, under + lower.depth, marks)


def draw(page, setting, x=60, y=200):
    for left, top, *rest in setting.moved(x, y):
        if len(rest) == 1:
            page.draw_line((left, top), (left + rest[0], top), width=0.6)
        else:
            writer = pymupdf.TextWriter(page.rect)
            writer.append((left, top), rest[0], FONTS[rest[1]], rest[2])
            writer.write_text(page)


def draw_table(page, rows, rules, font="helv"):
    """`rules` is "grid", "booktabs", "shading" or "none"."""
    left, top, width, height = 40, 100, 130, 26
    right, bottom = left + width * len(rows[0]), top + height * len(rows)
    edges = {"grid": range(len(rows) + 1), "booktabs": (0, 1, len(rows))}.get(rules, ())
    for edge in edges:
        page.draw_line((left, top + height * edge), (right, top + height * edge))
    for x in range(left, right + 1, width) if rules == "grid" else ():
        page.draw_line((x, top), (x, bottom))
    for number, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x, y = left + width * column, top + height * number
            if rules == "shading":
                page.draw_rect((x, y, x + width, y + height), color=None, fill=0.8 + 0.1 * (number % 2))
            page.insert_text((x + 6, y + 18), cell, fontname=font, fontsize=12)
