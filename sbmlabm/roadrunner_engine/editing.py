"""Changes to an SBML document that keep what its ids mean."""

from collections import defaultdict
from collections.abc import Callable
from graphlib import TopologicalSorter
from typing import Any

from sbmlabm.sbml.documents import parse, to_latest_level, written
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.nodes import (
    Node,
    add_parameter,
    add_rule,
    formula,
    formulas,
    name_of,
    named,
    names_in,
    parts,
    putting_in,
    references,
    rewritten,
)

_LINKS = 20  # of a chain of rules, that are written as one


class Editor:
    """A model at Level 3, whose local parameters are global: `R1.k` is `R1_k`. `ids` has each variable's id."""

    def __init__(self, equations: Equations) -> None:
        self._document, self._text = parse(equations.sbml), equations.sbml
        to_latest_level(self._document, "roadrunner is given")
        self.model, self._made = self._document.getModel(), set[str]()
        self.ids = {name: name for name in equations.variables} | {x: alias for alias, x in equations.aliases.items()}
        for rule in list(self.model.getListOfRules()):
            if not rule.isSetMath():
                rule.removeFromParentAndDelete()
        for reaction in self.model.getListOfReactions():
            self._promote_parameters(reaction)

    def _promote_parameters(self, reaction: Any) -> None:
        law, renamed = reaction.getKineticLaw(), {}
        for parameter in law.getListOfLocalParameters():
            key = f"{reaction.getId()}.{parameter.getId()}"
            if "." in self.ids[key]:
                self.ids[key] = self.new_id(key)
            renamed[parameter.getId()] = named(self.add_parameter(self.ids[key], parameter.getValue(), constant=True))
        law.getListOfLocalParameters().clear()
        if not law.isSetMath():
            law.setMath(formula("0"))
        elif renamed:
            law.setMath(rewritten(law.getMath(), putting_in(renamed)))

    def text(self) -> str:
        return written(self._document)

    def new_id(self, hint: str) -> str:
        name = "sbmlabm_" + "".join(c if c.isalnum() and c.isascii() else "_" for c in hint).strip("_")
        while name in self._made or name in self._text:
            name += "_"
        self._made.add(name)
        return name

    def add_parameter(self, name: str, value: float = 1.0, constant: bool = False) -> str:
        add_parameter(self.model, name, value, constant)
        return name

    def add_function(self, hint: str, math: Node) -> str:
        definition = self.model.createFunctionDefinition()
        definition.setId(self.new_id(hint))
        definition.setMath(math)
        return str(definition.getId())

    def add_reaction(self, hint: str, math: Node) -> Any:
        reaction = self.model.createReaction()
        reaction.setId(self.new_id(hint))
        reaction.setReversible(False)
        reaction.createKineticLaw().setMath(math)
        return reaction

    def add_change(self, reaction: Any, species: str, change: float) -> Any:
        reference = reaction.createProduct() if change > 0 else reaction.createReactant()
        reference.setSpecies(species)
        reference.setStoichiometry(abs(change))
        reference.setConstant(True)
        return reference

    def add_counter(self, hint: str) -> str:
        """A species of its own, in a compartment of its own."""
        place, species = self.model.createCompartment(), self.model.createSpecies()
        place.initDefaults()
        place.setId(self.new_id(f"{hint}_place"))
        place.setSize(1)
        species.initDefaults()
        species.setId(self.new_id(hint))
        species.setCompartment(place.getId())
        species.setInitialAmount(0)
        species.setHasOnlySubstanceUnits(True)
        return str(species.getId())

    def drop(self, reference: Any) -> None:
        """Takes a species out of a reaction. A stoichiometry that has an id lives on as a parameter."""
        if reference.isSetId():
            self.add_parameter(reference.getId())
        reference.removeFromParentAndDelete()

    def species_to_parameter(self, name: str) -> None:
        """Formulas read the parameter as they read the species, and no reaction changes it."""
        for reaction in self.model.getListOfReactions():
            for reference in references(reaction):
                if reference.getSpecies() == name:
                    self.drop(reference)
            reaction.removeModifier(name)
        self.model.removeSpecies(name)
        self.add_parameter(name)

    def stoichiometry_to_parameters(self, reaction: Any, species: str) -> None:
        """Leaves the species one reference, with a rule: roadrunner does not add up several that have rules."""
        net = formula("0")
        for text, side in (("net - n", reaction.getListOfReactants()), ("net + n", reaction.getListOfProducts())):
            for reference in [x for x in side if x.getSpecies() == species]:
                count = named(reference.getId()) if reference.isSetId() else formula(repr(reference.getStoichiometry()))
                net = formula(text, net=net, n=count)
                self.drop(reference)
        reference = self.add_change(reaction, species, 1)
        reference.setId(self.new_id(f"{reaction.getId()}_{species}"))
        reference.setConstant(False)
        add_rule(self.model, reference.getId(), net)

    def reaction_to_parameter(self, reaction: Any) -> None:
        """Formulas still read its rate, but it changes nothing."""
        for reference in references(reaction):
            self.drop(reference)
        add_rule(self.model, self.add_parameter(reaction.getId()), reaction.getKineticLaw().getMath())
        reaction.removeFromParentAndDelete()

    def give_some_value(self, name: str) -> None:
        """roadrunner refuses a quantity that has none, even if it is set before use."""
        model = self.model
        if species := model.getSpecies(name):
            if not (species.isSetInitialAmount() or species.isSetInitialConcentration()):
                species.setInitialAmount(0)
        elif compartment := model.getCompartment(name):
            if not compartment.isSetSize():
                compartment.setSize(1)
        elif (parameter := model.getParameter(name)) and not parameter.isSetValue():
            parameter.setValue(1)

    def shorten_chains(self) -> None:
        """Writes most links of a long chain of rules into the next. roadrunner compiles each with all before it."""
        model, elements = self.model, formulas(self.model)
        rules = {x.getVariable(): x for x in model.getListOfRules() if x.isAssignment()}
        reads = {name: names_in(rule.getMath()) & rules.keys() for name, rule in rules.items()}
        depths: dict[str, int] = {}
        for name in TopologicalSorter(reads).static_order():
            depths[name] = 1 + max((depths[x] for x in reads[name]), default=0)
        if not (deep := [name for name, depth in depths.items() if depth > _LINKS and depth % _LINKS]):
            return
        readers = defaultdict(list)
        for element in elements:
            for node in parts(element.getMath()):
                readers[name_of(node)].append(element)
        for name in deep:
            if model.getParameter(name) and len(readers[name]) == 1:
                reader = readers[name][0]
                reader.setMath(rewritten(reader.getMath(), putting_in({name: rules[name].getMath()})))
                rules[name].removeFromParentAndDelete()
                model.removeParameter(name)

    def rewrite(self, rule: Callable[[Node], Node | None], functions: bool = False) -> None:
        """In all formulas, and if `functions` in their definitions too."""
        for element in [*formulas(self.model), *(self.model.getListOfFunctionDefinitions() if functions else ())]:
            if element.isSetMath():
                element.setMath(rewritten(element.getMath(), rule))
