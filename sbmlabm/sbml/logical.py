"""A logical model (SBML `qual`) as reactions: each species steps by 1 towards its target level, at random times."""

import math
from typing import Any

import libsbml

from sbmlabm.errors import ModelError
from sbmlabm.sbml.annotations import mark_as_level
from sbmlabm.sbml.documents import parse, screen, written
from sbmlabm.sbml.elements import inside
from sbmlabm.sbml.nodes import Node, add_parameter, add_rule, applied, formula, named, putting_in, rewritten

_QUAL = "/qual/version"
_ADDED = ("target", "up", "down", "rises", "falls")  # the endings of the ids that a species brings with it


def without_qual(text: str) -> str:
    """The same model in core SBML, if it is a logical one."""
    if _QUAL not in text or not any(_QUAL in namespace for namespace in screen(text).used):
        return text
    document = parse(text)
    model, hierarchy = document.getModel(), document.getPlugin("comp")
    if (qual := model.getPlugin("qual")) is None or not qual.getNumQualitativeSpecies():
        raise ModelError("The model uses the SBML package 'qual', but has no qualitative species.")
    if hierarchy and (hierarchy.getNumModelDefinitions() or hierarchy.getNumExternalModelDefinitions()):
        raise ModelError("A logical model (`qual`) cannot have submodels (`comp`). Give it as one flat model.")
    species, targets = list(qual.getListOfQualitativeSpecies()), _targets(qual)
    _refuse_clashes(model, species, targets)
    place = model.createCompartment()
    place.initDefaults()
    place.setId("_levels")
    place.setSize(1)
    for element in species:
        _add_species(model, element, targets.get(element.getId()), place.getId())
    for compartment in model.getListOfCompartments():  # in a logical model they are mere names
        if not (compartment.isSetSize() or model.getInitialAssignment(compartment.getId())):
            compartment.setSize(1)
    document.enablePackage(qual.getURI(), qual.getPrefix(), False)
    return written(document)


def _targets(qual: Any) -> dict[str, Node]:
    """The level that each species tends to. One that no transition gives a level is an input."""
    targets: dict[str, Node] = {}
    for index, transition in enumerate(qual.getListOfTransitions(), 1):
        with inside(f"transition {transition.getId() or index!r}"):
            _refuse_petri_net(transition)
            if not (transition.getNumFunctionTerms() or transition.isSetDefaultTerm()):
                continue
            for output in transition.getListOfOutputs():
                name = output.getQualitativeSpecies()
                if (species := qual.getQualitativeSpecies(name)) is None or species.getConstant():
                    raise ModelError(f"Its output {name!r} is {'constant' if species else 'not a species'}.")
                if name in targets:
                    raise ModelError(f"Another transition sets {name!r} too. Join their function terms in one.")
                targets[name] = _target(transition, species)
    return targets


def _refuse_petri_net(transition: Any) -> None:
    inputs, outputs = transition.getListOfInputs(), transition.getListOfOutputs()
    consumes = any(x.getTransitionEffect() == libsbml.INPUT_TRANSITION_EFFECT_CONSUMPTION for x in inputs)
    if consumes or any(x.getTransitionEffect() == libsbml.OUTPUT_TRANSITION_EFFECT_PRODUCTION for x in outputs):
        raise ModelError(
            "It consumes or produces tokens, so this is a Petri net, not a logical model. Write it as reactions."
        )


def _target(transition: Any, species: Any) -> Node:
    """In the math, the id of an input stands for its threshold, and that of an output for its level."""
    if not transition.isSetDefaultTerm():
        raise ModelError("It has no default term.")
    levels = {x.getId(): x.getThresholdLevel() for x in transition.getListOfInputs() if x.isSetThresholdLevel()}
    levels |= {x.getId(): x.getOutputLevel() for x in transition.getListOfOutputs() if x.isSetOutputLevel()}
    numbers = putting_in({name: formula(str(level)) for name, level in levels.items() if name})
    pieces = []
    for term in transition.getListOfFunctionTerms():
        if not term.isSetMath():
            raise ModelError("A function term has no math.")
        pieces += [_level(term.getResultLevel(), species), rewritten(term.getMath(), numbers)]
    default = _level(transition.getDefaultTerm().getResultLevel(), species)
    return applied(libsbml.AST_FUNCTION_PIECEWISE, *pieces, default) if pieces else default


def _level(level: int, species: Any) -> Node:
    if level < 0 or (species.isSetMaxLevel() and level > species.getMaxLevel()):
        raise ModelError(f"The level {level} is not one that {species.getId()!r} can have.")
    return formula(str(level))


def _refuse_clashes(model: Any, species: list[Any], targets: dict[str, Node]) -> None:
    own = (model.getListOfCompartments(), model.getListOfSpecies(), model.getListOfParameters(), species)
    taken = {element.getId() for listing in (*own, model.getListOfReactions()) for element in listing}
    for name in targets:
        if clashes := sorted(taken.intersection(f"{name}_{ending}" for ending in _ADDED)):
            raise ModelError(f"The id {clashes[0]!r} is needed for the steps of the species {name!r}. Rename it.")


def _add_species(model: Any, element: Any, target: Node | None, place: str) -> None:
    name, start = element.getId(), element.getInitialLevel() if element.isSetInitialLevel() else 0
    highest = element.getMaxLevel() if element.isSetMaxLevel() else math.inf
    _level(start, element)
    if target is None:
        add_parameter(model, name, start, constant=True)
        model.getParameter(name).setName(element.getName())
        mark_as_level(model.getParameter(name), highest)
        return
    species = model.createSpecies()
    species.initDefaults()
    species.setId(name)
    species.setName(element.getName())
    species.setCompartment(place)
    species.setHasOnlySubstanceUnits(True)
    species.setInitialAmount(start)
    mark_as_level(species, highest)
    add_parameter(model, f"{name}_target", 0, constant=False)
    add_rule(model, f"{name}_target", target)
    _add_step(model, name, "rises", "up", "x < target")
    _add_step(model, name, "falls", "down", "x > target && x > 0")  # which shows that it never goes below zero


def _add_step(model: Any, name: str, verb: str, direction: str, condition: str) -> None:
    add_parameter(model, rate := f"{name}_{direction}", 1, constant=True)
    reaction = model.createReaction()
    reaction.setId(f"{name}_{verb}")
    reaction.setReversible(False)
    reaction.setFast(False)
    reference = reaction.createProduct() if direction == "up" else reaction.createReactant()
    reference.setSpecies(name)
    reference.setStoichiometry(1)
    reference.setConstant(True)
    ids = {"rate": named(rate), "x": named(name), "target": named(f"{name}_target")}
    reaction.createKineticLaw().setMath(formula(f"piecewise(rate, {condition}, 0)", **ids))
