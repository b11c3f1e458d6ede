"""How long a step may be for the equations to change little within it. Nothing here depends on units.

Some limits fall to zero at a point, as where noise vanishes. Those stop at a share of the agent's longest step.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from sbmlabm.codegen.diffusions.equations import GUESS, REACH, Equations, finite_or_zero, sqrt
from sbmlabm.codegen.layout import LONGEST_STEP
from sbmlabm.codegen.words import T
from sbmlabm.expressions.calculus import derivative, gradients
from sbmlabm.expressions.intervals import greatest, least
from sbmlabm.expressions.tree import INF, ZERO, Expr, total, walk, where

_RELAXATION_PER_STEP, _RELATIVE_VARIANCE_PER_STEP = 0.05, 0.004
_DRIFT_ERROR, _FORCING_ERROR, _NOISE_CHANGE = 2e-4, 1e-3, 0.1
_NEGLIGIBLE, _NEGLIGIBLE_NOISE = 1e-3, 1e-9  # of a variable's size
_FIRST_STEP = 1e-3  # of the guessed time scale
_FINEST, _FINEST_AT_FEATURES = 1 / 256, 1 / 32  # of the longest step
_RAMP_FOR_DRIFT, _RAMP_FOR_NOISE = 1 / 10, 1 / 256  # of the time gone by
_MOLECULES_PER_STEP, _FEW_MOLECULES = 0.125, 6  # the standard deviation, as a share of the count


def _has_features(x: Expr, names: Collection[str]) -> bool:
    """Whether it may level off, step or turn as these variables change. Sums, products and powers of them do not."""

    def is_still(y: Expr) -> bool:
        return y.symbols.isdisjoint(names)

    def is_plain(y: Expr) -> bool:
        by_constant = y.op in ("div", "pow") and is_still(y.args[1])
        return by_constant or y.op in ("sym", "add", "sub", "neg", "mul", "sqrt", "abs", "min", "max")

    return not all(is_plain(y) for y in walk(x, leaf=is_still) if not is_still(y))


def _is_linear(x: Expr, names: Collection[str]) -> bool:
    return not _has_features(x, names) and all(derivative(x, y).symbols.isdisjoint(names) for y in x.symbols & {*names})


class StepSizes:
    def __init__(self, equations: Equations) -> None:
        self._equations, motion, view = equations, equations.motion, equations.view
        self._diffusing = [name for name in equations.start if name in motion.diffusing]
        self._stated = [name for name in self._diffusing if name in motion.type.noisy]
        self._slopes = dict(
            zip(equations.drift.values(), gradients([*equations.drift.values()], equations.drift), strict=True)
        )
        self._first = _FIRST_STEP * GUESS
        self._longest = view.stored(LONGEST_STEP)
        # A jump or a write may have undone what earlier steps built up.
        self._ramp = greatest(view.field("ramp") * where(view.field("step_inverse") > 0, 1, 0.5), self._first)

    def _finest(self, share: float) -> Expr:
        return where(self._longest > 0, self._longest, self._first) * share

    def _slope(self, x: Expr, name: str) -> Expr:
        return self._slopes[x].get(name, ZERO) if x in self._slopes else derivative(x, name)

    def _fastest_relaxation(self) -> Expr:
        """A bound on the Jacobian's eigenvalues that does not depend on the variables' units."""
        drift, rows = self._equations.drift, []
        for x, rate in drift.items():
            loops = [y for y in sorted(rate.symbols & drift.keys()) if y != x and x in drift[y].symbols]
            both_ways = (sqrt(abs(self._slope(rate, y) * self._slope(drift[y], x))) for y in loops)
            rows.append(finite_or_zero(self._equations.here(abs(self._slope(rate, x)) + total(both_ways))))
        return greatest(*rows)

    def _limits_of_noise(self) -> Iterator[Expr]:
        """A step changes a variable's noise by a small share. Noise that starts from 0 has to be followed up."""
        equations = self._equations
        for name in self._diffusing:
            if name in self._stated:
                growth = total(derivative(x, name) ** 2 for x in equations.noise_of[name])
                if growth is not ZERO:
                    limit = _RELATIVE_VARIANCE_PER_STEP / finite_or_zero(equations.here(growth))
                    is_silent = (self._longest <= 0) & (equations.variance[name] <= 0)
                    yield where(is_silent, self._first, greatest(limit, self._finest(_FINEST)))
            else:
                count, molecule = equations.start[name], 1 / equations.motion.type.size
                squared = greatest(count, molecule) * greatest(count, _FEW_MOLECULES * molecule)
                yield _MOLECULES_PER_STEP**2 * squared / equations.variance[name]

    def _passed_on(self, x: Expr, name: str) -> Expr:
        """How fast the other variables' noise changes a formula of this one. Infinite if slopes cannot tell."""
        equations = self._equations
        others = sorted(x.symbols & equations.motion.diffusing - {name})
        if _has_features(x, set(others).intersection(self._stated)):
            return INF
        rate = total(abs(equations.here(self._slope(x, y))) * sqrt(equations.variance[y]) for y in others)
        return rate if _is_linear(x, set(others).intersection(self._stated)) else where(rate > 0, rate, INF)

    @cached_property
    def _coupling(self) -> list[tuple[Expr, float]]:
        return list(self._limits_of_coupling())

    def _limits_of_coupling(self) -> Iterator[tuple[Expr, float]]:
        """The steps in which noise that a variable gets from others is small beside its own, each with a ramp.

        Longer steps are as good once they are short beside the time in which the variable's spread has built up.
        """
        equations = self._equations
        for name, rate in equations.drift.items():
            own = sqrt(equations.variance[name])
            if (passed := self._passed_on(rate, name)) is not ZERO:
                yield where(passed <= 0, INF, 2 * _RELAXATION_PER_STEP * own / passed), _RAMP_FOR_DRIFT
            if name in self._stated:
                passed = total(self._passed_on(x, name) ** 2 for x in equations.noise_of[name])
                if passed is not ZERO:
                    yield where(passed <= 0, INF, _RELATIVE_VARIANCE_PER_STEP * own**2 / passed), _RAMP_FOR_NOISE

    def _own_limits(self) -> list[Expr]:
        return [_RELAXATION_PER_STEP / self._fastest_relaxation(), *self._limits_of_noise()]

    def relaxation_time(self) -> Expr:
        """In which the drift or the noise changes much. It is infinite for Brownian motion."""
        return least(*self._own_limits()) / _RELAXATION_PER_STEP

    def proposal(self) -> Expr:
        return least(*self._own_limits(), *(greatest(limit, self._ramp) for limit, _ in self._coupling))

    def _errors(self, h: Expr) -> Iterator[Expr]:
        """From how much the drift and the noise change along the step that the drift alone would take."""
        equations, drifted = self._equations, self._equations.drifted(h)
        start, slope = equations.start, equations.slope
        ahead, unmoved = equations.at(T + h, drifted), equations.at(T + h, start)
        for name, rate in equations.drift.items():
            size = abs(start[name]) + abs(slope[name]) * h + sqrt(equations.variance[name] * h)
            scale, change = equations.motion.scales[name].typical, ahead(rate) - slope[name]
            stated = name in self._stated
            least_size = where(equations.variance[name] > 0 if stated else ZERO, 0, _NEGLIGIBLE * scale)
            yield abs(change) * h / (2 * _DRIFT_ERROR * (size + least_size))
            later = equations.at(T + h, drifted | {name: start[name]}) if stated else unmoved
            negligible = (_NEGLIGIBLE_NOISE if stated else _NEGLIGIBLE) * (size + scale) / sqrt(h)
            for x in equations.noise_of[name]:
                now = equations.here(x)
                yield (abs(later(x) - now) / (_NOISE_CHANGE * abs(now) + negligible)) ** 2

    def _factors_for_forcings(self, h: Expr) -> Iterator[Expr]:
        """A forcing is followed however little it moves a variable."""
        equations = self._equations
        middle, end = equations.at(T + h / 2, equations.start), equations.at(T + h, equations.start)
        for name, rate in equations.drift.items():
            if (now := equations.slope[name]) is not end(rate):
                size = abs(now) + abs(end(rate)) + sqrt(equations.variance[name] / h)
                error = finite_or_zero(abs(now - 2 * middle(rate) + end(rate)) / (3 * _FORCING_ERROR * size))
                yield 1 / sqrt(error)

    def _factors_for_features(self, h: Expr) -> Iterator[Expr]:
        """A formula that changes little more over twice the reach of the noise has a feature within it."""
        equations = self._equations
        near, far = (equations.over_noise(h, reach, self._stated) for reach in (REACH, 2 * REACH))
        for x in (*equations.drift.values(), *(x for name in self._stated for x in equations.noise_of[name])):
            if _has_features(x, self._stated):
                width, wider = near(x).hi - near(x).lo, far(x).hi - far(x).lo
                yield where((width < INF) & (width <= 0.75 * wider + 1e-9 * near(x).magnitude), 1.25, 0.5)

    def _factors_for_curvature(self, h: Expr) -> Iterator[Expr]:
        """The limits on relaxation and on noise again, by slopes across the reach of the noise, and less strictly."""
        equations = self._equations
        for name in self._stated:
            over, reach = equations.over_noise(h, REACH, [name]), REACH * sqrt(equations.variance[name] * h)
            for x in (equations.drift[name], *equations.noise_of[name]):
                if not _is_linear(x, [name]):
                    change = over(x).hi - over(x).lo
                    slope = where(change > 1e-9 * over(x).magnitude, change / (2 * reach), 0)
                    is_drift = x is equations.drift[name]
                    limit = _RELAXATION_PER_STEP / slope if is_drift else _RELATIVE_VARIANCE_PER_STEP / slope**2
                    yield sqrt(2 * limit / h)

    def judgement(self, h: Expr) -> Expr:
        """By what factor a step of size h could change."""
        errors = list(self._errors(h))
        factors = [1 / sqrt(greatest(*errors) + where(total(errors) >= 0, 0, INF))]
        for factor in (*self._factors_for_forcings(h), *self._factors_for_features(h)):
            factors.append(greatest(factor, self._finest(_FINEST_AT_FEATURES) / h))
        factors += [greatest(factor, self._finest(_FINEST) / h) for factor in self._factors_for_curvature(h)]
        return least(*factors)

    def memory(self, h: Expr) -> dict[Expr, Expr]:
        """The stores that note a step of size h."""
        stores = {self._longest: greatest(self._longest, h)}
        if ramps := [ramp for _, ramp in self._coupling]:
            stores[self._equations.view.field("ramp")] = greatest(self._ramp, h * (1 + min(ramps)))
        return stores
