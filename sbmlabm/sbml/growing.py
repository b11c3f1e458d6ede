"""Makes a model that was written for a fixed volume grow, with the kinetics of its concentrations unchanged.

The cell becomes `size` copies of the published one. So its formulas read each volume, amount and flux divided by
`size`, and what they give for one of those is multiplied by it.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import libsbml
from libsbml import ASTNode

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import Expr, num, substitute, walk
from sbmlabm.sbml.assembling import assemble
from sbmlabm.sbml.dilution import DilutionTerms, Term
from sbmlabm.sbml.documents import is_level, keep_concentration
from sbmlabm.sbml.elements import read_elements
from sbmlabm.sbml.extending import promote_parameters
from sbmlabm.sbml.nodes import Node, add_rule, children, formula, formulas, inlined, name_of, named, rewritten
from sbmlabm.sbml.removing import add_parameter
from sbmlabm.sbml.writing import write

# The ids of what is added: for a top-level parameter, for a reaction that makes up for dilution, and of a constraint.
PARAMETER, REPLENISHING, ASSUMPTION = "_growth_reads_", "_growth_of_", "_growth_needs_"
_INPUT = "_growth_follows_"  # for a part of the rate that SBML cannot say
_BUILT_IN = ("time", "pi", "exponentiale", "avogadro", "true", "false", "inf")


@dataclass(frozen=True)
class Growth:
    rate: str
    dilutes: bool  # the model leaves dilution out, so growth adds it
    name: str  # of the size
    parameters: Mapping[str, float]  # the top-level ones
    curves: Collection[str]
    types: Collection[str]
    has_space: bool
    traits: Collection[str]
    given: Mapping[str, str]  # the type's `set`
    inputs: Collection[str]
    shared: Collection[str]
    mode: str
    modes: Mapping[str, str]  # of the reactions that have another
    bursts: Collection[str]

    def is_random(self, reaction: str) -> bool:
        return self.modes.get(reaction, self.mode) != "deterministic"

    def with_inputs(self) -> tuple[str, dict[str, str]]:
        """The rate with an id in place of each part that reads outside the model, and the `inputs` for those ids."""
        text, inputs = self.rate, dict[str, str]()
        functions = ["count", "sum", "mean", *self.curves, *["vacancies", "degree"] * self.has_space]
        names = [rf"{name}\.(?!amount\b|concentration\b)[\w.]+" for name in self.types]
        names += [r"(?:self\.)?site\b[\w.]*"] * self.has_space
        while part := re.search(rf"(?<![\w.])(?:(?:{'|'.join(functions)})\s*\(|{'|'.join(names)})", text):
            depths = accumulate(({"(": 1, ")": -1}.get(x, 0) for x in text[part.end() :]), initial=part[0].count("("))
            end, name = part.end() + list(depths).index(0), f"{_INPUT}{len(inputs) + 1}"
            text, inputs[name] = text[: part.start()] + name + text[end:], text[part.start() : end]
        return text, inputs


def _is_fixed(species: Any) -> bool:
    return bool(species.getConstant() or species.getBoundaryCondition())


class _Grower:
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
        self.size, self.rate = named(growth.name), named(self._new_id(f"{growth.name}_rate"))
        self._add_size()
        self.published = assemble(read_elements(model), "")
        self.growing = self._growing_compartments()
        self.species = [x for x in model.getListOfSpecies() if x.getCompartment() in self.growing]
        self.amounts = {x.getId() for x in self.species if not self._reads_concentration(x)}
        self.amounts -= {*growth.inputs}  # formulas read what the input gives, whatever the size
        levels = {name for name, variable in self.published.variables.items() if variable.is_level}
        self.steps = {name for name, x in self.published.reactions.items() if levels & x.changes.keys()}  # logical ones
        self.units: dict[str, str] = {}  # for each compartment, the id of its volume at size 1
        self.taken: dict[str, Node] = {}  # from each reaction that diluted, the rate at which it did at size 1

    def _new_id(self, name: str) -> str:
        while name in self.ids:
            name += "_"
        self.ids.add(name)
        return name

    def _reads_concentration(self, species: Any) -> bool:
        has_extent = self.model.getCompartment(species.getCompartment()).getSpatialDimensionsAsDouble() != 0
        return has_extent and not species.getHasOnlySubstanceUnits()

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
            is_bare = (unit == "concentration") == self._reads_concentration(species)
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

    def _growing_compartments(self) -> list[str]:
        """That of a shared species does not grow. If the cell's own species are there too, the shared one moves out."""
        growing = []
        for compartment in list(self.model.getListOfCompartments()):
            name = compartment.getId()
            inside = [x for x in self.model.getListOfSpecies() if x.getCompartment() == name]
            shared = [x for x in inside if x.getId() in self.growth.shared]
            if any(map(is_level, inside)):
                continue
            if shared and all(x.getId() in self.growth.shared or _is_fixed(x) for x in inside):
                continue
            if name in self.published.rate_rules:
                raise ModelError(
                    f"The compartment {name!r} has a rate rule, so the model grows by itself. "
                    "Leave out `growth`: `split` divides such a compartment."
                )
            growing.append(name)
            if shared:
                outside = self.model.createCompartment()
                outside.setId(self._new_id(f"{name}_outside"))
                outside.setSpatialDimensions(compartment.getSpatialDimensionsAsDouble())
                outside.setSize(compartment.getSize() if compartment.isSetSize() else 1)
                outside.setConstant(True)
                for species in shared:
                    species.setCompartment(outside.getId())
        return growing

    def _constants(self) -> dict[str, float]:
        """The values that they will have, where those are known."""
        published, defaults = self.published, {name: num(x) for name, x in self.growth.parameters.items()}
        given = {name: substitute(parse(text), defaults) for name, text in self.growth.given.items()}
        given |= {PARAMETER + name: value for name, value in defaults.items()}
        given = {name: value for name, value in given.items() if name in published.readings}
        fixed = [name for name, x in published.variables.items() if x.kind != "species"]
        moving = {*published.rate_rules, *(name for event in published.events.values() for name in event.updates)}
        try:
            start = published.initial(given)
        except ModelError:  # a table or a sweep may give what is missing
            return {}
        return {name: start[name].value for name in fixed if name not in moving and start[name].op == "num"}

    def undo_dilution(self) -> list[Any]:
        """Takes the model's own dilution out of its jumps. Gives the species whose ODEs keep theirs."""
        growth, published, constants, keeping = self.growth, self.published, self._constants(), []
        terms = DilutionTerms(self.model, published, published.readings[ASTNode.getName(self.rate)], constants)
        found: dict[str, Term | None] = {}
        for species in self.species:
            name = species.getId()
            if _is_fixed(species) or name not in published.variables or name in published.rate_rules:
                continue
            reactions = [x for x, reaction in published.reactions.items() if name in reaction.changes]
            if any(map(growth.is_random, reactions)) or (not reactions and growth.is_random("")):
                found[name] = terms.find(name, [x for x in reactions if x not in growth.bursts])
            else:
                keeping.append(species)
        if lacking := [published.label(name) for name, term in found.items() if term is None]:
            raise ModelError(
                f"`dilution: included` has to take each species' dilution out of the jumps, but no reaction "
                f"loses {', '.join(lacking[:8])}{' and others' * (len(lacking) > 8)} at the rate `{growth.rate}`. "
                "If the model leaves dilution out, write `dilution: added`. A gene can be a boundary species."
            )
        for name, term in found.items():
            if term:
                self._take_out(name, term)
        for name in dict.fromkeys(x for term in found.values() if term for x in term.relies_on):
            self._assume(name, constants[name])
        return keeping

    def _published_amount(self, species: Any) -> Node:
        text = "x * volume" if self._reads_concentration(species) else "x"
        return formula(text, x=named(species.getId()), volume=named(species.getCompartment()))

    def _take_out(self, species: str, term: Term) -> None:
        self.model.getReaction(term.reaction).getKineticLaw().setMath(term.rest)
        amount = self._published_amount(self.model.getSpecies(species))
        self.taken[term.reaction] = formula(f"rate * amount / {-term.change!r}", rate=self.rate, amount=amount)

    def _assume(self, constant: str, value: float) -> None:
        """A change to this constant would be lost with the term, so it is made an error."""
        name = promote_parameters(self.model, constant)
        constraint = self.model.createConstraint()
        constraint.setIdAttribute(ASSUMPTION + name.removeprefix(PARAMETER))
        constraint.setMath(formula(f"abs(x - {value!r}) <= {1e-9 * abs(value):.1e}", x=named(name)))
        constraint.setMessage(
            '<p xmlns="http://www.w3.org/1999/xhtml">With another value, what `growth` took out of the jumps is not '
            "the dilution. Write its `rate` in the ids that the dilution terms of the model read</p>"
        )

    def replenish(self, species: Any) -> None:
        """Adds the reaction that makes up for what growth dilutes."""
        reaction, factor = (
            self.model.createReaction(),
            species.getConversionFactor() or self.model.getConversionFactor(),
        )
        reaction.setId(REPLENISHING + species.getId())
        reaction.setReversible(False)
        product = reaction.createProduct()
        product.setSpecies(species.getId())
        product.setStoichiometry(1)
        product.setConstant(True)
        law = formula("rate * amount", rate=self.rate, amount=self._published_amount(species))
        reaction.createKineticLaw().setMath(formula("law / factor", law=law, factor=named(factor)) if factor else law)

    def split_volumes(self) -> None:
        """Each volume becomes a parameter, its value at size 1, and all that determined it now determines that."""
        model = self.model
        for compartment in map(model.getCompartment, self.growing):
            name, volume = compartment.getId(), compartment.getSize() if compartment.isSetSize() else 1
            self.units[name] = self._new_id(f"{name}_per_{self.growth.name}")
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
        text = repr(species.getInitialAmount()) + (" / volume" if self._reads_concentration(species) else "")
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
                return formula("(rateOf(x) - rate * x) / size", x=quotient[0], rate=self.rate, size=self.size)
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
            is_diluted = self.growth.dilutes and not _is_fixed(species)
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
            if _is_fixed(species) and self.model.getRuleByVariable(species.getId()) is None:
                keep_concentration(species)


_TARGETS = {
    **dict.fromkeys((libsbml.SBML_ASSIGNMENT_RULE, libsbml.SBML_RATE_RULE, libsbml.SBML_EVENT_ASSIGNMENT), "Variable"),
    libsbml.SBML_INITIAL_ASSIGNMENT: "Symbol",
}


def add_growth(model: Any, growth: Growth) -> None:
    """The model is of Level 3 Version 2."""
    grower = _Grower(model, growth)
    for species in () if growth.dilutes else grower.undo_dilution():
        grower.replenish(species)
    grower.split_volumes()
    grower.scale_formulas()
    grower.scale_volumes()
