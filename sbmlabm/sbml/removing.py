"""Takes reactions, events and constraints out of a model."""

import math
from collections.abc import Iterable
from typing import Any

import libsbml

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.sbml.elements import named_constraints, named_events


def remove_elements(model: Any, names: Iterable[str]) -> None:
    listed = named_events(model) | named_constraints(model)
    for name, element in listed.items():  # so that no name shifts
        element.setIdAttribute(name)
    known = [reaction.getId() for reaction in model.getListOfReactions()] + list(listed)
    for name in dict.fromkeys(names):
        if name not in known:
            raise ModelError(
                f"`remove` names {name!r}, which is no reaction, event or constraint.{suggestion(name, known)}"
            )
        if name in listed:
            listed[name].removeFromParentAndDelete()
        else:
            _remove_reaction(model, name)


def _remove_reaction(model: Any, name: str) -> None:
    """Its id, and those of its species references, stay as parameters, since formulas may read them."""
    reaction = model.removeReaction(name)
    add_parameter(model, name, 0, constant=False)
    rule = model.createAssignmentRule()
    rule.setVariable(name)
    rule.setMath(libsbml.parseL3Formula("0"))
    for reference in (*reaction.getListOfReactants(), *reaction.getListOfProducts()):
        if reference.isSetId():
            add_parameter(model, reference.getId(), reference.getStoichiometry(), reference.getConstant())


def add_parameter(model: Any, name: str, value: float, constant: bool) -> None:
    parameter = model.createParameter()
    parameter.setId(name)
    parameter.setConstant(constant)
    if not math.isnan(value):
        parameter.setValue(value)
