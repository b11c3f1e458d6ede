"""Adds Antimony text to a model.

Only the new text goes through Antimony, which would rename and drop parts of a whole model. Its elements are then
merged into the model's own document.
"""

import re
from typing import Any

import libsbml

from sbmlabm.errors import ModelError
from sbmlabm.expressions.library import FUNCTIONS
from sbmlabm.sbml.annotations import keep_concentration, local_names, mark_as_local
from sbmlabm.sbml.antimony_code import code_of, words
from sbmlabm.sbml.antimony_text import antimony_sbml, disguise, disguised
from sbmlabm.sbml.documents import parse
from sbmlabm.sbml.files import Folder
from sbmlabm.sbml.labels import named_events
from sbmlabm.sbml.nodes import add_parameter, is_fixed, references

_DISTRIB = "http://www.sbml.org/sbml/level3/version1/distrib/version1"
_MERGED = re.compile(r"(?<![\w.])(\w+)[ \t]+is[ \t]+\w+\b(?!\.)")  # Antimony keeps only the second id
_ATTRIBUTES = {"species": ("InitialAmount", "InitialConcentration"), "compartment": ("Size",), "parameter": ("Value",)}


def extend_model(document: Any, text: str, folder: Folder, removed: tuple[str, ...]) -> None:
    """The document is of Level 3 Version 2, as Antimony's is. The text may give a removed reaction's id a new use."""
    model = document.getModel()
    text = promote_parameters(model, text)
    known, written_ids = _quantities(model), words(text)
    for name in filter(known.__contains__, _MERGED.findall(code_of(text))):
        raise ModelError(f"`is` cannot replace the model's {name!r}. Give it a rule instead: `{name} := ...`.")
    preamble = "".join(_declaration(model, known, name) for name in written_ids)
    addition = parse(antimony_sbml(disguised(text, {*known, *_reactions(model)}), folder, preamble))
    if addition.isPackageURIEnabled(_DISTRIB):
        document.enablePackage(_DISTRIB, "distrib", True)
        document.setPackageRequired("distrib", True)
    extra = addition.getModel()
    for name in _reactions(extra).keys() & removed:
        model.removeParameter(name)
        model.removeRuleByVariable(name)
    _merge_quantities(model, extra, written_ids)
    _merge_dynamics(model, extra, written_ids)
    _keep_concentrations(model, _release_constants(model, extra))


def _quantities(model: Any) -> dict[str, Any]:
    found = [*model.getListOfCompartments(), *model.getListOfSpecies(), *model.getListOfParameters()]
    for reaction in model.getListOfReactions():
        found += [x for x in references(reaction) if x.isSetId()]
    return {element.getId(): element for element in found}


def _reactions(model: Any) -> dict[str, Any]:
    return {reaction.getId(): reaction for reaction in model.getListOfReactions()}


def promote_parameters(model: Any, text: str) -> str:
    """A local parameter that the text names, as `R1.k` or `R1_k`, gets the global id `R1_k`, in the text too."""
    taken = {*_quantities(model), *_reactions(model)}
    for reaction in model.getListOfReactions():
        law = reaction.getKineticLaw()
        for local in [x.getId() for x in law.getListOfLocalParameters()] if law else ():
            name, dotted = f"{reaction.getId()}_{local}", f"{reaction.getId()}.{local}"
            if name not in taken and local in text and name in words(_renamed(text, dotted, name)):
                add_parameter(model, name, law.removeLocalParameter(local).getValue(), constant=True)
                mark_as_local(model.getParameter(name), dotted)
                law.renameSIdRefs(local, name)
    for name, dotted in local_names(model).items():
        text = _renamed(text, dotted, name)
    return text


def _renamed(text: str, old: str, new: str) -> str:
    return re.sub(rf"\b{re.escape(old)}\b", new, text)


def _declaration(model: Any, known: dict[str, Any], name: str) -> str:
    """Tells Antimony what kind of thing an id of the model is. It takes any other id for a parameter."""
    if function := model.getFunctionDefinition(name):
        arguments = ", ".join(f"x{index}" for index in range(function.getNumArguments()))
        return "" if name in FUNCTIONS else f"function {name}({arguments})\n0\nend\n"
    kind = known[name].getElementName() if name in known else None
    if kind == "species":
        prefix = "substanceOnly " * known[name].getHasOnlySubstanceUnits()
        place = disguise(known[name].getCompartment())
        return f"compartment {place}\n{prefix}species {disguise(name)} in {place}\n"
    return f"compartment {disguise(name)}\n" if kind == "compartment" else ""


def _append(listing: Any, element: Any) -> None:
    element.unsetMetaId()
    if listing.append(element) != libsbml.LIBSBML_OPERATION_SUCCESS:
        raise ModelError(f"The {element.getElementName()} {element.getId()!r} cannot be added to the model.")


