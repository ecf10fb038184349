"""Rules that belong to a line of text: they strike it out or underline it, or stand for a character."""

from dataclasses import replace

from ingest_service.read.typeset.runs import Rule, Run, extent

STRIKE_HEIGHTS = (0.15, 0.45)
OVERHANG = 0.6


def take_stroke(runs: list[Run], rule: Rule) -> bool:
    """Apply a rule to the runs that it belongs to. Return whether there are any."""
    y, start, end, _ = rule
    near = [
        run
        for run in runs
        if run.left < end + run.size
        and run.right > start - run.size
        and -0.4 < (run.baseline - y) / run.size < 0.45
    ]
    covered = [
        run for run in near if min(run.right, end) - max(run.left, start) > 0.6 * (run.right - run.left)
    ]
    if _spans(rule, struck := [run for run in covered if _is_struck(run, rule)]):
        for run in struck:
            run.is_struck = True
        return True
    if _spans(rule, [run for run in covered if run.baseline < y]):
        return True
    is_free = not any(run.left < end and run.right > start for run in near)
    return is_free and (_take_underscore(runs, rule, near) or _take_minus(rule, near))


def _is_struck(run: Run, rule: Rule) -> bool:
    lowest, highest = STRIKE_HEIGHTS
    return lowest < (run.baseline - rule.position) / run.size < highest


def _spans(rule: Rule, runs: list[Run]) -> bool:
    if not runs:
        return False
    box = extent(runs)
    return max(abs(box.left - rule.start), abs(box.right - rule.end)) < OVERHANG * runs[0].size


def _take_underscore(runs: list[Run], rule: Rule, near: list[Run]) -> bool:
    """TeX's older fonts have no underscore, so it draws one."""
    level = [run for run in near if abs(run.baseline - rule.position) < 0.1 * run.size]
    width = rule.end - rule.start
    if not level or width > 0.7 * level[0].size:
        return False
    before = [run for run in level if run.right <= rule.start]
    like = before[-1] if before else level[0]
    score = replace(
        like, text="_", left=rule.start - 0.2 * width, right=rule.end, follows_space=False, is_latex=False
    )
    runs.insert(runs.index(like) + bool(before), score)
    return True


def _take_minus(rule: Rule, near: list[Run]) -> bool:
    """Matplotlib draws the minus of a negative label as a shape."""
    for run in near:
        is_before = (
            0 < run.left - rule.end < 0.2 * run.size and 0.5 < (rule.end - rule.start) / run.size < 0.8
        )
        if is_before and run.text[:1].isdigit() and _is_struck(run, rule):
            run.text, run.left = f"−{run.text}", rule.start
            return True
    return False
