"""Scales a model's volumes, amounts and fluxes by its size."""

from collections.abc import Collection, Mapping
from typing import Any

import libsbml
from libsbml import ASTNode

from sbmlabm.errors import ModelError
from sbmlabm.sbml.annotations import keep_concentration
from sbmlabm.sbml.growing.sizes import SizedModel
from sbmlabm.sbml.nodes import (
    Node,
    add_parameter,
    add_rule,
    children,
    formula,
    formulas,
    inlined,
    is_fixed,
    name_of,
    named,
    reads_concentration,
    rewritten,
)

_TARGETS = {
    **dict.fromkeys((libsbml.SBML_ASSIGNMENT_RULE, libsbml.SBML_RATE_RULE, libsbml.SBML_EVENT_ASSIGNMENT), "Variable"),
    libsbml.SBML_INITIAL_ASSIGNMENT: "Symbol",
}


def scale_by_size(cell: SizedModel, taken: Mapping[str, Node]) -> None:
    """`taken` has for each reaction whose dilution was taken out the rate of that. Formulas that read it still do."""
    scaler = _Scaler(cell, taken)
    scaler.split_volumes()
    scaler.scale_formulas()
    scaler.scale_volumes()


class _Scaler:
    def __init__(self, cell: SizedModel, taken: Mapping[str, Node]) -> None:
        self.model, self.growth, self.published, self.new_id = cell.model, cell.growth, cell.published, cell.new_id
        self.size, self.rate, self.growing, self.species = cell.size, cell.rate, cell.growing, cell.species
        self.taken = taken
        self.amounts = {x.getId() for x in self.species if not reads_concentration(self.model, x)}
        self.amounts -= {*self.growth.inputs}  # formulas read what an input gives, whatever the size
        levels = {name for name, variable in self.published.variables.items() if variable.is_level}
        self.steps = {name for name, x in self.published.reactions.items() if levels & x.changes.keys()}  # logical ones
        self.units: dict[str, str] = {}  # for each compartment, the id of its volume at size 1

    def split_volumes(self) -> None:
        """Each volume becomes a parameter, its value at size 1, and all that determined it now determines that."""
        model = self.model
        for compartment in map(model.getCompartment, self.growing):
            name, volume = compartment.getId(), compartment.getSize() if compartment.isSetSize() else 1
            self.units[name] = self.new_id(f"{name}_per_{self.growth.name}")
            add_parameter(model, self.units[name], volume, compartment.getConstant())
            compartment.setConstant(False)
            is_plain = volume and not (model.getRuleByVariable(name) or model.getInitialAssignment(name))
            for species in self.species:
                if species.getCompartment() == name:
                    self._scale_start(species, volume if is_plain else None)

    def _scale_start(self, species: Any, volume: float | None) -> None:
        """So that a founder of any size has the published concentrations."""
        name = species.getId()
        if (
            not species.isSetInitialAmount()
            or self.model.getInitialAssignment(name)
            or name not in self.published.variables
        ):
            return
        if volume:
            species.setInitialConcentration(species.getInitialAmount() / volume)
            return
        text = repr(species.getInitialAmount()) + (" / volume" if reads_concentration(self.model, species) else "")
        assignment = self.model.createInitialAssignment()
        assignment.setSymbol(name)
        assignment.setMath(formula(text, volume=named(species.getCompartment())))

    def _at_unit_size(self, math: Node, local: Collection[str] = ()) -> Node:
        def rule(node: Node) -> Node | None:
            name = name_of(node) or ""
            if name in local:
                return None
            if name in self.units:
                return named(self.units[name])
            if name in self.taken:
                lost = self._at_unit_size(self.taken[name])
                return formula("x / size + lost", x=node, size=self.size, lost=lost)
            if name in self.amounts or (name in self.published.reactions and name not in self.steps):
                return formula("x / size", x=node, size=self.size)
            if ASTNode.getType(node) == libsbml.AST_FUNCTION_RATE_OF and (quotient := children(children(node)[0])):
                return formula("(rateOf(x) - rateOf(size) * x / size) / size", x=quotient[0], size=self.size)
            return None

        return rewritten(math, rule)

    def _count_partners(self, reaction: Any) -> None:
        """In `X * (X - 1)`, the 1 is a molecule, however large the cell is."""
        used = {x.getSpecies(): 0.0 for x in reaction.getListOfReactants()}
        for reference in reaction.getListOfReactants():
            used[reference.getSpecies()] += reference.getStoichiometry()

        def rule(node: Node) -> Node | None:
            if ASTNode.getType(node) != libsbml.AST_MINUS or len(children(node)) != 2:
                return None
            x, n = children(node)
            is_partner = ASTNode.isNumber(n) and ASTNode.getValue(n) % 1 == 0
            is_partner = is_partner and 0 < ASTNode.getValue(n) < used.get(name_of(x) or "", 0)
            return formula("x - n / size", x=x, n=n, size=self.size) if is_partner else None

        law = reaction.getKineticLaw()
        if law.isSetMath() and max(used.values(), default=0) > 1:
            law.setMath(rewritten(inlined(self.model, law.getMath()), rule))

    def scale_formulas(self) -> None:
        for reaction in self.model.getListOfReactions():
            if self.growth.is_random(reaction.getId()):
                self._count_partners(reaction)
        for element in formulas(self.model):
            if element.getTypeCode() == libsbml.SBML_KINETIC_LAW:
                local = [x.getId() for x in element.getListOfLocalParameters()]
                text = "law" if element.getParentSBMLObject().getId() in self.steps else "size * law"
                element.setMath(formula(text, size=self.size, law=self._at_unit_size(element.getMath(), local)))
            else:
                element.setMath(self._at_unit_size(element.getMath()))
                self._scale_target(element)

    def _scale_target(self, element: Any) -> None:
        kind = element.getTypeCode()
        if kind not in _TARGETS:
            return
        name = getattr(element, f"get{_TARGETS[kind]}")()
        if name in self.units:
            getattr(element, f"set{_TARGETS[kind]}")(self.units[name])
        if not (species := self.model.getSpecies(name)) or species.getCompartment() not in self.growing:
            return
        is_amount, text = name in self.amounts, "size * value" if name in self.amounts else "value"
        if kind == libsbml.SBML_RATE_RULE:
            is_diluted = self.growth.dilutes and not is_fixed(species)
            text += " - rate * x" * (is_diluted and not is_amount) + " + rate * x" * (is_amount and not is_diluted)
        if kind == libsbml.SBML_EVENT_ASSIGNMENT and is_amount:
            event = element.getParentSBMLObject().getParentSBMLObject()
            if event.isSetDelay() and event.getUseValuesFromTriggerTime():
                raise ModelError(
                    f"The delayed event {event.getId()!r} works out an amount of {name!r} when it is triggered, which "
                    "would not fit the size when it is executed. Let it use the values at its execution."
                )
        element.setMath(formula(text, value=element.getMath(), size=self.size, rate=self.rate, x=named(name)))

    def scale_volumes(self) -> None:
        for name, unit in self.units.items():
            add_rule(self.model, name, formula("unit * size", unit=named(unit), size=self.size))
        for species in self.species:
            if is_fixed(species) and self.model.getRuleByVariable(species.getId()) is None:
                keep_concentration(species)
