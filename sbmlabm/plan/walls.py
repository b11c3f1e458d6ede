"""The values that a diffusion cannot cross, because its noise vanishes there or because it counts molecules."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sbmlabm.expressions.calculus import derivative, is_differentiable
from sbmlabm.expressions.factors import factors
from sbmlabm.expressions.intervals import greatest, least
from sbmlabm.expressions.roots import is_root
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, substitute, where


class Wall(NamedTuple):
    name: str
    position: Expr
    side: Expr  # 1 if the variable stays above it, and -1 if below

    def room(self, value: Expr) -> Expr:
        return self.side * (value - self.position)

    def inside(self, value: Expr, holds: Expr) -> Expr:
        """The nearest value on the right side, if the wall holds."""
        lowest = where(holds & (self.side > 0), self.position, -INF)
        return least(greatest(value, lowest), where(holds & (self.side < 0), self.position, INF))


def _walls_under_roots(name: str, size: Expr, moving: Collection[str]) -> Iterator[Wall]:
    """The zeros of linear factors, such as both of `sqrt(x * (K - x))`."""
    roots = [x for x, divides in factors(size) if is_root(x) and not divides]
    for x, divides in (factor for root in roots for factor in factors(root.args[0])):
        if divides or x.symbols.intersection(moving) != {name} or not (is_smooth(x, [name]) and is_differentiable(x)):
            continue
        if name not in (slope := derivative(x, name)).symbols:
            yield Wall(name, -substitute(x, {name: ZERO}) / slope, where(slope > 0, 1, -1))


def _walls_of_noise(name: str, size: Expr, moving: Collection[str]) -> list[Wall]:
    usual = [Wall(name, ZERO, ONE), Wall(name, ONE, -ONE), Wall(name, -ONE, ONE)]
    walls = [wall for wall in usual if substitute(size, {name: wall.position}) is ZERO]
    return [*walls, *_walls_under_roots(name, size, moving)]


def by_variable(noise: Sequence[Mapping[str, Expr]]) -> defaultdict[str, list[Expr]]:
    """The sizes of each variable's noise, from those of each Wiener process."""
    sizes = defaultdict(list)
    for process in noise:
        for name, size in process.items():
            sizes[name].append(size)
    return sizes


def find_walls(noise: Sequence[Mapping[str, Expr]], stated: Collection[str], moving: Collection[str]) -> list[Wall]:
    """`stated` are the variables with `noise`. The others count molecules."""
    walls = []
    for name, sizes in by_variable(noise).items():
        if name not in stated:
            walls.append(Wall(name, ZERO, ONE))
            continue
        first, *others = (dict.fromkeys(_walls_of_noise(name, size, moving)) for size in sizes)
        walls += [wall for wall in first if all(wall in other for other in others)]
    return walls
