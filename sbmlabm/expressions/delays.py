"""`delay()` in expression trees. A delayed formula is written as that formula of the delayed variables.

| `op` | arguments | gives |
| --- | --- | --- |
| `delay` | a formula, a lag | as SBML has it; only until the model is assembled |
| `past` | a variable, its history, the time, a lag | the variable, which is the node's `value`, that long ago |
| `past_value` | a history, a time, an order | a derivative of what the history holds |
| `past_greatest` | a history, two times, an order, a sign | a bound on that times the sign |
"""

from collections.abc import Callable

from sbmlabm.expressions.tree import TIME, ZERO, Expr, Operand, Rewriter, node, num, sym, walk, where

DELAYS = ("delay", "past", "past_value")
HISTORY = "@past:"  # before a variable: the number of the newest entry of its history
BEGAN = "@began"  # when a fresh agent started, which is handed on with its past


def past(variable: str, lag: Expr) -> Expr:
    if lag is ZERO:
        return sym(variable)
    return node("past", (sym(variable), sym(HISTORY + variable), TIME, lag), variable)


def past_value(history: Expr, time: Expr, order: Operand) -> Expr:
    return node("past_value", (history, time, num(order)))


def slope_of_delay(x: Expr, slopes: list[Expr]) -> Expr:
    """The derivative of one of `DELAYS`, given those of its arguments."""
    if x.op == "delay":
        return node("delay", (slopes[0], x.args[1])) * (1 - slopes[1])
    if x.op == "past_value":
        return past_value(x.args[0], x.args[1], x.args[2] + 1) * slopes[1]
    _, history, time, lag = x.args
    return where((lag > 0) & (history >= 0), past_value(history, time - lag, 1) * (slopes[2] - slopes[3]), slopes[0])


def variable_of(x: Expr) -> Expr:
    """The variable of a `past`, of the same agent as its history, whatever has been put in for its present value."""
    return sym(str(x.args[1].value).partition("@")[0] + x.value)


def pasts_in(*roots: Expr) -> list[Expr]:
    return [x for x in walk(*roots) if x.op == "past"]


def delayed(formula: Expr, lag: Expr, earlier: Callable[[str, Expr], Expr]) -> Expr:
    """The formula as it was `lag` ago. `earlier` gives that of a name other than the time."""

    def rule(x: Expr) -> Expr | None:
        return TIME - lag if x is TIME else earlier(x.value, lag) if x.op == "sym" else None

    outermost = [x for x in walk(formula, leaf=lambda x: x.op == "past") if x.op == "past"]
    return Rewriter(rule, {x: past(x.value, lag + delayed(x.args[3], lag, earlier)) for x in outermost})(formula)
