"""Which variables of a type have a history, because `delay()` reads them, and what a newborn gets of those."""

from collections.abc import Callable, Iterable

from sbmlabm.errors import ModelError
from sbmlabm.expressions.delays import BEGAN, HISTORY, delayed, past, pasts_in
from sbmlabm.expressions.tree import INF, TIME, Expr, num, sym, symbols_of
from sbmlabm.native.memory import NONE
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.symbols import is_parameter
from sbmlabm.sbml import Equations
from sbmlabm.sbml.delays import follows_formula_until


def written_anew(x: Expr) -> Expr:
    """A `past` whose variable has been replaced by a formula, as a shared species is, in the pasts of its names."""

    def earlier(name: str, lag: Expr) -> Expr:
        if is_parameter(name):
            return sym(name)
        if name[0] == "@" and not is_signal(name):
            raise ModelError(f"delay() reads {x.value!r}, whose past cannot be kept. Delay a variable of the model.")
        return past(name, lag)

    return delayed(x.args[0], x.args[3], earlier)


class Histories:
    """`own` puts a formula of the model in the type's variables."""

    def __init__(self, equations: Equations, own: Callable[[Expr], Expr]) -> None:
        formulas = list(map(own, equations.delays))
        self.pasts = pasts_in(*formulas)
        self.delayed = list(dict.fromkeys(x.value for x in self.pasts))
        starts = sorted(name for name in symbols_of(formulas) if name.startswith(f"{BEGAN}:"))
        self._starts = [BEGAN, *starts] if formulas else []
        self.variables = [*(HISTORY + name for name in self.delayed), *self._starts]

    def fresh(self, given: Iterable[str]) -> dict[str, Expr]:
        """A variable that is given a value has always had it."""
        constant = set(map(follows_formula_until, given))
        starts = {name: -INF if name in constant else TIME for name in self._starts}
        return {HISTORY + name: num(NONE) for name in self.delayed} | starts

    def handed_on(self, source: "Histories", variables: Iterable[str]) -> list[str]:
        """The hidden variables that carry the past of these from another type."""
        names = [BEGAN, *(x for name in variables for x in (HISTORY + name, follows_formula_until(name)))]
        return [name for name in names if name in self.variables and name in source.variables]
