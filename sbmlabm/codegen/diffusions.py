"""One step of a type's stochastic differential equations, and the Brownian bridge inside it.

The step is Heun's method for the drift, which has weak order 2 for additive noise, and Ito's sum for the noise.
"""

from collections.abc import Callable, Iterator, Mapping

from sbmlabm.codegen.conditions import moving_comparisons
from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.layout import bridge_offset
from sbmlabm.codegen.words import END, T, argument
from sbmlabm.dynamics.steppers.diffusion import Diffusion
from sbmlabm.expressions.calculus import Derivative, derivative
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.intervals import greatest, least
from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, apply, draw, substitute, sym, symbols_of, total, where

_SPAN = argument("span")
_STEPS_PER_SPAN, _STEPS_PER_SPAN_IF_SHARED = 100, 500
_RELAXATION_PER_STEP, _RELATIVE_VARIANCE_PER_STEP, _HAZARD_ERROR_PER_STEP = 0.05, 0.004, 4e-4
_DRIFT_ERROR, _NOISE_CHANGE, _NEGLIGIBLE = 2e-4, 0.1, 1e-3
_SAFE_DISTANCE = 4  # standard deviations of a step from a threshold
_FINEST_AT_THRESHOLD, _FINEST_AT_ZERO, _FINEST_FOR_NOISE = 4096, 32, 256  # how many times shorter a step may get


def _sqrt(x: Expr) -> Expr:
    return apply("sqrt", x)


def _finite(x: Expr) -> Expr:
    return where(x < INF, x, 0)


class _Step:
    def __init__(self, code: TypeCode) -> None:
        self.code, self.motion, view = code, code.motion, code.view
        self.drift = {name: view.safe_roots(self.motion.drift[name]) for name in self.motion.solved}
        self.noise = [{name: view.safe_roots(x) for name, x in process.items()} for process in self.motion.noise]
        self.start = {name: view.stored(name) for name in self.motion.solved}
        self.here = self.at(T, self.start)
        self.slope = {name: self.here(rate) for name, rate in self.drift.items()}
        self.variance = {x: total(self.here(p[x]) ** 2 for p in self.noise if x in p) for x in self.motion.solved}

    def at(self, t: Expr, values: Mapping[str, Expr]) -> Callable[[Expr], Expr]:
        return self.code.reader.at(t, given=values)

    def drifted(self, h: Expr) -> dict[str, Expr]:
        return {name: y + h * self.slope[name] for name, y in self.start.items()}

    def _fastest_relaxation(self) -> Expr:
        """A bound on the Jacobian's eigenvalues that does not depend on the variables' units."""
        drift, rows = self.drift, []
        for x, rate in drift.items():
            loops = [y for y in sorted(rate.symbols & drift.keys()) if y != x and x in drift[y].symbols]
            both_ways = (_sqrt(abs(derivative(rate, y) * derivative(drift[y], x))) for y in loops)
            rows.append(_finite(self.here(abs(derivative(rate, x)) + total(both_ways))))
        return greatest(*rows)

    def _rate_limits(self, h: Expr) -> Iterator[Expr]:
        """Rates see a straight line, so they must not differ much across the spread of one step."""
        rates = [*(rate for _, rate in self.code.plan.thinned), *(j.propensity for j in self.motion.jumps)]
        for rate in (write_out(rate) for rate in rates if not self.motion.diffusing.isdisjoint(rate.symbols)):
            for sign in (1, -1):
                moved = {name: y + sign * _sqrt(self.variance[name] * h) for name, y in self.start.items()}
                error = _finite(abs(self.at(T, moved)(rate) - self.here(rate)) * h)
                yield h * (_HAZARD_ERROR_PER_STEP / error) ** 0.5

    def proposal(self) -> Expr:
        shared = not self.motion.diffusing.isdisjoint(symbols_of(self.code.plan.features))
        h = _SPAN / (_STEPS_PER_SPAN_IF_SHARED if shared or self.code.plan.read_ahead else _STEPS_PER_SPAN)
        h = least(h, _RELAXATION_PER_STEP / self._fastest_relaxation())
        stated = [name for name in self.start if name in self.motion.type.noisy]
        growth = (total(derivative(p[x], x) ** 2 for p in self.noise if x in p) for x in stated)
        limits = [_RELATIVE_VARIANCE_PER_STEP / _finite(self.here(x)) for x in growth]
        return greatest(least(h, *limits, *self._rate_limits(h)), h / _FINEST_FOR_NOISE)

    def judgement(self, h: Expr) -> Expr:
        """From how much the drift changes along the step that it alone would take, and the noise with time."""
        ahead, later, errors = self.at(T + h, self.drifted(h)), self.at(T + h, self.start), []
        for name, rate in self.drift.items():
            size = abs(self.start[name]) + abs(self.slope[name]) * h + _sqrt(self.variance[name] * h)
            scale = self.motion.scales[name].typical
            errors.append(abs(ahead(rate) - self.slope[name]) * h / (2 * _DRIFT_ERROR * (size + _NEGLIGIBLE * scale)))
            for now, then in ((self.here(p[name]), later(p[name])) for p in self.noise if name in p):
                errors.append(
                    (abs(then - now) / (_NOISE_CHANGE * abs(now) + _NEGLIGIBLE * (size + scale) / _sqrt(h))) ** 2
                )
        return 1 / _sqrt(greatest(*errors) + where(total(errors) >= 0, 0, INF))

    def _edges(self, h: Expr) -> Iterator[tuple[Expr, Expr]]:
        """The distance to each threshold and zero, and the shortest step to take near it."""
        motion, watches = self.motion, self.code.plan.watches
        conditions = [*(watch.value for watch in watches), *(event.trigger for event in motion.events.values())]
        for comparison in moving_comparisons(list(map(write_out, conditions)), motion):
            yield comparison.args[0] - comparison.args[1], h / _FINEST_AT_THRESHOLD
        # Langevin's equation is poor near zero anyway, so steps that are short already are not cut further for it.
        coarse = greatest(h, _SPAN / _STEPS_PER_SPAN)
        for name in filter(motion.stays_positive, self.start):
            yield sym(name), (h if name in motion.type.noisy else coarse) / _FINEST_AT_ZERO

    def near_edges(self, h: Expr) -> Expr:
        """Near an edge, steps are too short for the path to cross it and come back unseen."""
        limits = [h]
        for gap, shortest in self._edges(h):
            variance = total(Derivative(process)(gap) ** 2 for process in self.noise)
            if variance is not ZERO:
                safe = self.here(where(variance > 0, gap**2 / (_SAFE_DISTANCE**2 * variance), INF))
                limits.append(greatest(safe, shortest))
        return least(*limits)

    def _is_held_up(self, name: str) -> Expr:
        return (self.start[name] >= 0) & (self.here(substitute(self.drift[name], {name: ZERO})) >= 0)

    def _increment(self, sizes: Mapping[str, Expr], drifted: Mapping[str, Expr], h: Expr) -> Expr:
        """Cut off alike on both sides where it could take a variable below zero, which keeps means and conservation."""
        limits = []
        for name in filter(self.motion.stays_positive, sizes):
            room = greatest(drifted[name], ZERO) / sum(name in process for process in self.noise)
            limits.append(where(self._is_held_up(name) & (abs(sizes[name]) > 0), room / abs(sizes[name]), INF))
        increment = _sqrt(h) * draw("normal")
        return greatest(least(increment, least(*limits)), -least(*limits)) if limits else increment

    def changes(self, h: Expr) -> dict[str, Expr]:
        drifted, kicks = self.drifted(h), dict.fromkeys(self.start, ZERO)
        ahead = self.at(T + h, drifted)
        for process in self.noise:
            sizes = {name: (self.here(x) + ahead(x)) / 2 for name, x in process.items()}
            increment = self._increment(sizes, drifted, h)
            kicks |= {name: kicks[name] + size * increment for name, size in sizes.items()}
        predicted = self.at(T + h, {name: drifted[name] + kicks[name] for name in self.start})
        changes = {
            name: (self.slope[name] + predicted(rate)) * (h / 2) + kicks[name] for name, rate in self.drift.items()
        }
        for name in filter(self.motion.stays_positive, self.start):
            changes[name] = where(self._is_held_up(name), greatest(changes[name], -self.start[name]), changes[name])
        return changes