def _merge_quantities(model: Any, extra: Any, written_ids: list[str]) -> None:
    known, reactions = _quantities(model), _reactions(model)
    lists = {
        "compartment": model.getListOfCompartments(),
        "species": model.getListOfSpecies(),
        "parameter": model.getListOfParameters(),
    }
    new = []
    for name, element in _quantities(extra).items():
        kind = element.getElementName()
        if name in reactions:
            if kind != "parameter" or element.isSetValue():
                raise ModelError(f"{name!r} is a reaction of the model. To replace it, list it in `remove`.")
        elif name not in known:
            new.append(element)
        elif name in written_ids:
            _update(model, known[name], element)
    for element in new:
        if element.getElementName() in lists:
            _append(lists[element.getElementName()], element)


def _update(model: Any, old: Any, new: Any) -> None:
    name, kind = old.getId(), new.getElementName()
    if kind != old.getElementName().replace("speciesReference", "parameter"):
        raise ModelError(f"{name!r} is a {old.getElementName()} of the model, so it cannot be used as a {kind}.")
    if kind == "species":
        if new.getCompartment() != old.getCompartment():
            raise ModelError(f"{name!r} is in {old.getCompartment()!r}, and cannot move to {new.getCompartment()!r}.")
        if new.getHasOnlySubstanceUnits() != old.getHasOnlySubstanceUnits():
            raise ModelError(f"The model's formulas read {name!r} as a concentration, so it cannot be substanceOnly.")
        old.setBoundaryCondition(old.getBoundaryCondition() or new.getBoundaryCondition())
    for attribute, value in _values_of(new).items():
        model.removeInitialAssignment(name)
        getattr(old, "setStoichiometry" if old.getElementName() == "speciesReference" else f"set{attribute}")(value)


def _values_of(element: Any) -> dict[str, float]:
    """Its initial value, if it has one, by the name of libsbml's attribute."""
    attributes = _ATTRIBUTES.get(element.getElementName(), ())
    return {name: getattr(element, f"get{name}")() for name in attributes if getattr(element, f"isSet{name}")()}


def _merge_dynamics(model: Any, extra: Any, written_ids: list[str]) -> None:
    for function in extra.getListOfFunctionDefinitions():
        if model.getFunctionDefinition(function.getId()) is None:
            _append(model.getListOfFunctionDefinitions(), function)
    for rule in extra.getListOfRules():
        if not rule.isAlgebraic():
            model.removeRuleByVariable(rule.getVariable())
        if rule.isAssignment():
            model.removeInitialAssignment(rule.getVariable())
        rule.unsetIdAttribute()
        _append(model.getListOfRules(), rule)
    for assignment in extra.getListOfInitialAssignments():
        model.removeInitialAssignment(assignment.getSymbol())
        _append(model.getListOfInitialAssignments(), assignment)
    for constraint in extra.getListOfConstraints():
        _append(model.getListOfConstraints(), constraint)
    _check_starts(model, extra, written_ids)
    taken = {*_quantities(model), *_reactions(model), *named_events(model)}
    for listing, additions in (
        (model.getListOfReactions(), extra.getListOfReactions()),
        (model.getListOfEvents(), extra.getListOfEvents()),
    ):
        for element in additions:
            if element.getId() in taken and element.getId() in written_ids:
                raise ModelError(f"The model has {element.getId()!r} already. To replace it, list it in `remove`.")
            while element.getId() in taken:  # Antimony made this id up
                element.setId(element.getId() + "_")
            _append(listing, element)


def _check_starts(model: Any, extra: Any, written_ids: list[str]) -> None:
    """A value for something that the model's own rule determines would have no effect."""
    started = [name for name, element in _quantities(extra).items() if name in written_ids and _values_of(element)]
    for name in started + [assignment.getSymbol() for assignment in extra.getListOfInitialAssignments()]:
        if model.getAssignmentRuleByVariable(name) and not extra.getAssignmentRuleByVariable(name):
            raise ModelError(f"{name!r} is determined by a rule. To replace that rule, write `{name} := ...`.")


def _release_constants(model: Any, extra: Any) -> set[str]:
    """What the text gives a rule or an event is no longer constant. Gives those ids."""
    targets = {rule.getVariable() for rule in extra.getListOfRules()}
    for event in extra.getListOfEvents():
        targets.update(assignment.getVariable() for assignment in event.getListOfEventAssignments())
    for name, element in _quantities(model).items():
        if name in targets and element.getConstant():
            element.setConstant(False)
            if element.getElementName() == "species":  # reactions leave it alone, as before
                element.setBoundaryCondition(True)
    return targets


def _keep_concentrations(model: Any, changing: set[str]) -> None:
    rules = {rule.getVariable(): words(rule.getFormula()) for rule in model.getListOfRules() if rule.isAssignment()}
    while followers := {name for name, read in rules.items() if name not in changing and changing.intersection(read)}:
        changing = changing | followers
    for species in model.getListOfSpecies():
        is_held = is_fixed(species) and model.getRuleByVariable(species.getId()) is None
        if is_held and species.getCompartment() in changing:
            keep_concentration(species)
