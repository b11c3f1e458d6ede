"""What a model's formulas can say of continuous space: distances, and aggregates over the agents within reach."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, runtime_checkable

from sbmlabm.errors import ModelError
from sbmlabm.expressions.aggregates import Aggregate
from sbmlabm.expressions.intervals import least
from sbmlabm.expressions.remainders import remainder
from sbmlabm.expressions.sites import SiteFunction
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, Rewriter, apply, num, substitute, sym, total, where
from sbmlabm.native.continuum import PACE, POWERS
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.symbols import STORED
from sbmlabm.spec.space import Space

_COUNTED, _SUMMED = SiteFunction("near", 0, math.inf), SiteFunction("near", -math.inf, math.inf)
FURTHEST = 16  # times the shortest course in a sum: how far ahead that is followed
_TOLERANCE = 1e-10  # of the reach, so that agents which are placed just that far apart are near in any units


class Whereabouts(NamedTuple):
    id: Expr
    position: Sequence[Expr]


@runtime_checkable
class Locating(Protocol):
    def whereabouts(self, agent: str) -> Whereabouts:
        """Of the agent with this name in a formula."""


class Use(Enum):
    PRESENT = auto()  # by a kernel or a record
    RATE = auto()
    STORED = auto()
    COURSE = auto()  # stored as a polynomial in time, since its term changes continuously


class NearTotal(NamedTuple):
    """A count or a sum over the other agents within reach."""

    type: str
    term: Expr  # as written; ONE for a count
    use: Use = Use.PRESENT
    power: int = 0  # of a course's coefficient, or PACE


def is_near_total(x: Expr) -> bool:
    """Its arguments are then its place in `Continuum.totals`, an id and three coordinates."""
    return x.op == "site" and x.value in (_COUNTED, _SUMMED)


class Continuum:
    def __init__(self, space: Space) -> None:
        self.axes = list(space.position or ())
        self.lengths = [float(x) for x in space.size or [0] * len(self.axes)]
        self.periodic, self.reach = space.periodic, space.reach or 0.0
        self.outside: set[str] = set()  # the types that have no position
        self.totals: list[NearTotal] = []  # that formulas read
        self.stored: dict[str, NearTotal] = {}  # by the hidden variables that can hold them
        self.changes_continuously: Callable[[str, Expr], bool]  # a type's term; the plan gives it

    @property
    def limit(self) -> float:
        """The square of the greatest distance that is within reach."""
        return (self.reach * (1 + _TOLERANCE)) ** 2

    def _from_mirror(self, axis: int, x: Expr) -> Expr:
        """Less the nearest even multiple of the box's length."""
        return x - 2 * self.lengths[axis] * apply("floor", x / (2 * self.lengths[axis]) + 0.5)

    def inside(self, axis: int, x: Expr) -> Expr:
        """Where the walls put a coordinate. They leave one that is in the box as it is."""
        length = self.lengths[axis]
        if not length:
            return x
        if self.periodic:
            return apply("min", math.nextafter(length, 0), remainder(x, num(length)))
        return apply("min", length, abs(self._from_mirror(axis, x)))

    def orientation(self, axis: int, x: Expr) -> Expr:
        """The slope of `inside`, between reflecting walls."""
        return where(self._from_mirror(axis, x) < 0, -1, 1)

    def squared_distance(self, one: Sequence[Expr], other: Sequence[Expr]) -> Expr:
        gaps = [abs(a - b) for a, b in zip(one, other, strict=True)]
        gaps = [least(x, length - x) if self.periodic else x for x, length in zip(gaps, self.lengths, strict=True)]
        return total(gap * gap for gap in gaps)

    def distance(self, one: Sequence[Expr], other: Sequence[Expr]) -> Expr:
        return apply("sqrt", self.squared_distance(one, other))

    def total(self, wanted: NearTotal, around: Whereabouts) -> Expr:
        if wanted not in self.totals:
            self.totals.append(wanted)
        function = _COUNTED if wanted.term is ONE else _SUMMED
        return function(self.totals.index(wanted), around.id, *(*around.position, ZERO, ZERO)[:3])

    def total_in(self, x: Expr) -> NearTotal:
        return self.totals[int(x.args[0].value)]

    def used_as(self, use: Use, x: Expr, power: int = 0) -> Expr:
        return self.total(self.total_in(x)._replace(use=use, power=power), Whereabouts(x.args[1], x.args[2:]))

    def name_for(self, prefix: str, x: Expr) -> str:
        """Of the total in it, around whichever agent."""
        return f"{prefix}{'count' if x.value is _COUNTED else 'value'}:near{x.args[0].value:.0f}"

    def _store(self, x: Expr) -> Expr:
        self.stored[name := self.name_for(STORED, x)] = self.total_in(x)
        return sym(name)

    def _as_stored(self, x: Expr) -> Expr:
        if not self.changes_continuously(*self.total_in(x)[:2]):
            return self._store(self.used_as(Use.STORED, x))
        # Far beyond its end a cubic is so large that a solver's step to there would be inexact at its start.
        value, gone, pace = ZERO, TIME - sym(SINCE), self._store(self.used_as(Use.COURSE, x, PACE))
        gone = where(gone * pace < FURTHEST, gone, FURTHEST / apply("max", pace, 1e-300))
        for power in reversed(range(POWERS)):
            value = self._store(self.used_as(Use.COURSE, x, power)) + gone * value
        return value

    def as_stored(self, x: Expr) -> Expr:
        """A formula about one agent, with hidden variables for each local aggregate."""
        return Rewriter(lambda part: self._as_stored(part) if is_near_total(part) else None)(x)

    def as_it_is(self, x: Expr, around: Whereabouts) -> Expr:
        """The reverse, for what is read in the present."""
        totals = {name: self.stored[name] for name in sorted(x.symbols & self.stored.keys())}
        now = {name: ZERO if y.power else self.total(y._replace(use=Use.PRESENT), around) for name, y in totals.items()}
        return substitute(x, now | {SINCE: TIME})

    def require_reach(self, what: str) -> None:
        if not self.reach:
            raise ModelError(f"{what} needs a `reach` in the `space`: how far apart two agents can be and be near.")

    def require_position(self, agent_type: str) -> None:
        if agent_type in self.outside:
            raise ModelError(f"{agent_type} has no {self.axes[0]!r}, so it is outside the space, and near nobody.")

    def resolved(self, x: Expr, names: object) -> Expr:
        """Of a `spatial` node or a local aggregate, as it was parsed."""
        if x.op == "spatial" and x.value != "distance":
            raise ModelError(f"`{x.value}` is about sites, and this space is continuous.")
        if x.op == "aggregate" and x.value.where != "near":
            raise ModelError("`here` is about sites, and this space is continuous. Use `near`.")
        if not isinstance(names, Locating):
            raise ModelError("There is no agent here for others to be near.")
        agents = [names.whereabouts(arg.value.removesuffix(".site")) for arg in x.args]
        if x.op == "spatial":
            return self.distance(agents[0].position, agents[1].position)
        self.require_reach("`near`")
        written: Aggregate = x.value
        self.require_position(written.type)
        value = self.total(NearTotal(written.type, written.term), agents[0])
        if written.function != "mean":
            return value
        return value / apply("max", self.total(NearTotal(written.type, ONE), agents[0]), 1)