def _define_bridge(code: TypeCode, struct: Diffusion) -> None:
    view = code.view
    with code.module.define(struct, "bridge") as f:
        last, end = view.field("bridged"), view.field("step_end")
        left = where(last < T, greatest((end - T) / (end - last), ZERO), ONE)
        spread = _sqrt(greatest(left * (T - last), ZERO))
        offsets = [view.stored(bridge_offset(index)) for index in range(len(code.motion.noise))]
        f.store({last: T} | {offset: offset * left + spread * draw("normal") for offset in offsets})


def define_diffusion(code: TypeCode) -> Diffusion:
    view, step, struct = code.view, _Step(code), code.module.struct(Diffusion)
    with code.module.define(struct, "propose") as f:
        f.finish(step.proposal())
    with code.module.define(struct, "judge") as f:
        f.finish(step.judgement(argument("h")))
    with code.module.define(struct, "step") as f:
        wanted = greatest(step.near_edges(END - T), abs(T) * 1e-14)
        end = f.remember(where(T + 1.01 * wanted >= END, END, T + wanted))
        changes = step.changes(end - T)
        for name, change in changes.items():
            what = f"The variable {name!r} of {code.name} is no longer a finite number"
            f.require(abs(change) < INF, step.start[name], lambda value, _, what=what: f"{what} (it was {value:g}).")  # type: ignore[misc]
        stores = {view.coefficient(name, 1): change for name, change in changes.items()}
        stores |= {view.stored(bridge_offset(index)): ZERO for index in range(len(step.noise))}
        f.store(
            stores | {view.field("step_end"): end, view.field("step_inverse"): 1 / (end - T), view.field("bridged"): T}
        )
    _define_bridge(code, struct)
    return struct
