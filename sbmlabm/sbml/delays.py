"""Writes `delay()` out in the stored values, with what SBML says of the time before the start."""

from collections.abc import Callable

from sbmlabm.errors import ModelError
from sbmlabm.expressions.delays import BEGAN, delayed, past
from sbmlabm.expressions.tree import TIME, Expr, Rewriter, substitute, sym, where


def follows_formula_until(variable: str) -> str:
    """The hidden variable that says up to when this one followed its initial assignment in time."""
    return f"{BEGAN}:{variable}"


class DelayWriter:
    """`start` gives the model's own initial value of a stored variable, as a formula in the stored values.

    Before the start, a variable has its initial value, or follows its initial assignment if that reads the time.
    """

    def __init__(self, start: Callable[[str], Expr | None]) -> None:
        self._start = start
        self._formulas: dict[str, Expr | None] = {}
        self.written: dict[Expr, None] = {}
        self.write_out = Rewriter(lambda x: self._delayed(*x.args) if x.op == "delay" else None)

    def _delayed(self, formula: Expr, lag: Expr) -> Expr:
        if formula.random or lag.random:
            raise ModelError("delay() cannot take a random draw. Draw into a parameter, and delay that.")
        if lag.op == "num" and not lag.value >= 0:
            raise ModelError(f"The lag of a delay() is {lag.value:g}. It cannot be negative.")
        result = delayed(formula, lag, self._earlier)
        self.written[result] = None
        return result

    def _earlier(self, name: str, lag: Expr) -> Expr:
        if name.startswith(BEGAN):
            return sym(name)
        if (formula := self._formula_in_time(name)) is None:
            return past(name, lag)
        return where(
            TIME - lag < sym(follows_formula_until(name)), delayed(formula, lag, self._earlier), past(name, lag)
        )

    def _formula_in_time(self, name: str) -> Expr | None:
        if name not in self._formulas:
            self._formulas[name] = None  # a circle is refused when the initial state is worked out
            if (formula := self._start(name)) is not None and not formula.random:
                others = map(self._formula_in_time, sorted(formula.symbols - {TIME.value}))
                if TIME.value in formula.symbols or any(other is not None for other in others):
                    self._formulas[name] = formula
        return self._formulas[name]


def before_start(formula: Expr) -> Expr:
    """Writes out the delays of a formula that is in initial values, which hold for all earlier times."""
    shift = Rewriter(lambda x: substitute(x.args[0], {TIME.value: TIME - x.args[1]}) if x.op == "delay" else None)
    return substitute(shift(formula), {BEGAN: TIME})
