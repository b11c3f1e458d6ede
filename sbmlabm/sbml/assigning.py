"""Which stored value a name assigns."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import Expr, substitute
from sbmlabm.sbml.equations import Equations, converted


def assignable(equations: Equations, name: str) -> tuple[str, str | None]:
    """The variable behind a name of `readings`, and `amount` or `concentration` if the name says which."""
    key = equations.aliases.get(name, name)
    if key in equations.variables:
        return key, None
    if name not in equations.readings:
        raise ModelError(f"The model has no {name!r}.{suggestion(name, equations.readings, equations.names)}")
    if name in equations.reactions:
        raise ModelError(f"{name!r} is a reaction, so it cannot be assigned. Assign a parameter of its rate law.")
    key, _, unit = name.partition(".")
    if key not in equations.variables:
        read = sorted(equations.readings[key].symbols & equations.variables.keys())
        reads = f": {', '.join(map(repr, read[:8]))}" * bool(read)
        raise ModelError(
            f"{key!r} is determined by a rule, so it cannot be assigned. Assign what the rule reads{reads}."
        )
    return key, unit


def stored_value(equations: Equations, name: str, value: Expr, state: Mapping[str, Expr]) -> tuple[str, Expr]:
    """The variable and its new stored value when `name` is assigned `value`. `state` holds the stored values now."""
    key, unit = assignable(equations, name)
    variable = equations.variables[key]
    if variable.compartment is None:
        return key, value
    size = substitute(equations.readings[variable.compartment], state)
    return key, converted(value, unit or variable.bare_unit, variable.stored_unit, size)


def refuse_two_spellings(
    names: Iterable[str],
    variable: Callable[[str], str],
    blame: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Of names that are given values together, as `X` and `X.amount` cannot be."""
    spellings: dict[str, str] = {}
    for name in names:
        with blame(name):
            if (first := spellings.setdefault(variable(name), name)) != name:
                raise ModelError(f"{first!r} and {name!r} set the same value, so one would have no effect.")
