"""Steps near a threshold are too short for the path to cross it and come back unseen.

On the way to a threshold they shrink to a share of the longest since the last crossing, so the time of a crossing
is as precise in any units. A Brownian path then crosses again infinitely often, so one longer step takes it away.
"""

from collections.abc import Mapping

from sbmlabm.codegen.diffusions.equations import GUESS, Equations
from sbmlabm.codegen.layout import LONGEST_STEP, threshold_words
from sbmlabm.codegen.words import T
from sbmlabm.expressions.intervals import greatest, least
from sbmlabm.expressions.tree import Expr, fold, num, where

_FINEST = 2.0**-16  # of the longest step on the way
_FINEST_ON_RETURN = 2.0**-10  # of the step that left the threshold
_LEAVING_PER_STEP, _LEAVING_PER_TIME = 1 / 16, 1 / 64
_INSTANT = 1e-13  # of the time


class Thresholds:
    """Each has its `finest` step, and its `overshoot`: how far the last step went past it, or -1 if it did not."""

    def __init__(self, equations: Equations) -> None:
        self._equations, gaps = equations, equations.motion.gaps
        words = [map(equations.view.stored, threshold_words(index)) for index in range(len(gaps))]
        self._each = [(gap, finest, overshoot) for gap, (finest, overshoot) in zip(gaps, words, strict=True)]

    def _clearance(self, gap: Expr, h: Expr) -> Expr:
        """The distance to the threshold, over how far a step may go towards it. NaN if both are 0."""
        here, reach = self._equations.here(gap), self._equations.over_step(h)(gap)
        return abs(here) / where(here > 0, here - reach.lo, where(here < 0, reach.hi - here, reach.hi - reach.lo))

    def finest_steps(self, wanted: Expr) -> dict[Expr, Expr]:
        """The stores that set the finest steps, for a newborn and after a crossing."""
        time = greatest(GUESS, self._equations.view.stored(LONGEST_STEP))
        leaving, stores = least(wanted * _LEAVING_PER_STEP, time * _LEAVING_PER_TIME), {}
        for gap, finest, overshoot in self._each:
            has_just_crossed = abs(self._equations.here(gap)) <= overshoot * (1 + 1e-6)
            is_on = has_just_crossed | (self._clearance(gap, _INSTANT * abs(T)) < 1)
            stores[finest] = where(overshoot < 0, finest, where(is_on, leaving, 0))
        return stores

    def clear_step(self, h: Expr) -> Expr:
        """How long a step may be, from how near one of size h would come."""
        limits = []
        for gap, finest, _ in self._each:
            ratio = self._clearance(gap, h)
            # Noise reaches as the root of h and drift as h, so a deep cut assumes drift, lest it cut too much.
            factor = 0.95 * ratio * greatest(ratio, num(0.5))
            limits.append(where(ratio < 1, greatest(h * greatest(factor, num(1e-3)), finest), greatest(h, finest)))
        return least(*limits)

    def is_at_one(self, h: Expr) -> Expr:
        """Whether the step is at a threshold, where a bridge would cross it."""
        return fold("or", [h < 1.1 * finest for _, finest, _ in self._each], 0)

    def memory(self, h: Expr, end: Mapping[str, Expr]) -> dict[Expr, Expr]:
        stores, at_end = {}, self._equations.at(T + h, end)
        for gap, finest, overshoot in self._each:
            before, after = self._equations.here(gap), at_end(gap)
            crossed = ((before <= 0) & (after >= 0)) | ((before >= 0) & (after <= 0))
            stores[finest] = greatest(finest * where(overshoot < 0, 1, _FINEST_ON_RETURN), h * _FINEST)
            stores[overshoot] = where(crossed, abs(after), -1)
        return stores
