"""Newton's method written out as a formula, for roots that are needed where no solver runs."""

from collections.abc import Mapping, Sequence

from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.linear import solve
from sbmlabm.expressions.tree import INF, NAN, ONE, Expr, apply, fold, substitution, total, where

_STEPS = 64


def root(residuals: Sequence[Expr], guesses: Mapping[str, Expr]) -> dict[str, Expr]:
    """The values of these symbols at which all residuals vanish; NaN if the steps have not found them."""
    slopes = [[derivative(x, name) for name in guesses] for x in residuals]
    y, damping = dict(guesses), ONE

    def misfit(values: Mapping[str, Expr]) -> Expr:
        return total(map(abs, map(substitution(values), residuals)))

    def newton_step() -> dict[str, Expr]:
        at = substitution(y)
        return dict(zip(y, solve([list(map(at, row)) for row in slopes], [-at(x) for x in residuals]), strict=True))

    for _ in range(_STEPS):
        step, here = newton_step(), misfit(y)
        length = total(map(abs, step.values()))
        is_stuck = ~((length > 0) & (length < INF)) & apply("ne", here, 0)  # as at 0, where a power has no slope
        nudged = {name: x + 0.1 * where(x, abs(x), 1) for name, x in y.items()}
        trial = {name: where(is_stuck, nudged[name], x + damping * step[name]) for name, x in y.items()}
        is_better = is_stuck | (misfit(trial) < here)
        y = {name: where(is_better, trial[name], x) for name, x in y.items()}
        damping = where(is_better, apply("min", 4 * damping, 1), damping / 8)
    step = newton_step()
    is_near = fold("and", [abs(step[name]) <= 1e-9 * abs(y[name]) + 1e-15 * abs(guesses[name]) for name in y], 1)
    is_root = is_near & (misfit(y) <= 1e-6 * misfit({name: 1.1 * x + 1e-6 * guesses[name] for name, x in y.items()}))
    return {name: where(is_root, x, NAN) for name, x in y.items()}
