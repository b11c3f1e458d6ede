"""A model for roadrunner to simulate by itself, from an agent's present state."""

from typing import Any

from sbmlabm.errors import Error
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, sym
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.names import RATE, rate_of
from sbmlabm.sbml.nodes import Node, add_rule, formula, named
from sbmlabm.sbml.writing import write


def make_standalone(model: Any, equations: Equations) -> None:
    """Says in SBML what `extend` and `growth` say in annotations, and takes triggers that are true to have fired."""
    if fast := [name for name, reaction in equations.reactions.items() if reaction.fast]:
        raise Error(f"roadrunner cannot run the fast reaction {fast[0]!r}.")
    for name, variable in equations.variables.items():
        if variable.stores_concentration and name not in equations.rate_rules:
            _hold_concentration(model, equations, name)
    for event in model.getListOfEvents():
        if event.isSetTrigger():
            event.getTrigger().setInitialValue(True)


def _leaf(x: Expr) -> Node:
    if x.op == "num":
        return formula(repr(x.value))
    return formula("rateOf(x)" if x.value.startswith(RATE) else "x", x=named(x.value.removeprefix(RATE)))


def _hold_concentration(model: Any, equations: Equations, name: str) -> None:
    """Of a constant or boundary species. roadrunner has no `rateOf` for a volume that a rule assigns."""
    variable, rate = equations.variables[name], ZERO
    if not variable.reads_concentration:
        volume = equations.readings[variable.compartment or ""]
        if any(x in equations.variables and equations.variables[x].kind == "species" for x in volume.symbols):
            volume, moving = sym(variable.compartment or ""), {variable.compartment or ""}
        else:
            moving = set(volume.symbols.intersection(equations.rate_rules))
        rate = sym(name) * Derivative({x: rate_of(x) for x in moving} | {TIME.value: ONE})(volume) / volume
    model.getSpecies(name).setConstant(False)
    model.getSpecies(name).setBoundaryCondition(True)
    add_rule(model, name, write(rate, {}, _leaf), rate=True)
