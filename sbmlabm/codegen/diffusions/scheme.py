"""One step: Heun's method for the drift, which has weak order 2 for additive noise, and Ito's sum for the noise."""

from collections.abc import Mapping

from sbmlabm.codegen.bridges import WithinWalls
from sbmlabm.codegen.diffusions.equations import Equations, sqrt
from sbmlabm.codegen.words import T
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.tree import ZERO, Expr, draw, fold, substitute, total, where
from sbmlabm.plan.walls import Wall, by_variable


def _holds(equations: Equations, wall: Wall) -> Expr:
    """Whether the variable is within the wall, and the drift does not take it through."""
    drift = equations.here(substitute(equations.drift[wall.name], {wall.name: wall.position}))
    return (wall.room(equations.start[wall.name]) >= 0) & (wall.side * drift >= 0)


def _noise_slopes(equations: Equations, process: Mapping[str, Expr], h: Expr) -> dict[str, Expr]:
    """How a process changes its own sizes, for Milstein's term. It is left out where it is not small."""
    if equations.motion.type.noisy.isdisjoint(process):
        return dict.fromkeys(process, ZERO)
    slopes = {name: equations.here(Derivative(process)(size)) for name, size in process.items()}
    small = [x**2 * h < 0.01 * equations.here(process[name]) ** 2 for name, x in slopes.items() if x is not ZERO]
    return {name: where(fold("and", small, 1), x, 0) for name, x in slopes.items()}


def coefficients(equations: Equations, h: Expr) -> dict[str, tuple[Expr, Expr, Expr]]:
    """Of the parabola that each variable follows through a step, apart from its Brownian bridge."""
    start, drifted, motion = equations.start, equations.drifted(h), equations.motion
    holds = {wall: _holds(equations, wall) for wall in motion.walls}
    ahead, within_walls, moves = equations.at(T + h, drifted), WithinWalls(drifted, holds, motion), []
    for process in equations.noise:
        sizes = {name: (equations.here(x) + ahead(x)) / 2 for name, x in process.items()}
        increment = within_walls(sqrt(h) * draw("normal"), sizes)
        slopes = _noise_slopes(equations, process, h)
        moves.append({x: sizes[x] * increment + slopes[x] * (increment**2 - h) / 2 for x in process})
    kicks = dict.fromkeys(start, ZERO) | {name: total(terms) for name, terms in by_variable(moves).items()}
    predicted = equations.at(T + h, {name: drifted[name] + kicks[name] for name in start})
    linear = {name: equations.slope[name] * h + kicks[name] for name in start}
    bend = {name: (predicted(rate) - equations.slope[name]) * (h / 2) for name, rate in equations.drift.items()}
    for wall in motion.walls:
        name, gap = wall.name, wall.position - start[wall.name]
        linear[name] = where(holds[wall] & (wall.side * (linear[name] - gap) < 0), gap, linear[name])
        gap -= linear[name]
        bend[name] = where(holds[wall] & (wall.side * (bend[name] - gap) < 0), gap, bend[name])
    return {name: (start[name], linear[name], bend[name]) for name in start}
