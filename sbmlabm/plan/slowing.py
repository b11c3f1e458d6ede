"""Which jumps may be slowed down while they are fast: see `dynamics.leaps.slowing`."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from sbmlabm.expressions.elasticities import elasticity
from sbmlabm.expressions.tree import Expr, walk
from sbmlabm.plan.leaps import Flow

_STEEPEST = 2  # a steeper rate may hang on rare excursions, of which a linear estimate knows nothing
_SUMS = ("add", "sub", "neg")


def _terms(drift: Expr) -> list[Expr]:
    return [x for x in walk(drift, leaf=lambda x: x.op not in _SUMS) if x.op not in _SUMS]


def slowable(
    jumps: Sequence[Flow], drifts: Sequence[Flow], counts: Collection[str], is_nonnegative: Callable[[Expr], bool]
) -> list[bool]:
    """Such a jump changes only these `counts`, which no rate reads steeply, and does not speed itself up."""
    rates = [*(jump.rate for jump in jumps), *(term for drift in drifts for term in _terms(drift.rate))]
    bounds: dict[tuple[Expr, str], tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    bounds |= {(x, name): elasticity(x, name, is_nonnegative) for x in rates for name in x.symbols if name in counts}
    steep = {name for (_, name), (lo, hi) in bounds.items() if not -_STEEPEST <= lo <= hi <= _STEEPEST}

    def calms(rate: Expr, name: str, step: float) -> bool:
        return name in counts and name not in steep and all(step * x <= 0 for x in bounds[rate, name])

    return [all(calms(jump.rate, *change) for change in jump.changes.items()) for jump in jumps]


def sensitive(
    jumps: Sequence[Flow], drifts: Sequence[Flow], watched: Collection[str], is_nonnegative: Callable[[Expr], bool]
) -> set[str]:
    """The variables whose rare excursions may pass a threshold, flip a switch or end in extinction."""
    falling = {name for jump in jumps for name, step in jump.changes.items() if step < 0}
    falling |= {name for drift in drifts for name in drift.changes if not is_nonnegative(drift.rate)}
    found = falling.intersection(watched)
    for flow in (*jumps, *(Flow(term, {}) for drift in drifts for term in _terms(drift.rate))):
        for name in falling & flow.rate.symbols:
            lo, hi = elasticity(flow.rate, name, is_nonnegative)
            if not -1 <= lo <= hi <= (0 if flow.changes.get(name, 0) > 0 else 1):
                found.add(name)
    return found


def directions_of(jumps: Sequence[Flow]) -> list[int]:
    """Numbers them so that jumps which undo or repeat each other have the same."""
    numbers: dict[tuple[tuple[str, float], ...], int] = {}
    directions = []
    for jump in jumps:
        changes = sorted(jump.changes.items())
        unit = changes[0][1] if changes else math.nan
        directions.append(numbers.setdefault(tuple((name, step / unit) for name, step in changes), len(numbers)))
    return directions
