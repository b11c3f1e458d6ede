"""A model for roadrunner to simulate by itself, from an agent's present state."""

from typing import Any

from sbmlabm.errors import Error
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, sym
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.names import RATE, rate_of
from sbmlabm.sbml.nodes import Node, add_rule, formula, formulas, named, putting_in, rewritten
from sbmlabm.sbml.writing import write


def make_standalone(model: Any, equations: Equations) -> None:
    """Says in SBML what `extend` and `growth` say in annotations, and takes triggers that are true to have fired."""
    if fast := [name for name, reaction in equations.reactions.items() if reaction.fast]:
        raise Error(f"roadrunner cannot run the fast reaction {fast[0]!r}.")
    for name, variable in equations.variables.items():
        if variable.stores_concentration and name not in equations.rate_rules:
            _hold_concentration(model, equations, name)
        is_in_assigned_volume = variable.compartment not in equations.variables
        if variable.stores_concentration and variable.reads_concentration and is_in_assigned_volume:
            _follow_as_amount(model, equations, name)
    for event in model.getListOfEvents():
        if event.isSetTrigger():
            event.getTrigger().setInitialValue(True)


def _leaf(x: Expr) -> Node:
    if x.op == "num":
        return formula(repr(x.value))
    return formula("rateOf(x)" if x.value.startswith(RATE) else "x", x=named(x.value.removeprefix(RATE)))


def _expansion(equations: Equations, compartment: str) -> Expr:
    """Its relative rate of growth. roadrunner has no `rateOf` for a volume that a rule assigns."""
    volume = equations.readings[compartment]
    if any(x in equations.variables and equations.variables[x].kind == "species" for x in volume.symbols):
        volume, moving = sym(compartment), {compartment}
    else:
        moving = set(volume.symbols.intersection(equations.rate_rules))
    return Derivative({x: rate_of(x) for x in moving} | {TIME.value: ONE})(volume) / volume


def _hold_concentration(model: Any, equations: Equations, name: str) -> None:
    """Of a constant or boundary species."""
    variable = equations.variables[name]
    rate = ZERO if variable.reads_concentration else sym(name) * _expansion(equations, variable.compartment or "")
    model.getSpecies(name).setConstant(False)
    model.getSpecies(name).setBoundaryCondition(True)
    add_rule(model, name, write(rate, {}, _leaf), rate=True)


def _follow_as_amount(model: Any, equations: Equations, name: str) -> None:
    """roadrunner dilutes a concentration that has a rate rule, if its volume follows an assignment rule."""
    compartment = equations.variables[name].compartment or ""
    if (expansion := _expansion(equations, compartment)) is ZERO:
        return
    parts = {"x": named(name), "volume": named(compartment)}
    as_concentration = putting_in({name: formula("x / volume", **parts)})
    for element in formulas(model):
        if element.getElementName() != "kineticLaw" or element.getLocalParameter(name) is None:
            element.setMath(rewritten(element.getMath(), as_concentration))
        if element.getElementName() == "eventAssignment" and element.getVariable() == name:
            element.setMath(formula("value * volume", value=element.getMath(), **parts))
    rule, growth = model.getRateRule(name), write(expansion, {}, _leaf)
    rule.setMath(formula("rate * volume + growth * x", rate=rule.getMath(), growth=growth, **parts))
    model.getSpecies(name).setHasOnlySubstanceUnits(True)
