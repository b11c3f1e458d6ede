"""Where a type has its position in continuous space, and what the walls do to it along each axis."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sbmlabm.errors import ModelError
from sbmlabm.expressions.factors import factors
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, replace_parts, sym, symbols_of, total
from sbmlabm.plan.continuum import Continuum
from sbmlabm.sbml import Equations, stored_value
from sbmlabm.spec import ModelSpec

_ROUNDING = 1e-9  # of the box's length


class Rebound(Enum):
    NONE = auto()  # there are no walls
    FOLDED = auto()  # it goes on beyond them, and is read as they fold it: a diffusion, or what a rule gives
    PUT_BACK = auto()  # it is wrapped or reflected whenever it is outside
    TURNED = auto()  # likewise, and its velocity changes sign
    STOPPED = auto()  # it stays at a wall while its equation pushes it outwards


class Axis(NamedTuple):
    number: int
    name: str
    variable: str | None  # None if a rule or an input gives it
    rebound: Rebound
    turned: str = ""  # the variable that turning changes
    turn: Expr = ZERO  # and its new value

    @property
    def direction(self) -> str:
        """The trait that is turned if the model has no variable for that."""
        return direction_of(self.name)


def direction_of(axis: str) -> str:
    return f"{axis}.direction"


def _has_position(continuum: Continuum, equations: Equations, traits: Collection[str]) -> bool:
    lacking = [name for name in continuum.axes if name not in equations.readings and name not in traits]
    if lacking and (present := [name for name in continuum.axes if name not in lacking]):
        raise ModelError(
            f"It has {present[0]!r} of the `position`, but no {lacking[0]!r}. Give it both, or neither to leave it "
            "outside the space."
        )
    return not lacking


def find_outsiders(continuum: Continuum, spec: ModelSpec, equations: Mapping[str, Equations]) -> None:
    for name, agent in spec.agents.items():
        with spec.blame("agents", name):
            if not _has_position(continuum, equations[name], agent.traits):
                continuum.outside.add(name)


def _turns(velocity: Expr) -> Iterator[tuple[str, Expr, Expr | None]]:
    """The changes of one variable that reverse it, each with the function of that variable which it leaves alone."""
    bases = [base for base, _ in factors(velocity)]
    for base, divides in factors(velocity):
        inner = base.args[0] if base.op in ("sin", "cos") else base
        if inner.op == "sym" and not divides and sum(inner.value in x.symbols for x in bases) == 1:
            kept = None if inner is base else apply("cos" if base.op == "sin" else "sin", inner)
            yield inner.value, math.pi - inner if base.op == "cos" else -inner, kept


class Position:
    """`own` are the variables that its agents store, `rough` those that diffuse, and `flowing` the other reactions."""

    def __init__(
        self,
        continuum: Continuum,
        equations: Equations,
        traits: Collection[str],
        own: Collection[str],
        rough: Collection[str],
        flowing: Collection[str],
    ) -> None:
        self.continuum, self._equations, self._own, self._flowing = continuum, equations, own, flowing
        variables = [name if name in traits or name in own else None for name in continuum.axes]
        self._velocities = {name: self._velocity(name) for name in variables if name}
        self.axes = [self._axis(index, variable, variable in rough) for index, variable in enumerate(variables)]
        self.of_variable = {axis.variable: axis for axis in self.axes if axis.variable}

    def _velocity(self, variable: str) -> Expr:
        reactions = [self._equations.reactions[name] for name in self._flowing]
        by_reactions = (x.changes[variable] * x.rate for x in reactions if variable in x.changes)
        return total([self._equations.rate_rules.get(variable, ZERO), *by_reactions])

    def _axis(self, index: int, variable: str | None, is_rough: bool) -> Axis:
        axis = Axis(index, self.continuum.axes[index], variable, Rebound.PUT_BACK)
        if not self.continuum.lengths[index]:
            return axis._replace(rebound=Rebound.NONE)
        if variable is None or is_rough:
            return axis._replace(rebound=Rebound.FOLDED)
        velocity = self._velocities[variable]
        if self.continuum.periodic or velocity is ZERO:
            return axis
        if not velocity.symbols.isdisjoint(self._velocities):
            return axis._replace(rebound=Rebound.STOPPED)
        turns = [(name, turn) for name, turn, kept in _turns(velocity) if self._can_turn(variable, name, kept)]
        turned, turn = turns[0] if len(turns) == 1 else (axis.direction, -sym(axis.direction))
        return axis._replace(rebound=Rebound.TURNED, turned=turned, turn=turn)

    def _can_turn(self, variable: str, name: str, kept: Expr | None) -> bool:
        """Whether it is a velocity or a heading and nothing else, and follows from no other constant."""
        equations, steering = self._equations, {*self._velocities, *symbols_of(self._velocities.values())}
        if name not in self._own or equations.variables[name].kind != "parameter" or name in equations.algebraic_rules:
            return False
        made = equations.initial_assignments.get(name, ZERO)
        others = [x for axis, x in self._velocities.items() if axis != variable]
        others += [x for other, x in equations.rate_rules.items() if other not in steering]
        others += [x.rate for x in equations.reactions.values() if variable not in x.changes]
        read = symbols_of(replace_parts(x, {} if kept is None else {kept: ONE}) for x in others)
        return name not in read and (made.random or not made.symbols or name in equations.rate_rules)

    @property
    def directions(self) -> list[str]:
        return [axis.direction for axis in self.axes if axis.turned == axis.direction]

    @property
    def turned(self) -> list[str]:
        return [axis.turned for axis in self.axes if axis.turned]

    @property
    def walled(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.rebound is not Rebound.NONE]

    def refuse_outside(self, table: Mapping[str, np.ndarray]) -> None:
        """Measured positions in another unit would otherwise be folded into the box."""
        for axis in (axis for axis in self.walled if axis.name in table):
            values, length = table[axis.name], self.continuum.lengths[axis.number]
            for value in values[(values < -_ROUNDING * length) | (values > (1 + _ROUNDING) * length)][:1]:
                raise ModelError(f"The table has {axis.name} = {value:g}, outside the box from 0 to {length:g}.")

    def unfolded(self, readings: Mapping[str, Expr], unfolding: Callable[[Expr], Expr]) -> list[Expr]:
        """The coordinates as they would be without walls. `unfolding` reads the equations so."""
        as_written = self._equations.readings
        return [unfolding(as_written[x.name]) if x.variable in self._own else readings[x.name] for x in self.axes]

    def folded_variables(self) -> dict[str, Expr]:
        """What the model's formulas read in place of the variables that diffuse past the walls."""
        equations, inside = self._equations, self.continuum.inside
        return {
            axis.variable: stored_value(equations, axis.name, inside(axis.number, equations.readings[axis.name]), {})[1]
            for axis in self.axes
            if axis.variable and axis.rebound is Rebound.FOLDED
        }

    def folded_rules(self, readings: Mapping[str, Expr]) -> dict[str, Expr]:
        return {x.name: self.continuum.inside(x.number, readings[x.name]) for x in self.axes if x.variable is None}
