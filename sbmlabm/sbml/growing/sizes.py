"""Gives a model its size and its rate of growth."""

from typing import Any

from libsbml import ASTNode

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import TIME, Expr, walk
from sbmlabm.sbml.annotations import is_level
from sbmlabm.sbml.assembling import assemble
from sbmlabm.sbml.elements import read_elements
from sbmlabm.sbml.extending import promote_parameters
from sbmlabm.sbml.growing.request import PARAMETER, Growth
from sbmlabm.sbml.initial import read_later
from sbmlabm.sbml.nodes import Node, add_parameter, add_rule, formula, is_fixed, named, reads_concentration
from sbmlabm.sbml.writing import write

_BUILT_IN = ("time", "pi", "exponentiale", "avogadro", "true", "false", "inf")


class SizedModel:
    """Nothing depends on the size yet, so `published` is the model as it was given, with the size beside it."""

    def __init__(self, model: Any, growth: Growth) -> None:
        self.model, self.growth = model, growth
        self.ids = {x.getId() for x in model.getListOfAllElements() if x.isSetIdAttribute()}
        if growth.name in self.ids:
            raise ModelError(f"The model has its own {growth.name!r}. Give the size another id with the key `name`.")
        if growth.dilutes and all(map(is_level, model.getListOfSpecies())):
            raise ModelError(
                "`dilution: added` dilutes species, and the model has none. If its variables are to stay as its "
                "equations have them, write `dilution: included`."
            )
        self.size, self.rate = named(growth.name), named(self.new_id(f"{growth.name}_rate"))
        self._add_size()
        self.published = assemble(read_elements(model), "")
        self.growing = self._growing_compartments()
        self.species = [x for x in model.getListOfSpecies() if x.getCompartment() in self.growing]
        self._refuse_held_amounts()

    def new_id(self, name: str) -> str:
        while name in self.ids:
            name += "_"
        self.ids.add(name)
        return name

    def _add_size(self) -> None:
        model, name = self.model, self.growth.name
        text, inputs = self.growth.with_inputs()
        rate = parse(promote_parameters(model, text))
        if unfit := [x for x in walk(rate) if x.op in ("firings", "before", "call")]:
            raise ModelError(f"`rate` cannot use `{unfit[0].value if unfit[0].op == 'call' else unfit[0].op}`.")
        for parameter, followed in inputs.items():
            if own := sorted(parse(followed).symbols & (self.ids | {name})):
                raise ModelError(f"In `rate`, {followed} cannot read the cell's own {own[0]!r}.")
            add_parameter(model, parameter, 0, constant=True)
        add_parameter(model, name, 1, constant=False)
        add_parameter(model, rate_id := ASTNode.getName(self.rate), 0, constant=False)
        add_rule(model, rate_id, write(rate, {}, self._name_in_rate))
        add_rule(model, name, formula("rate * size", rate=self.rate, size=self.size), rate=True)

    def _name_in_rate(self, x: Expr) -> Node:
        if x.op == "num":
            return formula(repr(x.value))
        model, (name, _, unit) = self.model, x.value.partition(".")
        if (species := model.getSpecies(name)) and unit in ("amount", "concentration"):
            is_bare = (unit == "concentration") == reads_concentration(self.model, species)
            text = "x" if is_bare else "x * volume" if unit == "amount" else "x / volume"
            return formula(text, x=named(name), volume=named(species.getCompartment()))
        listed = (model.getListOfSpecies(), model.getListOfCompartments(), model.getListOfParameters())
        known = [element.getId() for listing in (*listed, model.getListOfReactions()) for element in listing]
        if x.value in known:
            return named(x.value)
        if x.value in self.growth.parameters:
            if PARAMETER + name not in known:
                add_parameter(model, PARAMETER + name, float("nan"), constant=True)  # `set` gives its value
            return named(PARAMETER + name)
        if x.value in _BUILT_IN:
            return formula(x.value)
        if x.value in self.growth.traits:
            raise ModelError(
                f"`rate` is part of the model, which cannot read the trait {name!r}. Make that a parameter instead, "
                f'with `extend: "{name} = 0"`. `set` and kernels then give each cell its own.'
            )
        raise ModelError(f"Unknown name {x.value!r} in `rate`.{suggestion(x.value, [*known, *self.growth.parameters])}")

    def _refuse_held_amounts(self) -> None:
        """A fixed species keeps its concentration as the cell grows, and so could not keep its amount as published."""
        published, inputs = self.published, self.growth.inputs
        ruled = {*published.rate_rules, *published.algebraic_rules, *inputs}
        moving = {TIME.value, *ruled, *(x for event in published.events.values() for x in event.updates)}
        moving.update(*(reaction.changes for reaction in published.reactions.values()), self.growth.shared)
        read = read_later(published) & published.variables.keys() - ruled
        for name, place in ((x.getId(), x.getCompartment()) for x in self.species if is_fixed(x) and x.getId() in read):
            if not (
                published.variables[name].stores_concentration or moving.isdisjoint(published.readings[place].symbols)
            ):
                raise ModelError(
                    f"The model changes the volume of {place!r}, and with it the concentration of the fixed species "
                    f"{name!r}, which growth would hold still. Give that species a rule, as in "
                    f'`extend: "{name} := ..."`, or leave out `growth`.'
                )

    def _growing_compartments(self) -> list[str]:
        """That of a shared species does not grow. If the cell's own species are there too, the shared one moves out."""
        growing = []
        for compartment in list(self.model.getListOfCompartments()):
            name = compartment.getId()
            inside = [x for x in self.model.getListOfSpecies() if x.getCompartment() == name]
            shared = [x for x in inside if x.getId() in self.growth.shared]
            if any(map(is_level, inside)):
                continue
            if shared and all(x.getId() in self.growth.shared or is_fixed(x) for x in inside):
                continue
            if name in self.published.rate_rules:
                raise ModelError(
                    f"The compartment {name!r} has a rate rule, so the model grows by itself. "
                    "Leave out `growth`: `split` divides such a compartment."
                )
            growing.append(name)
            if shared:
                outside = self.model.createCompartment()
                outside.setId(self.new_id(f"{name}_outside"))
                outside.setSpatialDimensions(compartment.getSpatialDimensionsAsDouble())
                outside.setSize(compartment.getSize() if compartment.isSetSize() else 1)
                outside.setConstant(True)
                for species in shared:
                    species.setCompartment(outside.getId())
        return growing
