"""The elements of a flat SBML model of any level, as plain data with formulas in `names`."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import libsbml

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import ONE, ZERO, Expr, num, total, truth
from sbmlabm.sbml.annotations import highest_level, is_fast, keeps_concentration, local_names
from sbmlabm.sbml.equations import AlgebraicRule, Constraint, Event, Reaction, Variable
from sbmlabm.sbml.labels import long_names, named_constraints, named_events, wording
from sbmlabm.sbml.mathml import Translator
from sbmlabm.sbml.names import value_of
from sbmlabm.sbml.nodes import reads_concentration


@dataclass
class Elements:
    quantities: dict[str, Variable] = field(default_factory=dict)  # also those that a rule determines
    # Keyed by id, or by `X.amount` or `X.concentration`, as the model gives them.
    values: dict[str, Expr] = field(default_factory=dict)
    initial_assignments: dict[str, Expr] = field(default_factory=dict)
    assignment_rules: dict[str, Expr] = field(default_factory=dict)
    rate_rules: dict[str, Expr] = field(default_factory=dict)
    algebraic_rules: dict[str, Expr] = field(default_factory=dict)  # keyed by how a message names them
    implicit_rules: dict[str, AlgebraicRule] = field(default_factory=dict)  # those with no closed form, by variable
    reactions: dict[str, Reaction] = field(default_factory=dict)
    events: dict[str, Event] = field(default_factory=dict)  # without `updates`
    event_targets: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # For `rateOf` of species that other models move: its whole value, or what they add to the amount in a unit of time.
    outside_rates: Mapping[str, Expr] = field(default_factory=dict)
    inflows: Mapping[str, Expr] = field(default_factory=dict)
    constraints: dict[str, Constraint] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    has_delays: bool = False


@contextmanager
def inside(element: str) -> Iterator[None]:
    """Names the element in a ModelError."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"In {element}: {error}") from None


def read_elements(model: Any) -> Elements:
    return _Reader(model).read()


def _refuse_flux_balance(model: Any, reaction: Any) -> None:
    """Its reactions have bounds in place of rates: in the package `fbc`, or in older files as local parameters."""
    law, fbc, bounds = reaction.getKineticLaw(), model.getPlugin("fbc"), reaction.getPlugin("fbc")
    has_bounds = fbc and (fbc.getNumObjectives() or fbc.getNumFluxBounds() or (bounds and bounds.isSetLowerFluxBound()))
    has_bounds = has_bounds or (law and law.getParameter("LOWER_BOUND"))
    if has_bounds and not (law and law.isSetMath() and libsbml.formulaToL3String(law.getMath()) != "FLUX_VALUE"):
        raise ModelError(
            "It has bounds but no rate law: this is a flux-balance model, which has no dynamics to simulate. "
            "Solve it with a tool such as COBRApy, and give a kinetic model the growth rate and fluxes that it finds."
        )


def _given(is_set: bool, value: float) -> Expr | None:
    return num(value) if is_set else None


