"""Takes reactions, events and constraints out of a model."""

from collections.abc import Iterable
from typing import Any

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.sbml.labels import named_constraints, named_events
from sbmlabm.sbml.nodes import add_parameter, add_rule, formula, references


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
    add_rule(model, name, formula("0"))
    for reference in references(reaction):
        if reference.isSetId():
            add_parameter(model, reference.getId(), reference.getStoichiometry(), reference.getConstant())
