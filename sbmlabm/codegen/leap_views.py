"""The variables of a cursor's leap, as formulas."""

from sbmlabm.codegen.layout import Layout
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.dynamics.leaps.structs import ENDS, HIGHS, LOWS, Leap
from sbmlabm.expressions.intervals import Range
from sbmlabm.expressions.tree import Expr, node, num, where


class LeapView:
    def __init__(self, layout: Layout, base: Pointer) -> None:
        self._leap, self._type_index = Place(base, layout.leap_at, Leap), layout.type_plan.index
        self._places = {name: i for i, name in enumerate(layout.motion.leaping)}
        self.key = self._leap.field("key")

    def choose(self, name: str, in_leap: Expr, otherwise: Expr) -> Expr:
        return where(self.key > 0, in_leap, otherwise) if name in self._places else otherwise

    def choose_range(self, name: str, in_leap: Range, otherwise: Range) -> Range:
        return Range(self.choose(name, in_leap.lo, otherwise.lo), self.choose(name, in_leap.hi, otherwise.hi))

    def at(self, name: str, t: Expr, otherwise: Expr) -> Expr:
        arguments = (num(self._type_index), self.key, t, num(self._places[name]))
        return self.choose(name, node("leap_value", arguments, self._leap.pointer), otherwise)

    def chord(self, name: str, stored: Expr) -> Polynomial:
        """The line from the leap's start to its end."""
        start, last = (
            self._leap.field("start"),
            self._leap.word(Leap.words() + ENDS * len(self._places) + self._places[name]),
        )
        return Polynomial(start, 1 / (self._leap.field("end") - start), [stored, last - stored])

    def sprint_times(self) -> tuple[Expr, Expr]:
        """Its start, and the latest end that was planned."""
        return self._leap.field("start"), self._leap.field("latest")

    def range(self, name: str) -> Range:
        """Over the whole leap."""
        first = Leap.words() + self._places[name]
        return Range(
            self._leap.word(first + LOWS * len(self._places)), self._leap.word(first + HIGHS * len(self._places))
        )
