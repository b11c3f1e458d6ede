"""Lets reactions change species that a model holds fixed."""

from collections.abc import Collection

from sbmlabm.sbml.documents import parse, written
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.reading import read_equations


def unbound(equations: Equations, species: Collection[str]) -> Equations:
    """Their values are a medium's, so they need no initial value of their own either."""
    document, changed = parse(equations.sbml), False
    for element in map(document.getModel().getSpecies, species):
        if element.getBoundaryCondition() or element.getConstant():
            element.setBoundaryCondition(False)
            element.setConstant(False)
            changed = True
        if not (element.isSetInitialAmount() or element.isSetInitialConcentration()):
            element.setInitialAmount(0)
            changed = True
    return read_equations(written(document)) if changed else equations
