"""The names in a plan's formulas, besides a type's own variables and `TIME`."""

from collections.abc import Callable
from typing import NamedTuple

from sbmlabm.expressions.tree import TIME, Expr, Rewriter, substitute, sym

PARAMETER, COUNT, FIRINGS, COLUMN = "@p:", "@count:", "@firings:", "@column:"
AGGREGATE = "@aggregate:"
ID = "@id"
BORN, GENERATION = "@born", "@generation"
WEIGHT = sym(f"{COUNT}@weight")  # of a sample. It changes only as counts do, so it is named as one
NEXT_ID = "@next_id"
NOTE = "@note:"  # before a value that one generated function leaves for the next
SITE, FOCUS = "@site", "@focus"  # indexes: of an agent's site, and of the one that the scheduler is dealing with
STORED, AROUND = "@local:", "@around:"  # a local aggregate that an agent stores, and one at a rule's first input
RANGE = "@range:"  # a local aggregate in continuous space, of which a rate's bound knows only a range
DISTANCE, DISTANCE_NOTE = f"{AROUND}distance", f"{NOTE}distance"  # between a rule's two inputs: in bounds, and now
NOW: str = TIME.value
AGE = TIME - sym(BORN)


class Check(NamedTuple):
    """A condition that has to hold while running, and what to say of `value` if it does not."""

    holds: Expr
    value: Expr
    message: Callable[[float], str]

    def mapped(self, change: Callable[[Expr], Expr]) -> "Check":
        return Check(change(self.holds), change(self.value), self.message)


def parameter(name: str) -> Expr:
    return sym(PARAMETER + name)


def count_of(agent_type: str) -> Expr:
    return sym(COUNT + agent_type)


def is_parameter(name: str) -> bool:
    return name.startswith(PARAMETER)


def of_member(index: int, variable: str) -> Expr:
    """A variable of the agent that has this place in a rule."""
    return sym(f"{index}:{variable}")


def member_and_variable(name: str) -> tuple[int | None, str]:
    place, _, variable = name.partition(":")
    return (int(place), variable) if place.isdigit() else (None, name)


def members_in(x: Expr) -> set[int]:
    return {index for name in x.symbols if (index := member_and_variable(name)[0]) is not None}


def counts_in(x: Expr) -> set[str]:
    return {name.removeprefix(COUNT) for name in x.symbols if name.startswith(COUNT)}


def aggregates_in(x: Expr) -> set[str]:
    return {name for name in x.symbols if name.startswith(AGGREGATE)}


def reads_population(x: Expr) -> bool:
    return any(name.startswith((COUNT, AGGREGATE)) for name in x.symbols)


def reads_around(x: Expr) -> bool:
    return any(name.startswith(AROUND) for name in x.symbols)


def is_local_count(name: str) -> bool:
    return name.startswith((f"{STORED}count:", f"{AROUND}count:", f"{RANGE}count:"))


def as_own(x: Expr) -> Expr:
    """A formula that reads one member of a rule, in that agent's bare variables."""
    return Rewriter(lambda y: sym(member_and_variable(y.value)[1]) if y.op == "sym" else None)(x)


def as_member(index: int, x: Expr) -> Expr:
    """The reverse, for a formula that reads only that agent, the time and parameters."""
    own = [name for name in x.symbols if name != NOW and not is_parameter(name)]
    return substitute(x, {name: of_member(index, name) for name in own})
