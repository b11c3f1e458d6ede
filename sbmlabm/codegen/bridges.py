"""A diffusion within a step: its smooth part, plus a Brownian bridge for each Wiener process."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.expressions.intervals import Range, greatest, least
from sbmlabm.expressions.roots import rooted
from sbmlabm.expressions.tree import INF, ZERO, Expr, Rewriter, apply, fold, substitution, sym, total, where
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.walls import Wall, by_variable

_REACH = 7.2  # standard deviations, which a bridge exceeds at one time in 10^12
_WHOLE_FROM = 0.25  # a share of the step, from which the range of the whole bridge is about as tight, and is free


def safe_roots(motion: Motion) -> Rewriter:
    """A trial step may overshoot zero, which must not make a formula NaN."""
    solved = frozenset(motion.solved)
    return rooted(lambda base: base if base.symbols.isdisjoint(solved) else apply("max", base, 0))


class WithinWalls:
    """Cuts a Wiener increment off where it could take a variable from these values through a wall that `holds`.

    It is cut alike on both sides and for all variables, which keeps means and conserved totals.
    """

    def __init__(self, values: Mapping[str, Expr], holds: Mapping[Wall, Expr], motion: Motion) -> None:
        noise = by_variable(motion.noise)
        self._rooms: dict[str, list[tuple[Expr, Expr]]] = defaultdict(list)
        for wall, holding in holds.items():
            room = greatest(wall.room(values[wall.name]), ZERO) / len(noise[wall.name])
            self._rooms[wall.name].append((room, holding))

    def __call__(self, increment: Expr, sizes: Mapping[str, Expr]) -> Expr:
        limits = [
            where(holds & (abs(size) > 0), room / abs(size), INF)
            for name, size in sizes.items()
            for room, holds in self._rooms[name]
        ]
        return greatest(least(increment, limit := least(*limits)), -limit) if limits else increment


class Bridges:
    """Of one cursor's step. `pieces` are the smooth parts, and `length` and `key` are the step's."""

    def __init__(self, motion: Motion, pieces: Mapping[str, Polynomial], length: Expr, key: Expr) -> None:
        self._motion, self._pieces, self._key = motion, pieces, key
        self._share, self._scale = pieces[motion.solved[0]].share, apply("sqrt", length)
        self._names = [f"@bridge:{index}" for index in range(len(motion.noise))]

    def at(self, t: Expr, resolution: Expr = ZERO) -> dict[str, Expr]:
        """By the names that `paths` has for them."""
        key, share, names = self._key, self._share(t), enumerate(self._names)
        return {name: self._scale * apply("brownian_bridge", key, index, share, resolution) for index, name in names}

    def over(self, a: Expr, b: Expr) -> dict[str, Range]:
        width, ranges = self._share(b) - self._share(a), {}
        is_part, resolution = width < _WHOLE_FROM, width / 8
        deviation = where(is_part, apply("sqrt", (width + resolution) / 2), 0.5)
        radius = where(self._key > 0, _REACH * self._scale * deviation, 0)
        for name, value in self.at((a + b) / 2, resolution).items():
            middle = where(is_part, value, 0)
            ranges[name] = Range(middle - radius, middle + radius)
        return ranges

    def rounding(self, wall: Wall) -> Expr:
        """How far from a wall a step that reaches it may seem to end."""
        return 1e-13 * total(map(abs, self._pieces[wall.name].coefficients[1:])) + 1e-15 * abs(wall.position)

    def _holds(self, wall: Wall) -> Expr:
        """Whether neither end of the step is beyond it."""
        terms = self._pieces[wall.name].coefficients
        return (wall.room(terms[0]) >= 0) & (wall.room(total(terms)) >= -self.rounding(wall))

    @cached_property
    def paths(self) -> dict[str, Expr]:
        """Each diffusion as a formula in the bridges and in bare names, which stand for the smooth parts."""
        motion = self._motion
        smooth = {name: sym(name) for name in motion.solved if name in motion.diffusing}
        holds, safe = {wall: self._holds(wall) for wall in motion.walls}, safe_roots(motion)
        within_walls, moves = WithinWalls(smooth, holds, motion), []
        for bridge, process in zip(self._names, motion.noise, strict=True):
            sizes = {name: safe(x) for name, x in process.items()}
            increment = within_walls(sym(bridge), sizes)
            moves.append({name: size * increment for name, size in sizes.items()})
        departures = {name: total(terms) for name, terms in by_variable(moves).items()}
        # Conditions are searched for on the smooth part. Steps make it rare for a bridge to contradict one, and then
        # it is left out. So is its mirror image, which keeps the mean.
        rough = substitution({name: smooth[name] + x for name, x in departures.items()})
        agrees = fold("and", [abs(rough(gap) - gap) <= abs(gap) for gap in motion.gaps], 1)
        paths = {name: smooth[name] + agrees * x for name, x in departures.items()}
        for wall in motion.walls:
            paths[wall.name] = wall.inside(paths[wall.name], holds[wall])
        return paths