class _Reader:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._level = model.getLevel()
        self._translate = Translator(model)
        self._found = Elements()
        self._ids: set[str] = set()
        self._conversion: dict[str, Expr] = {}
        self._keys = {name: key for name, key in local_names(model).items() if not model.getAssignmentRule(name)}
        self._renamed = {name: value_of(key) for name, key in self._keys.items()}

    def read(self) -> Elements:
        model = self._model
        for compartment in model.getListOfCompartments():
            size = _given(compartment.isSetSize() or self._level == 1, compartment.getSize())
            self._declare(compartment.getId(), Variable("compartment", self._constant(compartment)), size)
        for species in model.getListOfSpecies():
            self._species(species)
        for parameter in model.getListOfParameters():
            value = _given(parameter.isSetValue(), parameter.getValue())
            quantity = Variable("parameter", self._constant(parameter), highest_level=highest_level(parameter))
            self._declare(self._keys.get(parameter.getId(), parameter.getId()), quantity, value)
        for reaction in model.getListOfReactions():
            self._claim(reaction.getId())
            with inside(f"reaction {reaction.getId()!r}"):
                self._reaction(reaction)
        for index, rule in enumerate(model.getListOfRules()):
            self._rule(rule, index)
        for assignment in model.getListOfInitialAssignments():
            with inside(f"the initial assignment to {assignment.getSymbol()!r}"):
                self._assign(self._found.initial_assignments, assignment.getSymbol(), assignment)
        for name, event in named_events(model).items():
            with inside(f"event {name!r}"):
                self._event(name, event)
        for name, constraint in named_constraints(model).items():
            with inside(f"constraint {name!r}"):
                if (condition := self._math(constraint)) is not None:
                    self._found.constraints[name] = Constraint(condition, wording(constraint))
        self._found.names, self._found.has_delays = long_names(model), self._translate.has_delays
        return self._found

    def _constant(self, element: Any) -> bool:
        if self._level == 1:  # it has no such attribute
            return self._model.getRuleByVariable(element.getId()) is None and not self._has_algebraic_rule()
        return bool(element.getConstant())

    def _has_algebraic_rule(self) -> bool:
        return any(rule.isAlgebraic() for rule in self._model.getListOfRules())

    def _claim(self, name: str) -> None:
        if name in self._ids:
            raise ModelError(f"The id {name!r} is given to two elements of the model. Rename one.")
        self._ids.add(name)

    def _declare(self, name: str, quantity: Variable, value: Expr | None) -> None:
        self._claim(name)
        self._found.quantities[name] = quantity
        if value is not None:
            self._found.values[name] = value

    def _math(self, element: Any, local: Mapping[str, Expr] | None = None) -> Expr | None:
        root = None if element is None else element.getMath()
        return None if root is None else self._translate(root, {**self._renamed, **(local or {})})

    def _species(self, species: Any) -> None:
        name, place = species.getId(), species.getCompartment()
        if self._model.getCompartment(place) is None:
            raise ModelError(f"The species {name!r} is in the compartment {place!r}, which the model does not have.")
        quantity = Variable(
            "species",
            constant=species.getConstant(),
            boundary=species.getBoundaryCondition(),
            compartment=place,
            reads_concentration=reads_concentration(self._model, species),
            stores_concentration=keeps_concentration(species),
            highest_level=highest_level(species),
        )
        self._declare(name, quantity, None)
        if species.isSetInitialAmount():
            self._found.values[f"{name}.amount"] = num(species.getInitialAmount())
        elif species.isSetInitialConcentration():
            self._found.values[f"{name}.concentration"] = num(species.getInitialConcentration())
        if factor := species.getConversionFactor() or self._model.getConversionFactor():
            self._conversion[name] = value_of(factor)

    def _reaction(self, reaction: Any) -> None:
        law, local = reaction.getKineticLaw(), {}
        _refuse_flux_balance(self._model, reaction)
        if law is None:
            raise ModelError("It has no kinetic law. Give it one, or leave it out with `remove`.")
        for parameter in law.getListOfLocalParameters() if self._level > 2 else law.getListOfParameters():
            key = f"{reaction.getId()}.{parameter.getId()}"
            self._declare(key, Variable("parameter", True), _given(parameter.isSetValue(), parameter.getValue()))
            local[parameter.getId()] = value_of(key)
        reactants = [self._reference(reference) for reference in reaction.getListOfReactants()]
        products = [self._reference(reference) for reference in reaction.getListOfProducts()]
        rate = self._math(law, local)
        self._found.reactions[reaction.getId()] = Reaction(
            rate=ZERO if rate is None else rate,
            changes=self._changes([(name, -count) for name, count in reactants] + products),
            reversible=reaction.getReversible(),
            reactants=tuple(dict(reactants)),
            products=tuple(dict(products)),
            fast=is_fast(reaction),
        )

    def _changes(self, references: list[tuple[str, Expr]]) -> dict[str, Expr]:
        terms: dict[str, list[Expr]] = {}
        for name, count in references:
            species = self._found.quantities[name]
            if not species.boundary and not species.constant:
                terms.setdefault(name, []).append(count)
        return {name: total(counts) * self._conversion.get(name, ONE) for name, counts in terms.items()}

    def _reference(self, reference: Any) -> tuple[str, Expr]:
        species, name = reference.getSpecies(), reference.getId()
        if species not in self._found.quantities or self._found.quantities[species].kind != "species":
            raise ModelError(f"{species!r} is not a species.{suggestion(species, self._found.quantities)}")
        # Converting a model to Level 3 makes a rule of this, and also leaves it in place.
        count = self._math(reference.getStoichiometryMath()) if self._level < 3 else None
        if count is not None:
            if name:
                self._declare(name, Variable("stoichiometry"), None)
                self._found.assignment_rules[name] = count
            return species, count
        value = reference.getStoichiometry() / reference.getDenominator()
        if name:
            constant = self._level < 3 or reference.getConstant()
            self._declare(name, Variable("stoichiometry", constant), _given(not math.isnan(value), value))
            return species, value_of(name)
        if math.isnan(value):
            raise ModelError(f"The stoichiometry of {species!r} has no value.")
        return species, num(value)

    def _assign(self, formulas: dict[str, Expr], target: str, element: Any) -> None:
        formula, target = self._math(element), self._keys.get(target, target)
        if formula is None:
            return
        if target not in self._found.quantities:
            known = suggestion(target, self._found.quantities)
            raise ModelError(f"{target!r} is not a species, compartment or parameter.{known}")
        if target in formulas:
            raise ModelError(f"{target!r} is assigned twice.")
        formulas[target] = formula

    def _rule(self, rule: Any, index: int) -> None:
        found = self._found
        if rule.isAlgebraic():
            label = f"algebraic rule {rule.getIdAttribute()!r}" if rule.getIdAttribute() else f"rule {index + 1}"
            with inside(label):
                if (formula := self._math(rule)) is not None:
                    found.algebraic_rules[f"{label} (0 = {libsbml.formulaToL3String(rule.getMath())})"] = formula
            return
        target = rule.getVariable()
        with inside(f"the rule for {target!r}"):
            self._assign(found.rate_rules if rule.isRate() else found.assignment_rules, target, rule)
            if target in found.rate_rules and target in found.assignment_rules:
                raise ModelError("It has both a rate rule and an assignment rule.")

    def _event(self, name: str, event: Any) -> None:
        assignments: dict[str, Expr] = {}
        for assignment in event.getListOfEventAssignments():
            self._assign(assignments, assignment.getVariable(), assignment)
        trigger = event.getTrigger()
        condition = self._math(trigger)
        older = self._level < 3 or trigger is None
        self._found.event_targets[name] = tuple(assignments)
        self._found.events[name] = Event(
            trigger=ZERO if condition is None else truth(condition),
            initial_value=older or trigger.getInitialValue(),
            persistent=older or trigger.getPersistent(),
            values_from_trigger_time=event.getUseValuesFromTriggerTime(),
            delay=self._math(event.getDelay()),
            priority=self._math(event.getPriority()),
            values=tuple(assignments.values()),
            updates={},
        )
