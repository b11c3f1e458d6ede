"""Feedback: the parts of inputs and conditions that read the population, as signals that agents follow."""

from sbmlabm.expressions.factors import largest_parts
from sbmlabm.expressions.tree import Expr, replace_parts, substitute, sym, truth
from sbmlabm.plan.signals import SIGNAL
from sbmlabm.plan.symbols import AGGREGATE, COUNT, PARAMETER, aggregates_in, reads_population


def _is_feedback(x: Expr) -> bool:
    """A comparison is taken whole, since it changes far less often than the count or the sum inside it."""
    if not (reads_population(x) and all(name.startswith((AGGREGATE, COUNT, PARAMETER)) for name in x.symbols)):
        return False
    return x.boolean or x.op == "sym" or not aggregates_in(x)


class Feedbacks:
    def __init__(self) -> None:
        self.formulas: dict[str, Expr] = {}  # by the name of the signal
        self._names: dict[Expr, str] = {}

    def followed(self, x: Expr) -> Expr:
        """The formula as an agent sees it along its path."""
        signals = {}
        for part in largest_parts([x], _is_feedback):
            name = self._names.setdefault(part, f"{SIGNAL}@{len(self._names)}")
            self.formulas[name] = part
            signals[part] = truth(sym(name)) if part.boolean else sym(name)
        return replace_parts(x, signals)

    def true(self, x: Expr) -> Expr:
        """The reverse, for what is only read in the present."""
        return substitute(x, self.formulas)
