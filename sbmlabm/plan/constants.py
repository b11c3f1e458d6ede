"""A type's constants: which of them an agent has its own value of, and which follow from others."""

from collections.abc import Collection, Mapping
from graphlib import TopologicalSorter

from sbmlabm.expressions.tree import Expr, num
from sbmlabm.sbml.equations import Equations, Variable

_OWN = "@own:"
FROM_START, BY_KERNEL = num(1), num(2)  # the values of a flag, besides 0


def own_flag(constant: str) -> str:
    """The variable that is not 0 once `initial`, a draw or a kernel has given the agent its value of this constant."""
    return _OWN + constant


def is_own_flag(variable: str) -> bool:
    return variable.startswith(_OWN)


def constants_among(variables: Mapping[str, Variable], changing: Collection[str]) -> list[str]:
    """Those that only a kernel can change. A species counts only if the model holds it fixed."""
    return [
        name
        for name, variable in variables.items()
        if name not in changing and (variable.kind != "species" or variable.constant or variable.boundary)
    ]


def derived_constants(
    equations: Equations, constants: Collection[str], given: Collection[str], size: str | None
) -> dict[str, Expr]:
    """The initial assignments that read only constants and draw nothing, each after those that it reads.

    They may read the `size` of `growth`, which only converts between the whole cell's amounts and the published ones.
    """
    known = frozenset(constants)
    formulas = {
        name: formula
        for name, formula in equations.initial_assignments.items()
        if name in known and name not in given and not formula.random
        if (read := formula.symbols - {size}) and read <= known
    }
    order = TopologicalSorter({name: sorted(formula.symbols) for name, formula in formulas.items()}).static_order()
    return {name: formulas[name] for name in order if name in formulas}
