"""Finds the first instant at which a condition changes, however briefly it does."""

from sbmlabm.native.agent_types import Condition
from sbmlabm.native.basics import INF, after, before, elapsed, exists, larger, smaller, spend
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

# Shares of the time so far: the shortest stretch that is looked into, and the same once a search has stalled.
FINEST, SLOW_RESOLUTION, BLIND_RESOLUTION = 1e-18, 1e-6, 1e-3
_TRIES_PER_REVIEW = 512


@inlined
def review(run: Run, tries: int, t: float, mark: float, resolution: float, decided: bool) -> tuple[float, float, bool]:
    """Coarsens a search that has got nowhere since `mark`, as on `x > y` where both move as one.

    It does so further if the bounds have `decided` nothing at all since then. Gives the new last three.
    """
    if tries % _TRIES_PER_REVIEW:
        return mark, resolution, decided
    coarse = (SLOW_RESOLUTION if decided else BLIND_RESOLUTION) * elapsed(run, t)
    return t, coarse if t - mark < _TRIES_PER_REVIEW * coarse else FINEST * elapsed(run, t), False


@native
def _pin_down(
    run: Run, condition: Condition, cursor: Cursor, a: float, at_a: float, b: float, at_b: float
) -> tuple[float, float]:
    """Narrows a change between a and b to neighbouring floats, by the Illinois method."""
    side, tries = 0, 0
    while after(a) < b and (b - a > FINEST * elapsed(run, a) or a < 0 < b):
        tries += 1
        guess = a + (b - a) * (at_a / (at_a - at_b))
        if (tries > 8 and tries % 3 == 0) or not a <= guess <= b:
            guess = a + (b - a) / 2
        guess = smaller(larger(guess, after(a)), before(b))
        if a < 0 < b:  # floats are so dense there that a change at 0 would be placed just beside it
            guess = 0.0
        margin = condition.margin(run, cursor, guess)
        if margin > 0:
            b, at_b, at_a, side = guess, margin, at_a / 2 if side > 0 else at_a, 1
        else:
            a, at_a, at_b, side = guess, margin, at_b / 2 if side < 0 else at_b, -1
    return a, b


@native
def _search(run: Run, condition: Condition, cursor: Cursor, a: float, b: float) -> float:
    found, width, tries = INF, b - a, 0
    mark, resolution, decided, near_enough = a, FINEST * elapsed(run, a), False, 0.0
    while a <= b and not run.fault:
        end = smaller(a + width, b)
        tries += 1
        mark, resolution, decided = review(run, tries, a, mark, resolution, decided)
        spend(run, 1)
        if not condition.may_change(run, cursor, a, end):
            decided = decided or end > a
        else:
            at_a = condition.margin(run, cursor, a)
            if at_a > 0:
                return a
            at_end = condition.margin(run, cursor, end)
            if at_end > 0:  # a change, but there may be an earlier one
                b, found = _pin_down(run, condition, cursor, a, at_a, end, at_end)
                width, near_enough = b - a, 1e-9 * (b - a)
                continue
            if found - a <= near_enough:
                break
            if end - a > resolution:
                width = smaller(width, end - a) / 2
                continue
        width = larger(2 * width, after(end) - end)
        a = after(end)
    return found


@inlined
def first_change(run: Run, condition: Condition, cursor: Cursor, a: float, b: float) -> float:
    """The first time from a to b, both included, that is on the changed side. Infinite if there is none."""
    if exists(condition.may_change):
        return _search(run, condition, cursor, a, b)
    return a if a <= b and condition.margin(run, cursor, a) > 0 else INF
