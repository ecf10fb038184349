"""Finds what a formula sets in two dimensions: limits, fractions, roots, overlines and matrices.

Each becomes one run of LaTeX, innermost first, so that what remains of a formula lies on one line.
Programs draw each part of a formula in one go, so a part is always a slice of the runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from ingest_service.read.document import latex
from ingest_service.read.typeset import columns, strokes
from ingest_service.read.typeset.lines import (
    GUTTER,
    SPACE,
    formula_of,
    joined,
    lines_of,
    rows_of,
    split_where,
)
from ingest_service.read.typeset.runs import ASCENT, AXIS, DESCENT, SMALLER, Rule, Run, extent, formula_run

MAX_RULES = 600  # more belong to a drawing
LONGEST_PART = 400  # runs
NAMED_OPERATORS = {"lim", "max", "min", "sup", "inf", "argmax", "argmin"}
TAKES_LIMITS = latex.BIG_OPERATORS | latex.RELATIONS | NAMED_OPERATORS
CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "‖": "‖"}
OFF_CENTRE = 0.3
BAR_OVERHANG = 0.7  # of both ends together
UNDERLINE_DEPTH = 0.27
TWO_ROWS = 1.15  # the least height of a bracket around them
MATRIX_GUTTER = 0.5


def with_formulas(runs: list[Run], rules: list[Rule]) -> tuple[list[Run], list[Rule]]:
    """Return the runs with those parts made whole, and the rules that are no part of the text."""
    runs, unused = _with_limits(_with_operator_names(runs), rules), []
    rules = sorted(rules, key=lambda rule: rule.end - rule.start)
    for at, rule in enumerate(rules[:MAX_RULES]):
        wider = rules[at + 1 : MAX_RULES]
        if not (
            _take_root(runs, rule)
            or _take_fraction(runs, rule, wider)
            or strokes.take_stroke(runs, rule)
            or _take_overline(runs, rule)
        ):
            unused.append(rule)
    return _with_matrices(runs), unused + rules[MAX_RULES:]


def _written(runs: list[Run]) -> str:
    return formula_of(_with_matrices(runs))


def _with_operator_names(runs: list[Run]) -> list[Run]:
    """Join the upright letters of `max` and the like, which a font for formulas gives one by one."""

    def is_upright(run: Run) -> bool:
        return run.font.is_math and not run.font.is_italic and run.text.isascii() and run.text.isalpha()

    def is_parted(run: Run, following: Run) -> bool:
        return not (
            is_upright(run) and is_upright(following) and abs(following.left - run.right) < SPACE * run.size
        )

    result = []
    for word in split_where(runs, is_parted):
        if len(word) > 1 and (name := "".join(it.text for it in word)) in NAMED_OPERATORS:
            word = [replace(word[0], text=name, right=word[-1].right)]
        result += word
    return result


def _with_limits(runs: list[Run], rules: list[Rule]) -> list[Run]:
    """Give operators the limits that stand above and below them. Those beside them are scripts."""
    result: list[Run] = []
    at = 0
    while at < len(runs):
        operator, at = runs[at], at + 1
        if operator.text in TAKES_LIMITS:
            is_prefixed = result and result[-1].text == "arg"
            middles = [operator.middle, *([(result[-1].left + operator.right) / 2] if is_prefixed else [])]
            upper = _limit(operator, result[:-LONGEST_PART:-1], middles, above=True)[::-1]
            del result[len(result) - len(upper) :]
            lower = _limit(operator, runs[at : at + LONGEST_PART], middles, above=False)
            at += len(lower)
            if not upper:
                upper = _limit(operator, runs[at : at + LONGEST_PART], middles, above=True)
                at += len(upper)
            if upper or lower:
                left, top, right, bottom = extent([operator, *upper, *lower])
                operator = replace(operator, left=left, top=top, right=right, bottom=bottom)
                operator.subscript, operator.superscript = _stacked(lower, rules), _stacked(upper, rules)
        result.append(operator)
    return result


def _limit(operator: Run, neighbours: list[Run], middles: list[float], above: bool) -> list[Run]:
    """Return the longest start of `neighbours` that is small, on one side of the operator, and centred."""
    count, left, right = 0, float("inf"), float("-inf")
    edge = operator.top if above else operator.bottom
    for at, run in enumerate(neighbours):
        distance = (edge - run.level if above else run.level - edge) / operator.size
        is_near = (
            -0.1 < distance < (1.9 if at else 0.9) and run.left - max(right, operator.right) < 8 * run.size
        )
        if run.size >= SMALLER * operator.size or not is_near:
            break
        left, right = min(left, run.left), max(right, run.right)
        if any(abs((left + right) / 2 - middle) < 0.15 * operator.size for middle in middles):
            count = at + 1
    return neighbours[:count]


def _stacked(runs: list[Run], rules: list[Rule]) -> list[Run]:
    if not runs:
        return []
    box = extent(runs)
    inner = [
        it
        for it in rules[:MAX_RULES]
        if box.top < it.position < box.bottom and box.left - 1 < it.start < box.right
    ]
    runs = with_formulas(runs, inner)[0] if inner else runs
    rows = [formula_of(joined(row).runs) for row in rows_of(lines_of(runs))]
    text = rows[0] if len(rows) == 1 else "\\substack{" + " \\\\ ".join(rows) + "}"
    return [formula_run(text, runs, runs[0])]


def _within(run: Run, rule: Rule) -> bool:
    return run.left > rule.start - 0.2 * run.size and run.right < rule.end + 0.25 * run.size


def _part(runs: list[Run], rule: Rule, above: bool, wider: Sequence[Rule] = ()) -> slice | None:
    """Find the runs that lie along one side of a rule, and not beyond one of the `wider` ones."""

    def distance(run: Run) -> float:
        return rule.position - run.bottom if above else run.top - rule.position

    def belongs(run: Run) -> bool:
        if not _within(run, rule) or (run.baseline > rule.position if above else run.level <= rule.position):
            return False
        near, far = sorted((rule.position, run.level))
        return not any(near < it.position < far and it.start < run.middle < it.end for it in wider)

    start, end = rule.start, rule.end
    near = [
        (distance(run), at)
        for at, run in enumerate(runs)
        if run.left < end and run.right > start and distance(run) < 0.9 * run.size and belongs(run)
    ]
    return _grown(runs, min(near)[1], belongs) if near else None


def _grown(runs: list[Run], seed: int, belongs: Callable[[Run], bool]) -> slice:
    """Widen the slice from one run, over the neighbours that belong and are level with it."""
    start, end = seed, seed + 1
    top, bottom = runs[seed].top, runs[seed].bottom

    def takes(at: int) -> bool:
        if not 0 <= at < len(runs) or not belongs(run := runs[at]):
            return False
        slack = 0.5 * run.size * (run.size <= runs[seed].size)  # a superscript is clear of its subscript
        return run.top < bottom + slack and run.bottom > top - slack

    while end - start < LONGEST_PART:
        if takes(end):
            run, end = runs[end], end + 1
        elif takes(start - 1):
            run, start = runs[start - 1], start - 1
        else:
            break
        top, bottom = min(top, run.top), max(bottom, run.bottom)
    return slice(start, end)


def _substitute(runs: list[Run], parts: list[slice], whole: Run) -> None:
    first, *others = sorted(parts, key=lambda part: part.start)
    for part in reversed(others):
        del runs[part]
    runs[first] = [whole]


def _main(runs: list[Run]) -> Run:
    return max(runs, key=lambda run: (not run.is_centred, round(run.size, 1)))


def _take_root(runs: list[Run], rule: Rule) -> bool:
    for at, sign in enumerate(runs):
        if (
            sign.text == "√"
            and max(abs(sign.right - rule.start), abs(sign.top - rule.position)) < 0.4 * sign.size
        ):
            inside = [
                index
                for index, run in enumerate(runs)
                if index != at and _within(run, rule) and rule.position < run.level < sign.bottom
            ]
            if not inside:
                return False
            start = at
            while start and _is_degree(runs[start - 1], sign, runs[inside[0]]):
                start -= 1
            radicand, degree = [runs[index] for index in inside], runs[start:at]
            text = latex.root(_written(radicand), formula_of(degree))
            whole = formula_run(text, [*degree, sign, *radicand], _main(radicand))
            whole.right = max(whole.right, rule.end)
            _substitute(runs, [slice(start, at + 1), *(slice(index, index + 1) for index in inside)], whole)
            return True
    return False


def _is_degree(run: Run, sign: Run, radicand: Run) -> bool:
    is_in_crook = (
        sign.left + 0.1 * run.size < run.right < sign.right and sign.top < run.baseline < sign.bottom
    )
    return is_in_crook and run.size < radicand.size * (1.01 if radicand.is_centred else SMALLER)


def _take_fraction(runs: list[Run], rule: Rule, wider: list[Rule]) -> bool:
    if not (upper := _part(runs, rule, True, wider)) or not (lower := _part(runs, rule, False, wider)):
        return False
    numerator, denominator = runs[upper], runs[lower]
    over, under = extent(numerator), extent(denominator)
    main = _main(numerator + denominator)
    size, middle = main.size, (rule.start + rule.end) / 2
    if (
        any(abs((box.left + box.right) / 2 - middle) > OFF_CENTRE * size for box in (over, under))
        or rule.end - rule.start - max(over.width, under.width) > BAR_OVERHANG * size
        or max(upper.start - lower.stop, lower.start - upper.stop) > 0  # something is drawn between them
    ):
        return False
    before = runs[start - 1] if (start := min(upper.start, lower.start)) else None
    is_equated = before and before.text in latex.RELATIONS and abs(before.level - rule.position) < 0.2 * size
    if _has_gutter(numerator) and _has_gutter(denominator) and not is_equated:  # a table's header, and a row
        return False
    # An underlined line above a centred one looks much the same.
    is_close = rule.position - _main(numerator).baseline < UNDERLINE_DEPTH * size
    if is_close and _main(denominator).baseline - rule.position > 0.97 * size and not _is_math(numerator):
        return False
    whole = formula_run(
        latex.fraction(_written(numerator), _written(denominator)), numerator + denominator, main
    )
    whole.left, whole.right = rule.start, rule.end
    whole.baseline, whole.is_centred = rule.position + AXIS * size, True
    _substitute(runs, [upper, lower], whole)
    return True


def _has_gutter(runs: list[Run]) -> bool:
    return any(after.left - run.right > GUTTER * max(run.size, after.size) for run, after in pairwise(runs))


def _is_math(runs: list[Run]) -> bool:
    return all(run.font.is_math or len(run.text) <= 2 or not run.text.isalpha() for run in runs)


def _take_overline(runs: list[Run], rule: Rule) -> bool:
    if not (part := _part(runs, rule, above=False)) or not _is_math(under := runs[part]):
        return False
    box, main = extent(under), _main(under)
    if max(abs(box.left - rule.start), abs(box.right - rule.end), box.top - rule.position) > 0.25 * main.size:
        return False
    whole = formula_run(latex.accented(_written(under), "\u0304", is_wide=True), under, main)
    whole.top = min(whole.top, rule.position)
    runs[part] = [whole]
    return True


def _with_matrices(runs: list[Run]) -> list[Run]:
    """Make a matrix of each tall bracket that holds several rows, the innermost first."""
    result: list[Run] = []  # in reverse
    for run in reversed(runs):
        if run.is_centred and run.text in CLOSERS and run.bottom - run.top > TWO_ROWS * run.size:
            cells, closer = _enclosed(run, result[:-LONGEST_PART:-1])
            rows = rows_of(lines_of(cells, MATRIX_GUTTER)) if closer or run.text == "{" else []
            # The bar of "evaluated at" has a subscript, and is no side of a determinant.
            if len(rows) > 1 and (run.text != "|" or cells[0].size > SMALLER * _main(cells).size):
                grid = columns.grid_of(rows)
                texts = [[formula_of(joined(cell).runs) if cell else "" for cell in row] for row in grid]
                parts = [run, *cells, *closer]
                del result[len(result) - len(parts) + 1 :]
                run = formula_run(latex.matrix(texts, run.text, closer[0].text if closer else ""), parts, run)
        result.append(run)
    return result[::-1]


def _enclosed(opener: Run, following: list[Run]) -> tuple[list[Run], list[Run]]:
    """Return what a bracket holds, and its closing partner if it has one."""
    for at, run in enumerate(following):
        is_as_tall = (
            abs(run.top - opener.top) + abs(run.bottom - opener.bottom) < (ASCENT - DESCENT) * opener.size
        )
        if run.text == CLOSERS[opener.text] and is_as_tall:
            return following[:at], [run]
        slack = 0.3 * opener.size
        if run.left < opener.middle or not opener.top - slack < run.level < opener.bottom + slack:
            return following[:at], []
    return following, []
