"""The times at which a solver has to stop, so that it steps over no change of its equations in time."""

from collections.abc import Collection, Iterable, Mapping

from sbmlabm.expressions.calculus import Derivative, is_differentiable
from sbmlabm.expressions.factors import largest_parts
from sbmlabm.expressions.steps import is_simple_step
from sbmlabm.expressions.tree import Expr, Rewriter, replace_parts, sym, walk

_MONOTONE = ("add", "sub", "mul", "div", "neg", "exp", "log", "log10", "sqrt", "tanh", "atan", "min", "max", "line")


def _driven_by(x: Expr, drivers: Collection[str], moving: Collection[str]) -> bool:
    moves = x.symbols.intersection(moving)
    return bool(moves) and moves.issubset(drivers)


def steps_in(rates: Iterable[Expr], clocks: Collection[str], moving: Collection[str]) -> list[Expr]:
    """The comparisons and roundings that time alone changes. Each is held in a variable between its changes."""
    return largest_parts(rates, lambda x: is_simple_step(x) and _driven_by(x, clocks, moving))


def hold_steps(
    rates: Collection[Expr], clocks: Collection[str], moving: Collection[str]
) -> tuple[dict[str, Expr], Rewriter]:
    """The switches by name, and what puts them into rates. A curve's straight lines have one for the present piece."""
    switches = {f"@switch:{i}": step for i, step in enumerate(steps_in(rates, clocks, moving))}
    held = {step: sym(name) for name, step in switches.items()}
    for x in walk(*rates, skip=set(held)):
        if x.op == "curve" and _driven_by(x, clocks, moving):
            switches[name := f"@switch:{len(switches)}"] = x.value.piece(x.args[0])
            held[x] = x.value.line(replace_parts(x.args[0], held), sym(name))
    return switches, Rewriter(lambda x: None, held)


def _core(x: Expr, moving: Collection[str]) -> Expr:
    """What is left inside a monotone function of one moving part."""
    while True:
        inner = [arg for arg in x.args if not arg.symbols.isdisjoint(moving)]
        if len(inner) != 1 or not (x.op in _MONOTONE or (x.op == "if" and inner[0] is not x.args[0])):
            return x
        x = inner[0]


def turns_in(
    rates: Iterable[Expr], velocities: Mapping[str, Expr], moving: Collection[str], time_scale: float
) -> list[Expr]:
    """Conditions that change at each peak and trough of a forcing. A step that ends there cannot miss a pulse."""
    forcings = largest_parts(rates, lambda x: _driven_by(x, velocities, moving))
    cores = dict.fromkeys(_core(x, moving) for x in forcings if not x.boolean)
    slope = Derivative(velocities)
    smooth = [x for x in cores if x.op != "sym" and is_differentiable(x)]
    # The allowance keeps rounding noise in a flat forcing from counting as turns.
    return [slope(x) * (100 * time_scale) > 1e-9 * abs(x) for x in smooth]
