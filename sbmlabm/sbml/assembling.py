"""From a model's elements to its equations."""

from dataclasses import replace
from functools import partial

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, substitute, substitution, sym, total, truth
from sbmlabm.sbml.algebraic import with_solved_rules
from sbmlabm.sbml.balances import FLUX, balances_of, groups_of
from sbmlabm.sbml.delays import DelayWriter
from sbmlabm.sbml.elements import Elements, inside
from sbmlabm.sbml.equations import AlgebraicRule, Equations, Event, Reaction, Variable, converted, event_value
from sbmlabm.sbml.initial import initial_state, own_start
from sbmlabm.sbml.names import value_of
from sbmlabm.sbml.resolving import Meanings


def assemble(elements: Elements, sbml: str) -> Equations:
    elements = with_solved_rules(elements)
    equations = _Assembler(elements).equations(sbml)
    lacking = frozenset(name for name, x in equations.variables.items() if own_start(elements, name, x) is None)
    return replace(equations, initial=partial(initial_state, elements, equations), lacking=lacking)


def _variables(elements: Elements) -> dict[str, Variable]:
    changing = set(elements.rate_rules).union(*elements.event_targets.values())
    variables = {}
    for name, quantity in elements.quantities.items():
        if name in changing:
            stores = quantity.reads_concentration if name in elements.rate_rules else quantity.stores_concentration
            quantity = replace(quantity, constant=False, stores_concentration=stores)
        if name in elements.implicit_rules:
            quantity = replace(quantity, stores_concentration=False)
        if name not in elements.assignment_rules:
            variables[name] = quantity
    return variables


