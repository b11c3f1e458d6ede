"""A type's stochastic differential equations, as they are at the start of a step."""

from collections.abc import Callable, Collection, Mapping

from sbmlabm.codegen.bridges import safe_roots
from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.words import T, argument
from sbmlabm.expressions.intervals import Encloser, Range, hull
from sbmlabm.expressions.tree import INF, Expr, apply, total, where
from sbmlabm.plan.walls import by_variable

GUESS = argument("guess")
REACH = 3.5  # standard deviations that a step is taken to stay within
_ROUNDING = 1e-13


def sqrt(x: Expr) -> Expr:
    return apply("sqrt", x)


def finite_or_zero(x: Expr) -> Expr:
    return where(x < INF, x, 0)


class Equations:
    """`drift` and `noise` are in the plan's names. All else is lowered."""

    def __init__(self, code: TypeCode) -> None:
        self.code, self.motion, self.view = code, code.motion, code.view
        motion, view, solved = code.motion, code.view, code.motion.solved
        safe = safe_roots(motion)
        self.drift = {name: safe(motion.drift[name]) for name in solved}
        self.noise = [{name: safe(x) for name, x in process.items()} for process in motion.noise]
        self.noise_of = by_variable(self.noise)
        self.start = {name: view.stored(name) for name in solved}
        for wall in self.motion.walls:  # a step that ended at a wall did so exactly
            value = self.start[wall.name]
            self.start[wall.name] = where(abs(wall.room(value)) <= view.bridges.rounding(wall), wall.position, value)
        self.here = self.at(T, self.start)
        self.slope = {name: self.here(rate) for name, rate in self.drift.items()}
        self.variance = {name: total(self.here(x) ** 2 for x in self.noise_of[name]) for name in solved}  # per time

    def at(self, t: Expr, values: Mapping[str, Expr]) -> Callable[[Expr], Expr]:
        return self.code.reader.at(t, given=values)

    def drifted(self, h: Expr) -> dict[str, Expr]:
        return {name: y + h * self.slope[name] for name, y in self.start.items()}

    def over_noise(self, h: Expr, deviations: float, names: Collection[str]) -> Encloser:
        """Encloses formulas over as far as noise alone takes these variables in a step."""
        box = {name: hull(y) for name, y in self.start.items()}
        for name in names:
            radius = deviations * sqrt(self.variance[name] * h)
            box[name] = Range(self.start[name] - radius, self.start[name] + radius)
        for wall in (wall for wall in self.motion.walls if wall.name in names):
            within = wall.room(self.start[wall.name]) >= 0
            box[wall.name] = Range(*(wall.inside(end, within) for end in box[wall.name][:2]))
        return self.code.reader.over(T, T, self.code.plan.signs, given=box)

    def over_step(self, h: Expr) -> Encloser:
        """Encloses formulas over wherever a step may go."""
        box = {name: hull(self.start[name], end) for name, end in self.drifted(h).items()}
        for name in filter(self.motion.diffusing.__contains__, self.start):
            spread = REACH * sqrt(self.variance[name] * h)
            radius = spread + where(spread > 0, _ROUNDING * abs(self.start[name]), 0)
            box[name] = Range(box[name].lo - radius, box[name].hi + radius)
        return self.code.reader.over(T, T + h, self.code.plan.signs, given=box)
