"""Opens a model's species to other models."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from sbmlabm.expressions.tree import Expr
from sbmlabm.sbml.assembling import assemble
from sbmlabm.sbml.documents import parse, written
from sbmlabm.sbml.elements import read_elements
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.nodes import is_fixed
from sbmlabm.sbml.reading import read_equations


def unbound(equations: Equations, species: Collection[str]) -> Equations:
    """Lets reactions change these species, even if the model holds them fixed.

    Their values are a medium's, so they need no initial value of their own either.
    """
    document, changed = parse(equations.sbml), False
    for element in map(document.getModel().getSpecies, species):
        if is_fixed(element):
            element.setBoundaryCondition(False)
            element.setConstant(False)
            changed = True
        if not (element.isSetInitialAmount() or element.isSetInitialConcentration()):
            element.setInitialAmount(0)
            changed = True
    return read_equations(written(document)) if changed else equations


def with_outside_rates(equations: Equations, rates: Mapping[str, Expr], inflows: Mapping[str, Expr]) -> Equations:
    """Gives `rateOf` these values for some species, and lets it count these flows into the amounts of others."""
    if not (rates or inflows) or "rateOf" not in equations.sbml:
        return equations
    document = parse(equations.sbml)
    elements = replace(read_elements(document.getModel()), outside_rates=rates, inflows=inflows)
    return replace(assemble(elements, equations.sbml), initial=equations.initial)
