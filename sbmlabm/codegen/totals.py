"""Where the totals of a type are, and how formulas read an aggregate from them."""

from typing import NamedTuple

from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.words import Place
from sbmlabm.expressions.intervals import Range, greatest, least
from sbmlabm.expressions.tree import ONE, Expr
from sbmlabm.native.aggregates import COEFFICIENTS, EXPIRY, LEAST, MEMBERS, ORIGIN, WINDOW
from sbmlabm.plan.aggregates import Total, Totals


class NodeLayout:
    def __init__(self, totals: Totals) -> None:
        self.still_at = MEMBERS + 1
        self.sizes_at = self.still_at + len(totals.still)
        self.polynomials_at = self.sizes_at + 2 * len(totals.moving)
        self.width = self.polynomials_at + COEFFICIENTS * len(totals.moving)


class RootReader(NamedTuple):
    """An aggregate until the first of its terms expires. All that reads it is told when that happens."""

    root: Place
    layout: NodeLayout
    total: Total

    def _polynomial(self) -> Polynomial:
        first = self.layout.polynomials_at + COEFFICIENTS * self.total.place
        coefficients = [self.root.word(first + power) for power in range(COEFFICIENTS)]
        return Polynomial(self.root.word(ORIGIN), self.root.word(WINDOW), coefficients)

    def _finished(self, value: Expr) -> Expr:
        if self.total.moves:  # a fit to values that are not negative must not be either
            value = greatest(value, self.root.word(self.layout.sizes_at + 2 * self.total.place + LEAST))
        return value / greatest(self.root.word(MEMBERS), ONE) if self.total.is_mean else value

    def at(self, t: Expr) -> Expr:
        if not self.total.moves:
            return self._finished(self.root.word(self.layout.still_at + self.total.place))
        return self._finished(self._polynomial().at(least(t, self.root.word(EXPIRY))))

    def over(self, a: Expr, b: Expr) -> Range:
        if not self.total.moves:
            return Range(self.at(a), self.at(a))
        found = self._polynomial().over(least(a, self.root.word(EXPIRY)), least(b, self.root.word(EXPIRY)))
        return Range(self._finished(found.lo), self._finished(found.hi))
