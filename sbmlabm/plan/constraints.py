"""SBML constraints, as events whose execution is a fault."""

from collections.abc import Callable, Mapping
from functools import partial

from sbmlabm.expressions.functions import COMPARISONS
from sbmlabm.expressions.margins import loosened, size_of_terms
from sbmlabm.expressions.tree import Expr, apply
from sbmlabm.sbml.equations import Constraint, Event
from sbmlabm.sbml.growing import ASSUMPTION

_ROUNDING = 1e-12


def constraint_events(
    type_name: str,
    constraints: Mapping[str, Constraint],
    errors: Mapping[str, float],
    snapped: Callable[[Expr], Expr],
) -> dict[str, Event]:
    """`errors` has the relative error of each variable that moves, and `snapped` takes a solver's undershoot out.

    The events go last and do not persist, so a state that other events mend at the same instant breaks nothing.
    """
    events = {}
    for name, constraint in constraints.items():
        holds = snapped(loosened(constraint.condition, partial(_within_error, errors)))
        failure = f"The constraint {name!r} of {type_name} does not hold: {constraint.text}."
        if not name.startswith(ASSUMPTION):
            failure += " The model is not valid from here on. To run it all the same, list the constraint in `remove`."
        events[f"@constraint:{name}"] = Event(~holds, False, False, True, None, None, (), {}, failure)
    return events


def _within_error(errors: Mapping[str, float], x: Expr, looser: bool) -> Expr:
    """A moving value cannot be told from a bound that it approaches, so only passing the bound counts."""
    if x.op not in COMPARISONS:
        return x
    (a, b), moving = x.args, x.symbols & errors.keys()
    margin = max([_ROUNDING, *(errors[name] for name in moving)]) * apply("min", size_of_terms(a, b), 1e300)
    if x.op in ("eq", "ne"):
        near = apply("eq", a, b) | (abs(a - b) <= margin)
        return x if looser != (x.op == "eq") else near if looser else ~near
    if not moving and looser == (x.op == "lt"):  # counts and constants can be exactly at a bound that is ruled out
        return x
    return a - margin <= b if looser else a + margin < b