class _Assembler:
    def __init__(self, elements: Elements) -> None:
        self._elements = elements
        self._variables = _variables(elements)
        self._resolver, self._delays = Meanings(elements, self._bare).resolver(), DelayWriter(self._start)
        self._fluxes: dict[str, Expr | None] = {}

    def _resolve(self, formula: Expr) -> Expr:
        resolved = self._resolver(formula)
        for flux in sorted(name for name in resolved.symbols if name.startswith(FLUX)):
            resolved = substitute(resolved, {flux: self._flux(flux.removeprefix(FLUX))})
        return self._delays.write_out(resolved) if self._elements.has_delays else resolved

    def _flux(self, name: str) -> Expr:
        """Of a balance, for `rateOf`."""
        found = self._elements
        if name not in self._fluxes:
            self._fluxes[name] = None
            fast = {key: self._reaction(key, reaction) for key, reaction in found.reactions.items() if reaction.fast}
            groups = groups_of(balances_of(fast, self._algebraic_rules()))
            group = next(group for group in groups if name in (balance.name for balance in group.members))
            if shared := sorted(group.symbols & {*found.outside_rates, *found.inflows}):
                raise ModelError(f"rateOf cannot follow {group.label}, which reads the shared species {shared[0]!r}.")
            fluxes = group.fluxes(
                {TIME.value: ONE} | {x: self._slow_rate(x) for x in group.symbols & {*self._variables}}
            )
            self._fluxes |= {balance.name: ZERO for balance in group.members}
            self._fluxes |= {balance.name: flux for balance, flux in zip(group.balances, fluxes, strict=True)}
        if (flux := self._fluxes[name]) is None:
            raise ModelError(f"The rate of change that {name!r} causes depends on itself, through rateOf.")
        return flux

    def _slow_rate(self, name: str) -> Expr:
        found = self._elements
        terms = [r.changes[name] * r.rate for r in found.reactions.values() if name in r.changes and not r.fast]
        return self._resolve(found.rate_rules.get(name, total(terms)))

    def _algebraic_rules(self) -> dict[str, AlgebraicRule]:
        rules = self._elements.implicit_rules.items()
        return {name: replace(rule, residual=self._continuous(rule.residual, rule.label)) for name, rule in rules}

    def _start(self, name: str) -> Expr | None:
        start = own_start(self._elements, name, self._variables[name]) if name in self._variables else None
        return None if start is None else self._resolve(start)

    def equations(self, sbml: str) -> Equations:
        found = self._elements
        # Rules come first, so that a fault is blamed on the rule that has it and not on a reader of the rule.
        for name, formula in found.assignment_rules.items():
            self._continuous(formula, f"the rule for {name!r}")
        rate_rules = {name: self._continuous(x, f"the rule for {name!r}") for name, x in found.rate_rules.items()}
        reactions = {name: self._reaction(name, reaction) for name, reaction in found.reactions.items()}
        events = {name: self._event(name, event) for name, event in found.events.items()}
        constraints = {
            name: replace(x, condition=truth(self._continuous(x.condition, f"constraint {name!r}")))
            for name, x in found.constraints.items()
        }
        starts, algebraic_rules = {}, self._algebraic_rules()
        for name, formula in found.initial_assignments.items():
            with inside(f"the initial assignment to {name!r}"):
                starts[name] = self._resolve(formula)
        readings = self._readings() | {name: reaction.rate for name, reaction in reactions.items()}
        aliases = _aliases([name for name in self._variables if "." in name], readings)
        readings |= {alias: sym(name) for alias, name in aliases.items()}
        return Equations(
            self._variables,
            readings,
            rate_rules,
            reactions,
            algebraic_rules=algebraic_rules,
            events=events,
            constraints=constraints,
            initial_assignments=starts,
            delays=tuple(self._delays.written),
            sbml=sbml,
            aliases=aliases,
            names=found.names,
        )

    def _bare(self, name: str) -> Expr:
        variable = self._variables[name]
        if variable.compartment is None:
            return sym(name)
        return converted(sym(name), variable.stored_unit, variable.bare_unit, value_of(variable.compartment))

    def _continuous(self, formula: Expr, element: str) -> Expr:
        with inside(element):
            formula = self._resolve(formula)
            if formula.random:
                raise ModelError("A random draw has no meaning in continuous time. Draw in an event or at the start.")
        return formula

    def _readings(self) -> dict[str, Expr]:
        readings = {}
        for name, quantity in self._elements.quantities.items():
            readings[name] = self._resolve(value_of(name))
            if quantity.compartment is not None:
                stored = self._variables.get(name)
                value, unit = (sym(name), stored.stored_unit) if stored else (readings[name], quantity.bare_unit)
                size = self._resolve(value_of(quantity.compartment))
                for wanted in ("amount", "concentration"):
                    readings[f"{name}.{wanted}"] = converted(value, unit, wanted, size)
        return readings

    def _reaction(self, name: str, reaction: Reaction) -> Reaction:
        element, changes = f"reaction {name!r}", {}
        for species, change in reaction.changes.items():
            if change is ZERO:
                continue
            if species in self._elements.assignment_rules or species in self._elements.rate_rules:
                raise ModelError(
                    f"The species {species!r} is changed both by a rule and by {element}. "
                    f"To let the rule alone decide, make it a boundary species (${species} in Antimony)."
                )
            changes[species] = self._continuous(change, element)
        return replace(reaction, rate=self._continuous(reaction.rate, element), changes=changes)

    def _event(self, name: str, event: Event) -> Event:
        trigger = self._continuous(event.trigger, f"the trigger of event {name!r}")
        with inside(f"event {name!r}"):
            return replace(
                event,
                trigger=trigger,
                delay=None if event.delay is None else self._resolve(event.delay),
                priority=None if event.priority is None else self._resolve(event.priority),
                values=tuple(map(self._resolve, event.values)),
                updates=self._updates(self._elements.event_targets[name]),
            )

    def _updates(self, targets: tuple[str, ...]) -> dict[str, Expr]:
        for name in targets:
            if name not in self._variables:
                raise ModelError(f"{name!r} is determined by a rule, so an event cannot assign it.")
        values = {name: event_value(index) for index, name in enumerate(targets)}
        updates, after = dict(values), substitution(values)
        for name, variable in self._variables.items():
            rescaled = variable.stores_concentration and name in self._elements.rate_rules
            if variable.compartment is None or not (name in values or rescaled):
                continue
            size = self._resolve(value_of(variable.compartment))
            if name in values:  # a concentration is that before the resizing, as the SBML test suite has it
                updates[name] = converted(values[name], variable.bare_unit, variable.stored_unit, size)
            if rescaled and after(size) is not size:  # resizing a compartment keeps the amounts in it
                updates[name] = updates.get(name, sym(name)) * size / after(size)
        return updates


def _aliases(local_parameters: list[str], taken: dict[str, Expr]) -> dict[str, str]:
    claims: dict[str, list[str]] = {}
    for name in local_parameters:
        claims.setdefault(name.replace(".", "_"), []).append(name)
    return {alias: names[0] for alias, names in claims.items() if len(names) == 1 and alias not in taken}
