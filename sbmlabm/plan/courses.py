"""Local sums that move continuously. An agent stores each as a cubic in time, which the scheduler rewrites."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sbmlabm.expressions.margins import gross
from sbmlabm.expressions.sites import SiteFunction
from sbmlabm.expressions.tree import TIME, ZERO, Expr, Rewriter, sym
from sbmlabm.native.courses import POWERS, PRESENT, Use
from sbmlabm.plan.geography import Geography, Total, is_total, moving_names
from sbmlabm.plan.pools import Pool, Pools
from sbmlabm.plan.symbols import NOW, SITE, STORED
from sbmlabm.spec import ModelSpec

COURSE = SiteFunction("course", -math.inf, math.inf)
_ROUNDING = 1e-14
SINCE = f"{STORED}since"  # the origin of all the cubics that an agent stores


class Term(NamedTuple):
    """Something of each agent of a type. It is an expression as written, or has a name and belongs to a pool."""

    type: str
    use: Use
    what: Expr | str
    pool: Pool | None = None


class Sum(NamedTuple):
    term: Term
    is_near: bool = False


def _taylor(coefficients: list[Expr], power: int) -> Expr:
    """That coefficient of the polynomial about the present."""
    value = ZERO
    for higher in reversed(range(power, len(coefficients))):
        value = math.comb(higher, power) * coefficients[higher] + (TIME - sym(SINCE)) * value
    return value


class Courses:
    def __init__(self, spec: ModelSpec, pools: Pools, geography: Geography) -> None:
        self._spec, self._pools, self._geography = spec, pools, geography
        self.terms: dict[str, list[Term]] = {name: [] for name in spec.agents}
        self.sums: list[Sum] = []
        self.is_outdated: dict[str, Expr] = {SINCE: ZERO}  # by hidden variable

    def place(self, term: Term) -> int:
        terms = self.terms[term.type]
        terms += [term] * (term not in terms)
        return terms.index(term)

    def coefficient(self, wanted: Sum, power: int) -> Expr:
        """About the present, at an agent's site."""
        self.place(wanted.term)
        self.sums += [wanted] * (wanted not in self.sums)
        return COURSE(self.sums.index(wanted), power, sym(SITE))

    def present(self, wanted: Sum) -> Expr:
        return self.coefficient(wanted, PRESENT)

    def stored(self, coefficients: list[Expr], derivative: bool = False) -> Expr:
        """The polynomial, or its slope, in hidden variables that hold these coefficients."""
        names = [self._geography.name_for(STORED, x) for x in coefficients]
        self._geography.stored |= {SINCE: TIME} | dict(zip(names, coefficients, strict=True))
        for power, name in enumerate(names):  # shifting a polynomial to the present changes it only by rounding
            held = _taylor([sym(x) for x in names], power)
            self.is_outdated[name] = abs(coefficients[power] - held) > _ROUNDING * gross(held)
        return _taylor([sym(x) for x in names], int(derivative))

    def as_stored(self, x: Expr) -> Expr:
        """A formula in an agent's bare variables, with hidden ones for local aggregates: a cubic's, if one moves."""

        def store(part: Expr) -> Expr | None:
            if not self.moves(part):
                return None
            total = self._geography.total_in(part)
            wanted = Sum(Term(total.type or "", Use.FOLLOWED, total.term), total.is_near)
            return self.stored([self.coefficient(wanted, power) for power in range(POWERS)])

        return self._geography.as_stored(Rewriter(store)(x))

    def level_of(self, pool: Pool) -> Expr:
        """As a cell sees the medium at its site."""
        total = Total(pool.medium, sym(pool.level.label), is_near=False)
        return self.as_stored(self._geography.total(total, sym(SITE)))

    def moves(self, x: Expr) -> bool:
        """Whether it is a local sum whose term changes continuously. That is needed before the types are known."""
        if not is_total(x) or (total := self._geography.total_in(x)).type is None:
            return False
        readings = self._pools.equations[total.type].readings
        continuous = {NOW, *self._pools.continuous(self._spec, total.type)}
        for name in moving_names(total.term):
            inner = name.partition(".")[2]
            if inner in readings and not continuous.isdisjoint(moving_names(readings[inner])):
                return True
            if inner not in readings and (name == "time" or inner == "age"):
                return True
        return False

    def in_use(self) -> Iterator[str]:
        return (name for name, terms in self.terms.items() if terms)
