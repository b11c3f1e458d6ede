"""Local sums that move continuously. An agent stores each as a *course*: a polynomial in time, which it is handed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from sbmlabm.expressions.sites import SiteFunction
from sbmlabm.expressions.steps import read_smoothly
from sbmlabm.expressions.tree import TIME, ZERO, Expr, Rewriter, substitute, sym
from sbmlabm.native.tissue import POWERS
from sbmlabm.plan.geography import Geography, Total, is_total
from sbmlabm.plan.pools import Pool, Pools
from sbmlabm.plan.symbols import NOW, SITE, STORED

HANDED = SiteFunction("course", -math.inf, math.inf)  # a word of what the scheduler is handing an agent
SINCE = f"{STORED}since"  # the origin of all the courses that an agent stores


class Store(NamedTuple):
    """A species of a medium at every site, which cells or diffusion move continuously."""

    medium: str
    species: str


def coefficients_of(course: int) -> list[str]:
    """The hidden variables that hold them."""
    return [f"{STORED}course:{course}:{power}" for power in range(POWERS)]


def names_of(courses: Iterable[int]) -> list[str]:
    """In the order in which they are handed."""
    return [SINCE, *(name for course in courses for name in coefficients_of(course))]


def changes_continuously(pools: Pools, agent_type: str, term: Expr) -> bool:
    """Of a term as it is written."""
    readings = pools.equations[agent_type].readings
    continuous = {NOW, *pools.continuous(agent_type)}
    for name in read_smoothly(term):
        inner = name.partition(".")[2]
        if inner in readings and not continuous.isdisjoint(read_smoothly(readings[inner])):
            return True
        if inner not in readings and (name == "time" or inner == "age"):
            return True
    return False


class Courses:
    def __init__(self, pools: Pools, geography: Geography) -> None:
        self._pools, self._geography = pools, geography
        self.all: list[Total | Store] = []  # a store's is its inflow

    def stored(self, wanted: Total | Store) -> Expr:
        self.all += [wanted] * (wanted not in self.all)
        value = ZERO
        for name in reversed(coefficients_of(self.all.index(wanted))):
            value = sym(name) + (TIME - sym(SINCE)) * value
        return value

    def read_in(self, symbols: Iterable[str]) -> list[int]:
        symbols = set(symbols)
        return [course for course in range(len(self.all)) if not symbols.isdisjoint(coefficients_of(course))]

    def as_stored(self, x: Expr) -> Expr:
        """A formula in an agent's bare variables, with hidden ones for local aggregates: a course's, if one moves."""
        followed = Rewriter(lambda part: self.stored(self._geography.total_in(part)) if self.moves(part) else None)
        return self._geography.as_stored(followed(x))

    def as_it_is(self, x: Expr) -> Expr:
        """With the present sums in place of their courses."""
        values = {SINCE: TIME}
        for course in self.read_in(x.symbols):
            total, (first, *others) = self.all[course], coefficients_of(course)
            assert isinstance(total, Total), "only a medium's equations read an inflow"
            values |= {first: self._geography.total(total, sym(SITE))} | dict.fromkeys(others, ZERO)
        return substitute(x, values)

    def level_of(self, pool: Pool) -> Expr:
        """As a cell sees the medium at its site."""
        total = Total(pool.medium, sym(pool.level.label), is_near=False)
        return self.as_stored(self._geography.total(total, sym(SITE)))

    def moves(self, x: Expr) -> bool:
        """Whether it is a local sum whose term changes continuously. That is needed before the types are known."""
        if not is_total(x) or (total := self._geography.total_in(x)).type is None:
            return False
        return changes_continuously(self._pools, total.type, total.term)
